"""The findings in docs/tasks/{gonogo,bandit,reversal,twostep}.md, from the real cohorts.

Usage: python benchmarks/findings_learning.py [--threads N] [COHORT...]
"""

import argparse
import warnings

import pandas as pd
from common import plain_fit, real_cohort
from scipy import stats

import cohortfit as cf


def standard_set(cohort, fit):
    rows = {}
    for name in cf.get("task", cohort.attrs["task"]).standard_models:
        with warnings.catch_warnings(record=True) as caught:
            result = fit(cohort, name)
        subjects, group = result["subjects"], result["group"]
        rows[name] = {
            "ibic": group["ibic"].item(),
            "ibic_se": group["ibic_se"].item(),
            "predictive_probability": subjects["predictive_probability"].mean().item(),
            "failed": subjects["status"].str.startswith("failed").sum().item(),
        }
        for warning in caught:
            print(f"{name}: {warning.message}")
    table = pd.DataFrame(rows).T.sort_values("ibic")
    print(table.assign(behind=table["ibic"] - table["ibic"].min()).round(3).to_string())


def effects(result):
    """Each predictor's coefficient, on the unconstrained scale."""
    names = ["coefficient", "coefficient_lower", "coefficient_upper", "coefficient_se"]
    table = result["group"].to_dataset()[names].to_dataframe()
    table["z"] = table["coefficient"] / table.pop("coefficient_se")
    print(result.attrs["model"], table.round(3).to_string(), sep="\n")


def patients(cohort, fit):
    for name in ("gonogo.pavlovian", "gonogo.full"):
        effects(fit(cohort, name, predictors="~ group"))


def retest(cohort, fit):
    """Each session has its own fit, so that nothing shrinks one towards the other."""
    estimates = [
        fit(cf.select(cohort, cohort["session"].values == session), "gonogo.pavlovian")["subjects"][
            "unconstrained"
        ].to_pandas()
        for session in (1, 2)
    ]
    first, second = estimates[0].align(estimates[1], join="inner")
    print(f"Spearman correlation between sessions, in {len(first)} subjects")
    print(first.corrwith(second, method="spearman").round(2).to_string())


def diagnoses(cohort, fit):
    effects(fit(cohort, "bandit.perseveration", predictors="~ C(group, Treatment('healthy'))"))


def adjustment(cohort, fit):
    """A fixed prior knows nothing of blocks or symptoms, so ordinary tests hold."""
    for name in ("reversal.fictitious", "reversal.additive"):
        model = cf.get("model", name).variant(split={"learning_rate": "volatility"})
        ibic = [fit(cohort, each)["group"]["ibic"].item() for each in (name, model)]
        rates = fit(cohort, model, engine="map")["subjects"]["unconstrained"].to_pandas()
        gain = rates["learning_rate[volatile]"] - rates["learning_rate[stable]"]
        factor = cohort["general_factor"].to_pandas().dropna()
        change, link = stats.ttest_1samp(gain, 0), stats.pearsonr(gain[factor.index], factor)
        print(
            f"{name}: iBIC {ibic[0]:.0f}, and {ibic[1]:.0f} when split. "
            f"Volatile less stable logit rate {gain.mean():.2f} (p = {change.pvalue:.2g}); "
            f"r = {link.statistic:.2f} with general_factor (p = {link.pvalue:.2g}, n {len(factor)})"
        )


def development(cohort, fit):
    effects(fit(cohort, "twostep.hybrid", predictors="~ age"))


FINDINGS = {
    "gonogo_guitartmasip2012": [standard_set],
    "gonogo_albrecht2016": [standard_set, patients],
    "gonogo_moutoussis2018": [standard_set, retest],
    "bandit_dezfouli2019": [standard_set, diagnoses],
    "reversal_gagne2020": [standard_set, adjustment],
    "twostep_nussenbaum2020": [standard_set, development],
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts", nargs="*", default=FINDINGS, help=", ".join(FINDINGS))
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()

    def fit(cohort, model, **options):
        return plain_fit(cohort, model, threads=arguments.threads, **options)

    for stem in arguments.cohorts:
        print(f"\n{stem}")
        for finding in FINDINGS[stem]:
            finding(real_cohort(stem), fit)
