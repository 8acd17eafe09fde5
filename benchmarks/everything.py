"""Times every feature through Python and the command line, with peak memory, on simulated inputs.

    python benchmarks/everything.py [--inputs NAME...] [--features NAME...] [--no-cold] [--no-cli]

Python is a second call within one process. The command line is a whole process: cold with an empty
compile cache, and warm with a full one. A feature that refuses an input says why.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import cohortfit as cf
from cohortfit.kernel.blueprint import Blueprint

POPULATION = {  # mean and sd on the unconstrained scale; sensitivities have (1.8, 0.5)
    "learning_rate": (-1.5, 1),
    "lapse": (-3, 1),
    "go_bias": (0.8, 0.6),
    "pavlovian": (0.25, 0.3),
    "perseveration": (0.5, 0.5),
}
GONOGO = "gonogo.full", "gonogo.bias"
SPLITS = " ".join(f"split:{name}=session" for name in Blueprint.of("gonogo.full").free)
TWELVE = f"gonogo.full name:twelve {SPLITS}"
INPUTS = {  # a model and its rival, subjects, trials, and options of the design
    "typical": (GONOGO, 30, 240, {}),
    "tiny": (GONOGO, 5, 20, {}),
    "long": (GONOGO, 3, 100_000, {}),
    "uneven": (GONOGO, 40, 5000, {}),
    "20-arms": (("bandit.perseveration", "bandit.rw"), 30, 400, {"arms": 20}),
    "12-parameters": ((TWELVE, "gonogo.bias"), 40, 480, {}),
    "large": (GONOGO, 1000, 240, {}),
}
READ = "trials.csv --task {task}"
FIT = f"fit {READ} --model {{model}} --out new"
FEATURES = {  # a Python expression, and the same as a command where there is one
    "read": ("cf.read('trials.csv', task)", f"validate {READ}"),
    "log_likelihood": ("cf.log_likelihood(cohort, model, fit['subjects/estimate'])", None),
    "simulate": ("cf.simulate(model, fit['subjects/estimate'], like=cohort)", None),
    **{
        engine: (f"cf.fit(cohort, model, engine={engine!r})", f"{FIT} --engine {engine}")
        for engine in ("ml", "map", "pooled", "ibic", "em-laplace", "em", "mcmc")
    },
    "hbi": ("cf.fit_jointly(cohort, [model, rival])", f"{FIT} --model {{rival}} --engine hbi"),
    "predictors": ("cf.fit(cohort, model, predictors='~ age')", f"{FIT} --predictors '~ age'"),
    "save": ("cf.save(fit, 'copy.nc')", None),
    "load": ("cf.load('fits/a.nc')", "show fits/a.nc"),
    "verify": ("cf.verify('fits')", "verify fits"),
    "export": ("cf.export('fits/a.nc', 'tables')", "export fits/a.nc --out tables"),
    "index": ("cf.index_stores('fits')", "index fits"),
    "meta-analysis": (
        "cf.meta_analysis(['fits/a.nc', 'other/a.nc'])",
        "meta-analysis fits/a.nc other/a.nc",
    ),
    "run": (
        "cf.run_study('study.toml', tempfile.mkdtemp(dir='.'))",
        "run study.toml --out {fresh}",
    ),
    "compare": ("cf.compare(fits)", "compare fits"),
    "between-groups": ("cf.compare(fits, by='group')", "compare fits --by group"),
    "calibrate": (
        "cf.calibrate(*fits[::-1], replicates=19)",
        "calibrate fits/b.nc fits/a.nc --replicates 19",
    ),
    "second-level": (
        "cf.second_level('map.nc', '~ age')",
        "second-level map.nc --predictors '~ age'",
    ),
    "differing-parameters": ("cf.differing_parameters(fit)", "differing-parameters fits/a.nc"),
    "classify": ("cf.classify(fit)", "classify fits/a.nc"),
    "find-classes": ("cf.find_classes(fit)", "find-classes fits/a.nc"),
    "compare-sessions": ("cf.compare_sessions(fits[1])", "compare-sessions fits/b.nc"),
    "reliability": ("cf.reliability(fits[1])", "reliability fits/b.nc"),
    "check-generative": ("cf.check_generative(fit)", "check-generative fits/a.nc"),
    "check-link": ("cf.check_link(fit)", "check-link fits/a.nc"),
    "check-overfitting": ("cf.check_overfitting(fit)", "check-overfitting fits/a.nc"),
    "regressors": ("cf.regressors(fit)", f"regressors {READ} --fit fits/a.nc --out rows.csv"),
    "recover-parameters": (
        "cf.recover_parameters(fit, replicates=4)",
        "recover-parameters fits/a.nc --replicates 4",
    ),
    "recover-models": (
        "cf.recover_models(fits, replicates=2)",
        "recover-models fits --replicates 2",
    ),
    "power": (
        "cf.power(fits, subjects=[20], replicates=4)",
        "power fits --subjects 20 --replicates 4",
    ),
    "report": ("cf.report('fits', 'page.html')", "report fits --out page.html"),
    "check": ("cf.check(cf.get('model', rival))", "check {rival}"),
}
TWICE = """
import sys, tempfile, time, cohortfit as cf
task, model, rival = sys.argv[1:]
cohort, fits = cf.read('trials.csv', task), [cf.load(f'fits/{{name}}.nc') for name in 'ab']
fit = fits[0]
try:
    for _ in range(2):
        start = time.perf_counter()
        {expression}
