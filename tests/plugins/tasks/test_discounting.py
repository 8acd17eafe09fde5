from math import exp

import pandas as pd
import pytest
from scipy.special import expit

import cohortfit as cf

PATIENT = {"discount_rate": 0.01, "inverse_temperature": 0.01}
DISCOUNTS = {
    "exponential": lambda d, k: exp(-k * d),
    "hyperbolic": lambda d, k: 1 / (1 + k * d),
    "constant_sensitivity": lambda d, k, time_sensitivity: exp(-((k * d) ** time_sensitivity)),
    "hyperboloid": lambda d, k, time_sensitivity: (1 + k * d) ** -time_sensitivity,
    "quasi_hyperbolic": lambda d, k, future_weight: future_weight ** (d > 0) * exp(-k * d),
}


@pytest.fixture(scope="module")
def cohort():
    return cf.simulate("discounting.hyperbolic", PATIENT, subjects=20)


@pytest.mark.parametrize("front_delay", [0, 3])
@pytest.mark.parametrize("name", DISCOUNTS)
def test_models_match_a_rewrite(agrees, name, front_delay):
    def rewrite(rows, discount_rate, inverse_temperature, **rest):
        for row in rows:
            sooner = row.amount_sooner * DISCOUNTS[name](row.delay_sooner, discount_rate, **rest)
            later = row.amount_later * DISCOUNTS[name](row.delay_later, discount_rate, **rest)
            yield expit(inverse_temperature * (later - sooner) * (2 * row.chose_later - 1))

    cohort = cf.simulate("discounting.hyperbolic", PATIENT, subjects=2, front_delay=front_delay)
    agrees(cohort, f"discounting.{name}", rewrite)


def test_hbayesdm_columns_without_a_sooner_delay():
    offer = {"amount_sooner": 300, "amount_later": 800, "delay_later": 100, "choice": 1}
    cohort = cf.read(pd.DataFrame([offer]).assign(subject="a", trial=1), "discounting")
    found = cf.log_likelihood(cohort, "discounting.hyperbolic", PATIENT)
    assert exp(found.item()) == pytest.approx(expit(1))


@pytest.mark.parametrize("name", ["by_delay", "by_amount"])
def test_waiting_falls(cohort, summary, name):
    curve = summary(cohort, name)["later"]
    assert len(curve) >= 8 and curve.iloc[0] > 0.8 and curve.iloc[-1] < 0.35


def test_swapped_offers_are_refused(cohort):
    swap = {"delay_sooner": "delay_later", "delay_later": "delay_sooner"}
    with pytest.raises(cf.Error, match="Swap the two offers"):
        cf.read(cf.to_frame(cohort).rename(columns=swap), "discounting")


@pytest.mark.parametrize("options", [{"delays": []}, {"delays": [-1]}, {"amount": 0}])
def test_impossible_designs_are_refused(options):
    with pytest.raises(cf.Error, match="design option"):
        cf.simulate("discounting.hyperbolic", PATIENT, **options)
