"""Discount functions. An offer is worth its amount times the share that its delay leaves."""

from collections.abc import Callable

from cohortfit.authoring import (
    Model,
    Parameters,
    Per,
    Real,
    States,
    Trial,
    exp,
    log1p,
    positive,
    unit,
)
from cohortfit_builtin.tasks.discounting import equations

PARAMETERS = {
    "discount_rate": positive(
        "loss of worth for each unit of delay",
        mean=-4.5,
        sd=2.5,
        per=Per(column="delay_later", typical=100),
    ),
    "inverse_temperature": positive(
        "log odds for each unit of money",
        mean=-3,
        sd=2,
        per=Per(column="amount_later", typical=800),
    ),
}
SENSITIVITY = {"time_sensitivity": positive("exponent on time", mean=-0.3, sd=0.7)}


def valued_by(discount: Callable[[Parameters, float], Real]) -> Callable[..., Real]:
    """The value function of a model whose offers keep the share `discount(p, delay)`."""

    def value(p: Parameters, state: States, trial: Trial, later: int) -> Real:
        amount = trial.amount_later if later else trial.amount_sooner
        delay = trial.delay_later if later else trial.delay_sooner
        return p.inverse_temperature * amount * (discount(p, delay) if delay else 1.0)

    return value


def hyperbolic(p: Parameters, delay: float) -> Real:
    return 1.0 / (1.0 + p.discount_rate * delay)


def hyperboloid(p: Parameters, delay: float) -> Real:
    return exp(-p.time_sensitivity * log1p(p.discount_rate * delay))


def quasi_hyperbolic(p: Parameters, delay: float) -> Real:
    return p.future_weight * exp(-p.discount_rate * delay)


def constant_sensitivity(p: Parameters, delay: float) -> Real:
    return exp(-((p.discount_rate * delay) ** p.time_sensitivity))


HYPERBOLIC = Model(
    name="discounting.hyperbolic",
    description="Worth falls as 1 / (1 + rate * delay)",
    citation="Mazur 1987, Quantitative Analyses of Behavior 5:55",
    task="discounting",
    equations=equations.HYPERBOLIC,
    parameters=PARAMETERS,
    value=valued_by(hyperbolic),
)
HYPERBOLOID = Model(
    name="discounting.hyperboloid",
    description="The hyperbola, raised to a power",
    citation="Myerson and Green 1995, J Exp Anal Behav 64:263",
    task="discounting",
    equations=equations.HYPERBOLOID,
    parameters=PARAMETERS | SENSITIVITY,
    value=valued_by(hyperboloid),
)
QUASI_HYPERBOLIC = Model(
    name="discounting.quasi_hyperbolic",
    description="Exponential, with one more discount on all that is not immediate",
    citation="Laibson 1997, Q J Econ 112:443",
    task="discounting",
    equations=equations.QUASI_HYPERBOLIC,
    parameters=PARAMETERS | {"future_weight": unit("share left by any delay", mean=1.5, sd=1.5)},
    value=valued_by(quasi_hyperbolic),
)
EXPONENTIAL = QUASI_HYPERBOLIC.variant(
    "discounting.exponential", "Worth falls as exp(-rate * delay)", fix={"future_weight": 1}
).model_copy(update={"citation": "Samuelson 1937, Rev Econ Stud 4:155"})
CONSTANT_SENSITIVITY = Model(
    name="discounting.constant_sensitivity",
    description="Exponential, in a power of time",
    citation="Ebert and Prelec 2007, Manage Sci 53:1423",
    task="discounting",
    equations=equations.CONSTANT_SENSITIVITY,
    parameters=PARAMETERS | SENSITIVITY,
    value=valued_by(constant_sensitivity),
)

MODELS = [EXPONENTIAL, HYPERBOLIC, CONSTANT_SENSITIVITY, HYPERBOLOID, QUASI_HYPERBOLIC]