except cf.Error as error:
    sys.exit(str(error))
print(time.perf_counter() - start)
"""


def prepare(name):
    """Writes an input's trials, fits and study file into the working folder."""
    (model, rival), subjects, trials, design = INPUTS[name]
    task, rng = model.partition(".")[0], np.random.default_rng(0)
    source = model.split()[0]
    truth = {
        parameter: declared.natural(rng.normal(*POPULATION.get(parameter, (1.8, 0.5)), subjects))
        for parameter, declared in Blueprint.of(source).free.items()
    }
    frame = cf.to_frame(cf.simulate(source, truth, trials=trials, **design))
    number = frame["subject"].str[1:].astype(int)
    frame = frame.assign(group=np.where(number % 2, "a", "b"), age=20 + number * 7 % 40)
    if name == "uneven":
        frame = frame[frame["trial"] <= np.geomspace(6, trials, subjects)[number - 1]]
    if name in ("typical", "12-parameters"):
        frame = frame.assign(session=1 + (frame["trial"] > trials // 2))
    frame.to_csv("trials.csv", index=False)
    cohort, keep = cf.read("trials.csv", task), ["group", "age"]
    cf.save(cf.fit(cohort, model, keep=keep), "fits/a.nc")
    cf.save(cf.fit(cohort, rival, keep=keep), "fits/b.nc")
    cf.save(cf.fit(cohort, model, engine="map", keep=keep), "map.nc")
    estimates = cf.load("fits/a.nc")["subjects/estimate"]
    cf.save(cf.fit(cf.simulate(model, estimates, like=cohort), model), "other/a.nc")
    study = f'task = "{task}"\nmodels = {[model, rival]}\n[data]\nfiles = "trials.csv"\n'
    Path("study.toml").write_text(study)
    return {"task": task, "model": model, "rival": rival}


def measure(arguments, **environment):
    """Seconds, peak megabytes and output of one process. Raises with its message if it fails."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        start = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *arguments], stdout=out, stderr=err, env=os.environ | environment
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        out.seek(0), err.seek(0)
        if status:
            raise ChildProcessError(err.read().strip().splitlines()[-1][:150])
        return seconds, usage.ru_maxrss / 1024, out.read()


def row(feature, names, cold, cli):
    expression, command = FEATURES[feature]
    script = TWICE.format(expression=expression)
    _, memory, printed = measure(["-c", script, *names.values()])
    cells = [f"{float(printed.split()[-1]):.3f}", "", ""]
    for column, wanted in ((1, cli), (2, cli and cold)):
        if command and wanted:
            given = {key: shlex.quote(value) for key, value in names.items()}
            words = shlex.split(command.format(**given, fresh=tempfile.mkdtemp(dir=".")))
            cache = {"COHORTFIT_CACHE": tempfile.mkdtemp(dir=".")} if column == 2 else {}
            seconds, peak, _ = measure(["-m", "cohortfit", *words], **cache)
            cells[column], memory = f"{seconds:.2f}", max(memory, peak)
    return [*cells, f"{memory:.0f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inputs", nargs="+", choices=INPUTS, default=list(INPUTS))
    parser.add_argument("--features", nargs="+", choices=FEATURES, default=list(FEATURES))
    parser.add_argument("--no-cold", dest="cold", action="store_false")
    parser.add_argument("--no-cli", dest="cli", action="store_false")
    chosen = parser.parse_args()
    print(
        "| Input | Feature | Python, s | CLI warm, s | CLI cold, s | Peak MB |"
        + "\n|---"
        + "|---" * 5
        + "|"
    )
    for name in chosen.inputs:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            names = prepare(name)
            for feature in chosen.features:
                try:
                    cells = row(feature, names, chosen.cold, chosen.cli)
                except ChildProcessError as error:
                    cells = [f"refused: {error}"]
                print(f"| {name} | {feature} | {' | '.join(cells)} |", flush=True)
            os.chdir(Path(folder).parent)


if __name__ == "__main__":
    main()
