"""Delta-rule learners that are one step, a Kalman filter, and two models that learn no values."""

from cohortfit.authoring import (
    Latent,
    Memory,
    Model,
    Parameters,
    Per,
    Real,
    State,
    States,
    Trial,
    log,
    positive,
    real,
    sqrt,
    unit,
)
from cohortfit_builtin.tasks.bandit import equations
from cohortfit_builtin.tasks.rules import decay_others, kalman_rule, two_rate_rule

WILSON_COLLINS = "Wilson and Collins 2019, eLife 8:e49547"
INVERSE_TEMPERATURE = positive(
    "weight of an arm's value, per unit of reward", mean=1, sd=1.5, per=Per(column="reward")
)
VALUES = {
    "q": State("arm", description="value of each arm"),
    "prediction_error": Latent(description="reward less the chosen arm's value"),
}
LAST_CHOICE = Memory(initial=-1, description="the arm chosen last, from 0; -1 at first")


def value(p: Parameters, state: States, trial: Trial, arm: int) -> Real:
    return p.inverse_temperature * state.q[arm] + p.perseveration * (arm == state.last_choice)


def learn(p: Parameters, state: States, trial: Trial) -> None:
    up, down = p.positive_learning_rate, p.negative_learning_rate
    state.prediction_error = two_rate_rule(state.q, trial.choice, trial.reward, up, down)
    decay_others(state.q, trial.choice, p.decay)
    state.last_choice = trial.choice


FULL = Model(
    name="bandit.full",
    description="Two learning rates, perseveration, and decay of unchosen values",
    citation=WILSON_COLLINS,
    task="bandit",
    equations=equations.FULL,
    parameters={
        "positive_learning_rate": unit("share of a prediction error learnt", mean=-1, sd=1.5),
        "negative_learning_rate": unit("the same for a negative error", mean=-1, sd=1.5),
        "inverse_temperature": INVERSE_TEMPERATURE,
        "perseveration": real("pull towards the arm chosen last", sd=1.5),
        "decay": unit("share of an unchosen arm's value lost on a trial", mean=-2, sd=1.5),
    },
    state=VALUES | {"last_choice": LAST_CHOICE},
    value=value,
    learn=learn,
)
TWO_RATES = FULL.variant(
    "bandit.two_rates",
    "Rescorla-Wagner with a learning rate for each sign of prediction error",
    fix={"perseveration": 0, "decay": 0},
)
_ONE_RATE = FULL.variant(
    rename={"positive_learning_rate": "learning_rate"},
    tie={"negative_learning_rate": "learning_rate"},
)
PERSEVERATION = _ONE_RATE.variant(
    "bandit.perseveration", "Rescorla-Wagner with a pull towards the last choice", fix={"decay": 0}
)
DECAY = _ONE_RATE.variant(
    "bandit.decay", "Rescorla-Wagner whose unchosen values decay to 0", fix={"perseveration": 0}
)
RW = DECAY.variant("bandit.rw", "Rescorla-Wagner", fix={"decay": 0})


def kalman_start(p: Parameters, state: States) -> None:
    for arm in range(len(state.variance)):
        state.variance[arm] = p.initial_variance


def kalman_value(p: Parameters, state: States, trial: Trial, arm: int) -> Real:
    return p.inverse_temperature * state.q[arm] + p.exploration_bonus * sqrt(state.variance[arm])


def kalman_learn(p: Parameters, state: States, trial: Trial) -> None:
    state.prediction_error = kalman_rule(state.q, state.variance, trial.choice, trial.reward)
    for arm in range(len(state.variance)):
        state.variance[arm] += p.drift_variance


KALMAN = Model(
    name="bandit.kalman",
    description="Kalman filter with a bonus for uncertain arms",
    citation="Daw et al. 2006, Nature 441:876",
    task="bandit",
    equations=equations.KALMAN,
    parameters={
        "drift_variance": positive("an arm's drift in a trial, over the noise", mean=-2, sd=1.5),
        "initial_variance": positive("uncertainty at first, over the noise", sd=1.5),
        "inverse_temperature": INVERSE_TEMPERATURE,
        "exploration_bonus": real("weight of an arm's posterior sd"),
    },
    state=VALUES | {"variance": State("arm", description="posterior variance over the noise's")},
    start=kalman_start,
    value=kalman_value,
    learn=kalman_learn,
)


def wsls_value(p: Parameters, state: States, trial: Trial, arm: int) -> Real:
    if state.last_choice < 0 or not trial.offered[state.last_choice]:
        return 0.0
    if arm == state.last_choice:
        return log(p.win_stay if state.won else 1.0 - p.lose_shift)
    others = -1.0
    for each in range(len(trial.offered)):
        others += trial.offered[each]
    return log((1.0 - p.win_stay if state.won else p.lose_shift) * (1.0 / others))


def wsls_learn(p: Parameters, state: States, trial: Trial) -> None:
    state.last_choice, state.won = trial.choice, trial.reward * state.count > state.total
    state.count, state.total = state.count + 1, state.total + trial.reward


WSLS = Model(
    name="bandit.wsls",
    description="Win-stay lose-shift",
    citation=WILSON_COLLINS,
    task="bandit",
    equations=equations.WSLS,
    parameters={
        "win_stay": unit("probability of staying after a win", mean=1, sd=1.5),
        "lose_shift": unit("probability of shifting after a loss", sd=1.5),
    },
    state={
        "last_choice": LAST_CHOICE,
        "won": Memory(description="1 if the last reward beat the mean of those before it"),
        "count": Memory(initial=1, description="rewards so far, with an imagined first one of 0"),
        "total": Memory(description="their sum"),
    },
    value=wsls_value,
    learn=wsls_learn,
)


def random_value(p: Parameters, state: States, trial: Trial, arm: int) -> Real:
    return p.bias * (arm == 0)


RANDOM = Model(
    name="bandit.random",
    description="Random choice, with a bias towards the first arm",
    citation=WILSON_COLLINS,
    task="bandit",
    equations=equations.RANDOM,
    parameters={"bias": real("log odds of arm 1 against any other one", sd=1)},
    value=random_value,
)

MODELS = [RANDOM, WSLS, RW, TWO_RATES, PERSEVERATION, DECAY, FULL, KALMAN]
