"""Each figure shows the numbers of its result. Stores of 0.1.0 supply results at no cost."""

import io
from pathlib import Path

import numpy as np
import pytest
from scipy import special

import cohortfit as cf

STORES = Path(__file__).parents[1] / "stores" / "format1"
FORMULA = "$\\frac{"  # matplotlib cannot draw this, if it takes it for a formula


def stored(name):
    return cf.load(STORES / f"{name}.nc")


def texts(ticks):
    return [tick.get_text() for tick in ticks]


def spans(lines, axis):
    """(line, end) of a collection of lines, along x (0) or y (1)."""
    return np.array(lines.get_segments())[..., axis]


def assert_drawn(found, expected):
    np.testing.assert_allclose(np.asarray(found, float), np.asarray(expected, float), atol=1e-9)


def test_evidence_is_the_gaps_in_score():
    result = stored("rfx")
    (axes,) = cf.plots.evidence(result).axes
    scores = result["score"].to_series().sort_values()
    assert texts(axes.get_yticklabels()) == list(scores.index)
    assert_drawn([bar.get_width() for bar in axes.patches], scores - scores.min())


def test_frequencies_are_each_groups_own():
    result = stored("between_groups")
    left, right = cf.plots.frequencies(result).axes
    ordered = result.sel(model=texts(left.get_yticklabels()))
    for axes, name in ((left, "frequency"), (right, "protected_exceedance")):
        assert_drawn([bars.datavalues for bars in axes.containers], ordered[name])


def test_attributions_stay_with_their_subjects():
    result = stored("rfx")
    axes = cf.plots.attributions(result).axes[0]
    labels = {"model": texts(axes.get_yticklabels()), "subject": texts(axes.get_xticklabels())}
    assert_drawn(axes.images[0].get_array(), result["attribution"].sel(labels).T)


def assert_ranked(axes, own):
    own, limits = own.sortby("estimate"), axes.get_ylim()
    assert_drawn(axes.lines[0].get_ydata(), own["estimate"])
    assert_drawn(spans(axes.collections[0], 1).T, np.clip([own["lower"], own["upper"]], *limits))


def test_estimates_keep_their_intervals_when_ranked():
    fit = stored("em_bias")
    for axes in cf.plots.estimates(fit).axes:
        name = axes.get_ylabel()
        assert_ranked(axes, fit["subjects"].to_dataset().sel(parameter=name))
        assert_drawn(axes.lines[1].get_ydata(), fit["group/mean"].sel(parameter=name))


def test_derived_quantities_keep_theirs():
    result = cf.derived_quantities(stored("map"), {"a": "-sensitivity", "b": "learning_rate"})
    for axes in cf.plots.derived(result).axes:
        assert_ranked(axes, result.sel(quantity=axes.get_ylabel()))


def test_effects_are_the_coefficients_with_their_intervals():
    fit = stored("predictors")
    for axes in cf.plots.effects(fit).axes:
        own = fit["group"].sel(term=axes.get_title(), parameter=texts(axes.get_yticklabels()))
        assert_drawn(axes.lines[0].get_xdata(), own["coefficient"])
        ends = [own["coefficient_lower"], own["coefficient_upper"]]
        assert_drawn(spans(axes.collections[0], 0).T, ends)


def test_convergence_is_a_samplers_chains():
    fit = stored("mcmc")
    last = fit["posterior"].isel(parameter=-1, term=0)
    for axes, name in zip(cf.plots.convergence(fit).axes[-2:], ("coefficient", "sd"), strict=True):
        assert axes.get_title().startswith(last["parameter"].item())
        assert_drawn([line.get_ydata() for line in axes.lines], last[name])


@pytest.mark.parametrize(("name", "panels"), [("ml", 1), ("em_bias", 2)])
def test_convergence_is_otherwise_statuses_and_errors(name, panels):
    subjects = (fit := stored(name))["subjects"]
    counts, *errors = cf.plots.convergence(fit).axes
    assert 1 + len(errors) == panels
    flags = [flag for status in subjects["status"].values for flag in status.split("; ")]
    shown = zip(texts(counts.get_yticklabels()), counts.containers[0].datavalues, strict=True)
    assert {flag.replace("\n", " "): n for flag, n in shown} == {f: flags.count(f) for f in flags}
    for axes in errors:
        assert_drawn(axes.lines[0].get_ydata(), np.sort(subjects["log_evidence_se"]))


def test_a_surface_peaks_at_the_maximum_likelihood_estimate():
    cohort = cf.simulate("gonogo.rw", {"learning_rate": 0.2, "sensitivity": 3}, subjects=1)
    fit = cf.fit(cohort, "gonogo.rw", engine="ml", threads=1)
    axes = cf.plots.surface(fit, ["sensitivity", "learning_rate"]).axes[0]
    rate, sensitivity = fit["subjects"]["estimate"].values[0]
    summit = axes.collections[0].get_paths()[-1]
    assert summit.contains_point((sensitivity, rate)) and not summit.contains_point((30, 0.9))


def assert_band(band, lower, upper):
    assert set(band.get_paths()[0].vertices[:, 1]) == {*lower.values, *upper.values}


def test_behaviour_in_bins_averages_each_subject_first():
    result = cf.describe(stored("cohort"), by="group")
    axes = cf.plots.behaviour(result, bin_width=7).axes[0]
    own = result.isel(point=result["curve_of"] == 0, subject=result["group_of"] == "group patient")
    runs = np.split(own["value"].values, range(7, own.sizes["point"], 7), axis=1)
    means = np.column_stack([np.nanmean(each, axis=1) for each in runs])
    assert axes.lines[-1].get_xdata()[0] == own["x"][3]
    np.testing.assert_allclose(axes.lines[-1].get_ydata(), means.mean(axis=0))
    with pytest.raises(cf.Error, match="bin_width must be a whole number"):
        cf.plots.behaviour(result, bin_width=0)


