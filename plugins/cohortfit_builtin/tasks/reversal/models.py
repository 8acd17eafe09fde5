"""Ways to learn which option holds the reward. Most then choose by expected value."""

from cohortfit.authoring import (
    Latent,
    Model,
    Parameters,
    Per,
    Real,
    State,
    States,
    Trial,
    bounded,
    exp,
    maximum,
    minimum,
    positive,
    real,
    sigmoid,
    unit,
)
from cohortfit_builtin.tasks.reversal import equations
from cohortfit_builtin.tasks.rules import delta_rule

CHOICE = {
    "inverse_temperature": positive(
        "weight of an option's worth", mean=1.5, sd=1.5, per=Per(column="green_mag", typical=0.5)
    )
}
LEARNING_RATE = unit("share of a prediction error that is learnt", mean=-1, sd=1.5)
VALUES = {
    "q": State("choice", initial=0.5, description="chance that blue, and that green, pays"),
    "prediction_error": Latent(description="1 for a win or 0, less the chosen option's chance"),
}
BELIEF = {
    "belief": State(initial=0.5, description="chance that green pays"),
    "prediction_error": Latent(description="green's outcome less the belief"),
}
MAX_LOG_STEP = 3.0  # a step of this variance in log odds already forgets all but the last trial


def magnitude(trial: Trial, green: int) -> float:
    return trial.green_mag if green else trial.blue_mag


def won(trial: Trial) -> float:
    return 1.0 if trial.choice == trial.green_outcome else 0.0


def q_value(p: Parameters, state: States, trial: Trial, green: int) -> Real:
    return p.inverse_temperature * state.q[green] * magnitude(trial, green)


def belief_value(p: Parameters, state: States, trial: Trial, green: int) -> Real:
    chance = state.belief if green else 1.0 - state.belief
    return p.inverse_temperature * chance * magnitude(trial, green)


def q_learn(p: Parameters, state: States, trial: Trial) -> None:
    state.prediction_error = delta_rule(state.q, trial.choice, won(trial), p.learning_rate)
    delta_rule(state.q, 1 - trial.choice, 1.0 - won(trial), p.fictitious_rate)


DUAL = Model(
    name="reversal.dual",
    description="Fictitious update, with a learning rate of its own for the unchosen option",
    citation="Gläscher et al. 2009, Cerebral Cortex 19:483",
    task="reversal",
    equations=equations.DUAL,
    parameters={
        "learning_rate": LEARNING_RATE,
        "fictitious_rate": unit("learning rate of the unchosen option", mean=-1, sd=1.5),
        **CHOICE,
    },
    state=VALUES,
    value=q_value,
    learn=q_learn,
)
RW = DUAL.variant(
    "reversal.rw", "Rescorla-Wagner: only the chosen option is updated", fix={"fictitious_rate": 0}
).model_copy(update={"citation": "Rescorla and Wagner 1972, Classical Conditioning II, 64"})
FICTITIOUS = DUAL.variant(
    "reversal.fictitious",
    "Fictitious update: the unchosen option learns the opposite outcome",
    tie={"fictitious_rate": "learning_rate"},
)


def additive_value(p: Parameters, state: States, trial: Trial, green: int) -> Real:
    weight = p.probability_weight
    worth = weight * state.q[green] + (1.0 - weight) * magnitude(trial, green)
    return p.inverse_temperature * worth


ADDITIVE = FICTITIOUS.model_copy(
    update={
        "name": "reversal.additive",
        "description": "Fictitious update, choosing by a weighted sum of chance and magnitude",
        "equations": equations.ADDITIVE,
        "citation": "Gagne et al. 2020, eLife 9:e61387",
        "parameters": DUAL.parameters
        | {"probability_weight": unit("weight of chance against magnitude", sd=1.5)},
        "value": additive_value,
    }
)


def ewa_value(p: Parameters, state: States, trial: Trial, green: int) -> Real:
    return p.inverse_temperature * 0.5 * (1.0 + state.attraction[green]) * magnitude(trial, green)


def ewa_learn(p: Parameters, state: States, trial: Trial) -> None:
    own, payoff = trial.choice, 2.0 * won(trial) - 1.0
    past = p.payoff_decay * state.experience[own] * state.attraction[own]
    state.experience[own] = p.experience_decay * state.experience[own] + 1.0
    state.attraction[own] = (past + payoff) / state.experience[own]


