from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
from scipy import special, stats

import cohortfit as cf
from cohortfit.analyses.groups.classification import scores, shuffled, stratified


@pytest.fixture(scope="module")
def result(patients):
    return cf.classify(patients.fit, permutations=39, threads=1)


def test_it_agrees_with_a_discriminant_on_the_same_folds(patients, result):
    log_odds = np.empty(40)
    for fold in range(1, 6):
        held = result["fold"].values == fold
        values, codes = patients.estimates[~held], patients.codes[~held]
        means = np.array([values[codes == k].mean(axis=0) for k in (0, 1)])
        sd = (values - means[codes]).std(axis=0, ddof=1)
        density = stats.norm.logpdf(patients.estimates[held, None], means, sd).sum(axis=2)
        log_odds[held] = density[:, 1] - density[:, 0]
    found = special.logit(result["probability"].sel(group="patient").values)
    slope, _, r, *_ = stats.linregress(log_odds, found)
    assert r > 0.99
    assert 0.75 < slope < 1  # the prior on effects shrinks them a little


def test_a_held_out_fold_touches_nothing_that_scores_it(line, patients, result):
    """Only the other folds may notice that one subject's data changed."""
    trials = cf.to_frame(patients.cohort)
    trials.loc[trials["subject"] == "s0", "y"] += 3
    changed = cf.classify(cf.read(trials, line.task), line.model, permutations=0, threads=1)
    moved = np.abs(changed["probability"] - result["probability"]).values[1:, 0]
    together = result["fold"].values[1:] == result["fold"].values[0]
    assert moved[together].max() < 0.015
    assert moved[~together].max() > 0.1


def test_true_labels_beat_shuffles_which_are_at_chance(result):
    assert result["auc_p_value"] == result["balanced_accuracy_p_value"] == 1 / 40
    assert result["balanced_accuracy_shuffled"].mean() == pytest.approx(0.5, abs=0.05)
    assert result["confusion"].values.trace() / 40 == pytest.approx(result["balanced_accuracy"])


@pytest.mark.parametrize("seed", range(3))
def test_scores_match_their_definitions(seed):
    rng, codes = np.random.default_rng(seed), np.repeat([0, 1, 2], [5, 9, 20])
    probability = rng.dirichlet(np.ones(3), len(codes)).round(1)  # with ties
    recalls = [np.mean(probability[codes == k].argmax(axis=1) == k) for k in range(3)]
    areas = [
        np.mean([(a > b) + (a == b) / 2 for a in own[codes == k] for b in own[codes != k]])
        for k, own in enumerate(probability.T)
    ]
    assert scores(probability, codes) == pytest.approx((np.mean(recalls), np.mean(areas)))


def test_every_labelling_is_stratified_by_the_same_folds():
    rng, codes = np.random.default_rng(0), np.repeat([0, 1, 2], [5, 9, 20])
    folds = stratified(codes, 5, rng)
    labellings = shuffled(codes, folds, 20, rng)
    counts = np.array([np.bincount(5 * each + folds).reshape(3, 5) for each in labellings])
    assert (counts == counts[0]).all()
    assert np.ptp(counts[0], axis=1).max() <= 1
    assert len(np.unique(labellings, axis=0)) == 21


def test_another_process_gives_the_same_numbers():
    rates = np.linspace(0.1, 0.6, 12)
    cohort = cf.simulate("gonogo.rw", {"learning_rate": rates, "sensitivity": 3}, trials=60)
    settings = {"by": rates > 0.35, "permutations": 3, "folds": 2, "threads": 1}
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        there = cf.classify(cohort, "gonogo.rw", executor=executor, **settings)
    assert there.identical(cf.classify(cohort, "gonogo.rw", **settings))


def test_a_small_group_is_refused(patients):
    with pytest.raises(cf.Error, match="'a' has only 3 of the 4"):
        cf.classify(patients.fit, by=["a"] * 3 + ["b"] * 37)
