"""From nothing to an archived fit of a new plugin, in a new virtual environment.

It installs this checkout and its dependencies with pip, so it needs a package index.
"""

import json
import os
import subprocess
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SIMULATE = """
import cohortfit as cf
cohort = cf.simulate("mylab.q", {"learning_rate": 0.3, "inverse_temperature": 4, "bias": 0.5})
cf.to_frame(cohort).to_csv("simulated.csv", index=False)
"""
REOPEN = """
import json, cohortfit as cf
fit = cf.load("results/mylab.q.nc")
print(json.dumps(fit["subjects"]["estimate"].median("subject").to_series().round(3).to_dict()))
"""


def main(home):
    venv.create(home / "env", with_pip=True)
    environment = os.environ | {"COHORTFIT_CACHE": str(home / "cache"), "PYTHONPATH": ""}

    def run(*arguments):
        python = home / "env" / ("Scripts" if os.name == "nt" else "bin") / "python"
        command = [python, *arguments]
        done = subprocess.run(command, cwd=home, env=environment, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"{arguments} failed:\n{done.stdout}{done.stderr}")
        return done.stdout

    def fit(label):
        run("-m", "cohortfit", "fit", "simulated.csv", "--task", "mylab", "--out", "results")
        print(f"{label}: {(medians := json.loads(run('-c', REOPEN)))}")
        return medians

    def edit(name, old, new):
        file = home / "mylab" / "src" / "cohortfit_mylab" / name
        file.write_text(file.read_text().replace(old, new))

    run("-m", "pip", "install", ROOT)
    run("-m", "cohortfit", "new-plugin", "mylab")
    run("-m", "pip", "install", "-e", "./mylab[test]")
    print("check:", run("-m", "cohortfit", "check").strip().splitlines()[-1])
    print("pytest:", run("-m", "pytest", "-q", "mylab").strip().splitlines()[-1])
    run("-c", SIMULATE)
    first = fit("as written")
    edit("models.py", "+ p.bias", "- p.bias")
    second = fit("step edited to negate the bias")
    assert abs(first["bias"] + second["bias"]) < 0.02 < first["bias"]
    edit("rules.py", "rate * error", "0.5 * rate * error")
    third = fit("helper edited to halve the rate")
    assert abs(third["learning_rate"] / second["learning_rate"] - 2) < 0.2
    run("-m", "pip", "uninstall", "-y", "cohortfit-mylab")
    assert json.loads(run("-c", REOPEN)) == third
    print("The store still opens without the plugin.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
