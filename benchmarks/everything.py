"""Times every analysis and task through Python and the command line, on simulated inputs.

    python benchmarks/everything.py [--inputs NAME...] [--features NAME...] [--cold]

The command line is a whole process, and is timed on the typical and the large input. `--cold` gives
it an empty compile cache. A feature that refuses an input says why. A whole run takes over half
an hour, and writes docs/performance.md. So does a run of all the inputs but `tasks`, or of
that alone, for its own table.
"""

import argparse
import contextlib
import logging
import shlex
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from timing import command, figures

import cohortfit as cf
from cohortfit.kernel.blueprint import Blueprint
from cohortfit.workflows.plugin_check.bench import Bench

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
    "typical": (GONOGO, 50, 240, {}),
    "tiny": (GONOGO, 5, 20, {}),
    "long": (GONOGO, 3, 100_000, {}),
    "uneven": (GONOGO, 40, 5000, {}),
    "20-arms": (("bandit.perseveration", "bandit.rw"), 30, 400, {"arms": 20}),
    "12-parameters": ((TWELVE, "gonogo.bias"), 40, 480, {}),
    "large": (GONOGO, 500, 240, {}),
}
READ = "trials.csv --task {task}"
FIT = f"fit {READ} --model {{model}} --out new"
FEATURES = {  # a Python expression, and the same as a command where there is one
    "read": ("cf.read('trials.csv', task)", f"validate {READ}"),
    "describe": ("cf.describe(cohort, by='group')", f"describe {READ} --by group"),
    "regression": ("cf.regression(cohort)", f"regression {READ}"),
    "screen": (
        "cf.screen(cohort, max_missed=0.2)",
        f"validate {READ} --screen max_missed=0.2",
    ),
    "log_likelihood": ("cf.log_likelihood(cohort, model, fit['subjects/estimate'])", None),
    "simulate": ("cf.simulate(model, fit['subjects/estimate'], like=cohort)", None),
    **{
        engine: (f"cf.fit(cohort, model, engine={engine!r})", f"{FIT} --engine {engine}")
        for engine in ("ml", "map", "pooled", "ibic", "em-laplace", "em", "mcmc")
    },
    "fit-jointly": ("cf.fit_jointly(fits)", "fit-jointly fits"),
    "predictors": ("cf.fit(cohort, model, predictors='~ age')", f"{FIT} --predictors '~ age'"),
    "save": ("cf.save(fit, 'copy.nc')", None),
    "load": ("cf.load('fits/a.nc')", "show fits/a.nc"),
    "verify": ("cf.verify('fits')", "verify fits"),
    "export": ("cf.export('fits/a.nc', 'tables')", "export fits/a.nc --out tables"),
    "export-events": (
        "cf.export_events(fit, tempfile.mkdtemp(dir='.'))",
        "export-events fits/a.nc --out {fresh}",
    ),
    "line-up": ("cf.line_up(['fits', 'other'], name)", "line-up fits other --model {name}"),
    "compare-studies": ("cf.compare_studies(['fits', 'other'])", "compare-studies fits other"),
    "place-subject": (
        "cf.place_subject(cohort, fit, 's001')",
        f"place-subject {READ} --archived fits/a.nc --subject s001",
    ),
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
    "average-predictions": ("cf.average_predictions(fits)", "average-predictions fits"),
    "between-groups": ("cf.compare(fits, by='group')", "compare fits --by group"),
    "calibrate": (
        "cf.calibrate(*fits[::-1], false_positive_rate=0.2, replicates=4)",
        "calibrate fits/b.nc fits/a.nc --false-positive-rate 0.2 --replicates 4",
    ),
    "second-level": (
        "cf.second_level('map.nc', '~ age')",
        "second-level map.nc --predictors '~ age'",
    ),
    "differing-parameters": ("cf.differing_parameters(fit)", "differing-parameters fits/a.nc"),
    "derived-quantities": (
        "cf.derived_quantities(fits[1], {'odds': 'learning_rate / (1 - learning_rate)'})",
        "derived-quantities fits/b.nc --quantity 'odds=learning_rate / (1 - learning_rate)'",
    ),
    "classify": ("cf.classify(fit)", "classify fits/a.nc"),
    "find-classes": ("cf.find_classes(fit)", "find-classes fits/a.nc"),
    "compare-sessions": ("cf.compare_sessions(fits[1])", "compare-sessions fits/b.nc"),
    "reliability": ("cf.reliability(fits[1])", "reliability fits/b.nc"),
    "check-generative": ("cf.check_generative(fit)", "check-generative fits/a.nc"),
    "check-regression": (
        "cf.check_regression(fit, replicates=8)",
        "check-regression fits/a.nc --replicates 8",
    ),
    "sensitivity": (
        "cf.sensitivity(cohort, 'screened.nc')",
        f"sensitivity {READ} --fits screened.nc",
    ),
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
BOTH_WAYS = "typical", "large"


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
    frame = frame.assign(onset=4.0 * frame["trial"])
    if name == "uneven":
        frame = frame[frame["trial"] <= np.geomspace(6, trials, subjects)[number - 1]]
    if name in (*BOTH_WAYS, "12-parameters"):
        frame = frame.assign(session=1 + (frame["trial"] > trials // 2))
    frame.to_csv("trials.csv", index=False)
    cohort, keep = cf.read("trials.csv", task), ["group", "age", "onset"]
    fits = [cf.fit(cohort, each, keep=keep) for each in (model, rival)]
    other = cf.simulate(model, fits[0]["subjects/estimate"], like=cohort)
    for fit, each, store in zip(fits, (model, rival), ("a.nc", "b.nc"), strict=True):
        cf.save(fit, Path("fits", store))
        cf.save(cf.fit(other, each), Path("other", store))
    cf.save(cf.fit(cohort, model, engine="map", keep=keep), "map.nc")
    cf.save(cf.fit(cf.screen(cohort, subjects=["s001"]), rival), "screened.nc")
    study = f'task = "{task}"\nmodels = {[model, rival]}\n[data]\nfiles = "trials.csv"\n'
    Path("study.toml").write_text(study)
    names = {"task": task, "model": model, "rival": rival, "name": fits[0].attrs["model"]}
    fits = [cf.load(f"fits/{each}.nc") for each in "ab"]
    return names, {"cohort": cohort, "fits": fits, "fit": fits[0]}


def in_python(expression, scope):
    """The best time of some calls. A first call that is short may be mostly a compile."""
    times = []
    while not times or (len(times) < 3 and sum(times[1:]) < 0.3 and times[0] < 4):
        start = time.perf_counter()
        eval(expression, {"cf": cf, "tempfile": tempfile} | scope)
        times.append(time.perf_counter() - start)
    return min(times)


def timed(expression, line, names, objects, cold):
    """Seconds in Python, and the command's seconds and megabytes."""
    found = {"python": in_python(expression, names | objects)}
    if line:
        quoted = {key: shlex.quote(value) for key, value in names.items()}
        words = shlex.split(line.format(**quoted, fresh=tempfile.mkdtemp(dir=".")))
        found["command"], found["memory"], _ = command(*words, cold=cold)
    return found


def features(name, chosen):
    names, objects = prepare(name)
    for feature in chosen.features:
        expression, line = FEATURES[feature]
        try:
            yield (
                feature,
                timed(expression, name in BOTH_WAYS and line, names, objects, chosen.cold),
            )
        except cf.Error as error:
            print(f"{name} {feature} refused: {str(error).splitlines()[0][:150]}", flush=True)


def tasks(_, chosen):
    """Each task's standard set, fitted to 40 subjects whom the last of those models simulated."""
    for task in (each["name"] for each in cf.catalogue("task")):
        source = cf.get("model", cf.get("task", task).standard_models[-1])
        cf.to_frame(Bench(source, None, 0, None).played.cohort).to_csv("trials.csv", index=False)
        works = "cf.fit_models(cf.read('trials.csv', task))", f"fit {READ} --out {{fresh}}"
        cf.fit_models(cf.read("trials.csv", task), engine="em-laplace", method="prior")  # compiles
        yield task, timed(*works, {"task": task}, {}, chosen.cold)


def text(seconds):
    return "" if np.isnan(seconds) else np.format_float_positional(seconds, 2, False, False, "-")


def publish_features(found):
    typical, large = (found.loc[name].reindex(list(FEATURES)) for name in BOTH_WAYS)
    awkward = found.drop([*BOTH_WAYS, "tasks"], level=0)["python"].unstack(0)
    rows = [
        (
            f"`{name}`",
            *(
                text(own.loc[name, way])
                for own in (typical, large)
                for way in ("python", "command")
            ),
            f"{large.loc[name, 'python'] / typical.loc[name, 'python']:.1f}",
            text(large.loc[name, "memory"]),
            f"{text(awkward.loc[name].max())} ({awkward.loc[name].idxmax()})",
        )
        for name in FEATURES
    ]
    headers = [f"{n} subjects, {way}, s" for n in (50, 500) for way in ("Python", "command")]
    figures("features", rows, [*headers, "growth", "peak MB", "slowest awkward input, s"])


def publish_tasks(found):
    own = found.loc["tasks"].map(text)
    rows = [(f"`{task}`", *own.loc[task, ["python", "command"]]) for task in own.index]
    figures("tasks", rows, ["Python, s", "command, s"])


def main():
    parser, inputs = argparse.ArgumentParser(description=__doc__), [*INPUTS, "tasks"]
    parser.add_argument("--inputs", nargs="+", choices=inputs, default=inputs)
    parser.add_argument("--features", nargs="+", choices=FEATURES, default=list(FEATURES))
    parser.add_argument("--cold", action="store_true")
    chosen, found = parser.parse_args(), {}
    lacking = {each["name"].replace("_", "-") for each in cf.catalogue("analysis")} - {*FEATURES}
    assert not lacking, f"Add {lacking} to FEATURES."
    logging.disable(logging.WARNING)
    for name in chosen.inputs:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            for job, times in (tasks if name == "tasks" else features)(name, chosen):
                found[name, job] = times
                print(name, job, *(f"{way} {text(n)}" for way, n in times.items()), flush=True)
    if {*INPUTS} <= {*chosen.inputs} and {*FEATURES} <= {*chosen.features} and not chosen.cold:
        publish_features(pd.DataFrame(found).T)
    if "tasks" in chosen.inputs and not chosen.cold:
        publish_tasks(pd.DataFrame(found).T)


if __name__ == "__main__":
    main()