EWA = Model(
    name="reversal.ewa",
    description="Experience-weighted attraction: learning slows as experience builds up",
    citation="den Ouden et al. 2013, Neuron 80:1090",
    task="reversal",
    equations=equations.EWA,
    parameters={
        "payoff_decay": unit("share of past payoffs that is kept", sd=1.5),
        "experience_decay": unit("share of past experience that is kept", sd=1.5),
        **CHOICE,
    },
    state={
        "attraction": State("choice", description="each option's payoff, from -1 and 1"),
        "experience": State("choice", description="discounted count of each option's choices"),
    },
    value=ewa_value,
    learn=ewa_learn,
)


def pearce_hall_learn(p: Parameters, state: States, trial: Trial) -> None:
    state.prediction_error = error = trial.green_outcome - state.belief
    state.belief += p.learning_rate * state.associability * error
    state.associability += p.associability_rate * (abs(error) - state.associability)


PEARCE_HALL = Model(
    name="reversal.pearce_hall",
    description="Pearce-Hall: recent surprise scales the learning rate",
    citation="Pearce and Hall 1980, Psychol Rev 87:532; Li et al. 2011, Nat Neurosci 14:1250",
    task="reversal",
    equations=equations.PEARCE_HALL,
    parameters={
        "learning_rate": unit("learning rate at an associability of 1", sd=1.5),
        "associability_rate": unit("weight of the latest surprise", mean=-1, sd=1.5),
        **CHOICE,
    },
    state=BELIEF | {"associability": State(initial=1, description="running mean of surprise")},
    value=belief_value,
    learn=pearce_hall_learn,
)


def hmm_learn(p: Parameters, state: States, trial: Trial) -> None:
    state.prediction_error = trial.green_outcome - state.belief
    hit, miss = p.validity, 1.0 - p.validity
    green = state.green_better * (hit if trial.green_outcome else miss)
    blue = (1.0 - state.green_better) * (miss if trial.green_outcome else hit)
    state.green_better = (green + p.switch_probability * (blue - green)) / (green + blue)
    state.belief = miss + (hit - miss) * state.green_better


HMM = Model(
    name="reversal.hmm",
    description="Hidden Markov model: Bayesian inference of which option is the better",
    citation="Hampton et al. 2006, Journal of Neuroscience 26:8360",
    task="reversal",
    equations=equations.HMM,
    parameters={
        "switch_probability": bounded(0, 0.5, "chance of a reversal on a trial", mean=-1, sd=1.5),
        "validity": bounded(0.5, 1, "chance that the better option pays", sd=1.5),
        **CHOICE,
    },
    state=BELIEF | {"green_better": State(initial=0.5, description="chance that green is better")},
    value=belief_value,
    learn=hmm_learn,
)


def hgf_learn(p: Parameters, state: States, trial: Trial) -> None:
    """The published updates, but for two limits that act where those would diverge."""
    state.prediction_error = error = trial.green_outcome - state.belief
    step = exp(minimum(state.mu3 + p.tonic_volatility, MAX_LOG_STEP))
    precision2 = 1.0 / (state.sigma2 + step)
    state.sigma2 = 1.0 / (precision2 + state.belief * (1.0 - state.belief))
    state.mu2 += state.sigma2 * error
    state.belief = sigmoid(state.mu2)
    state.volatility_error = surprise = (
        state.sigma2 * (1 + state.sigma2 * error**2) * precision2 - 1
    )
    weight, precision3 = step * precision2, 1.0 / (state.sigma3 + exp(p.meta_volatility))
    gained = 0.5 * weight * (weight + (2.0 * weight - 1.0) * surprise)
    state.sigma3 = 1.0 / maximum(precision3 + gained, 0.5 * precision3)
    state.mu3 += 0.5 * state.sigma3 * weight * surprise


HGF = Model(
    name="reversal.hgf",
    description="Binary hierarchical Gaussian filter, with three levels",
    citation="Mathys et al. 2011, Front Hum Neurosci 5:39; 2014, Front Hum Neurosci 8:825",
    task="reversal",
    equations=equations.HGF,
    parameters={
        "tonic_volatility": real("log variance of the tendency's steps", mean=-3, sd=1.5),
        "meta_volatility": real("log variance of the volatility's steps", mean=-6, sd=1.5),
        **CHOICE,
    },
    state=BELIEF
    | {
        "mu2": State(description="tendency: log odds that green pays"),
        "sigma2": State(initial=1, description="variance of the tendency"),
        "mu3": State(initial=1, description="log volatility"),
        "sigma3": State(initial=1, description="variance of the log volatility"),
        "volatility_error": Latent(description="prediction error about the tendency's variance"),
    },
    value=belief_value,
    learn=hgf_learn,
)

MODELS = [RW, FICTITIOUS, DUAL, ADDITIVE, EWA, PEARCE_HALL, HMM, HGF]