def test_behaviour_is_each_groups_curve_and_band():
    result = cf.describe(stored("cohort"), by="group")
    for k, axes in enumerate(cf.plots.behaviour(result).axes):
        own = result.isel(point=result["curve_of"] == k, curve=k)
        assert axes.get_title() == own["series"]
        assert_drawn([line.get_ydata() for line in axes.lines], own["mean"])
        assert_band(axes.collections[-1], own["lower"][-1], own["upper"][-1])


def test_a_generative_check_is_the_data_over_each_models_band():
    result = stored("generative")
    for k, axes in enumerate(cf.plots.generative(result).axes):
        own = result.isel(point=result["curve_of"] == k, curve=k)
        assert axes.get_title() == own["series"]
        *means, data = axes.lines
        assert_drawn(data.get_xydata().T, [own["x"], own["observed"]])
        assert_drawn([line.get_ydata() for line in means], own["predicted"])
        assert_band(axes.collections[-1], own["lower"][-1], own["upper"][-1])


def test_a_link_check_is_observed_against_predicted():
    result = stored("link")
    own = result.isel(model=-1, response=0).dropna("bin", subset=["predicted"])
    bands, dots = cf.plots.link(result).axes[0].collections[-2:]
    assert_drawn(dots.get_offsets().T, [own["predicted"], own["observed"]])
    assert_drawn(spans(bands, 1).T, [own["lower"], own["upper"]])


def test_an_overfitting_check_is_the_likelihood_of_a_response():
    result = stored("overfitting")
    (axes,) = cf.plots.overfitting(result).axes
    totals = result.sel(model=texts(axes.get_yticklabels())).sum("subject")
    for line, name in zip(axes.lines, ("held_out", "seen", "chance"), strict=True):
        assert_drawn(line.get_xdata(), np.exp(totals[name] / totals["held_out_count"]))


def test_regressors_are_one_subjects_rows():
    table = cf.regressors(stored("map"))
    own = table["subject"] == table["subject"].iloc[-1]
    table.loc[own, "subject"] = FORMULA
    names = ["prediction_error", "go.chosen_probability"]
    figure = cf.plots.regressors(table, FORMULA, names)
    assert_drawn([axes.lines[0].get_ydata() for axes in figure.axes], table.loc[own, names].T)
    assert len(cf.plots.regressors(table).axes) > len(names)
    figure.savefig(io.BytesIO(), dpi=30)


def test_a_forest_is_each_study_and_their_pool():
    result = stored("meta_analysis")
    result["study"] = [FORMULA, *result["study"].values[1:]]
    own = result.isel(parameter=-1)
    figure = cf.plots.forest(result, own["parameter"].item())
    intervals, dots = figure.axes[0].collections
    reach = special.ndtri(0.975) * own["study_se"].values * [[-1], [1]]
    assert_drawn(dots.get_offsets()[:, 0], own["study_estimate"])
    assert_drawn(spans(intervals, 0).T, own["study_estimate"].values + reach)
    diamond = figure.axes[0].patches[0].get_xy()[:3, 0]
    assert_drawn(diamond, [own["lower"], own["estimate"], own["upper"]])
    figure.savefig(io.BytesIO(), dpi=30)


def test_parameter_recovery_is_estimates_against_truths_with_wild_ones_marked():
    result = stored("parameter_recovery")
    result["estimate"].values = 1.01 * result["truth"].values
    result["estimate"][0, 0] = 1e6
    for k, axes in enumerate(cf.plots.parameter_recovery(result).axes):
        true, found = (result[name].values[..., k].ravel() for name in ("truth", "estimate"))
        assert_drawn(axes.lines[0].get_xydata().T, [true[1:], found[1:]])
        assert_drawn(axes.lines[1].get_xdata(), true[:1])
    assert_drawn(cf.plots.trade_offs(result).axes[0].images[0].get_array(), result["trade_off"])


def test_model_recovery_has_a_row_for_each_true_model():
    result = stored("model_recovery")
    result["confusion"][-1], result["inversion"][-1] = [[1, 0], [0.5, 0.5]], [[0.7, 0], [0.3, 1]]
    figure = cf.plots.model_recovery(result, result["measure"].values[-1])
    assert figure.axes[0].get_ylabel() == "true model"
    for axes, name in zip(figure.axes, ("confusion", "inversion"), strict=False):
        assert_drawn(axes.images[0].get_array(), result[name][-1].transpose("true_model", ...))


def test_power_is_drawn_against_subjects_with_its_interval():
    result = stored("power")
    own = result.isel(trial_count=0, test=0)
    line, _, (bars,) = cf.plots.power(result).axes[0].containers[0].lines
    assert_drawn(line.get_xydata().T, [own["subject_count"], own["power"]])
    assert_drawn(spans(bars, 1).T, [own["lower"], own["upper"]])


def test_the_wrong_kind_of_result_is_refused():
    with pytest.raises(cf.Error, match="Expected a fit, not a comparison"):
        cf.plots.estimates(stored("rfx"))
    with pytest.raises(cf.Error, match="kind 'power', not 'comparison'"):
        cf.plots.power(stored("rfx"))
    with pytest.raises(cf.Error, match="'ffx' has no frequency"):
        cf.plots.frequencies(stored("ffx"))
