"""Prospect valence learning, with and without perseverance, and outcome-representation learning."""

import math

import numpy as np

from cohortfit.authoring import (
    Latent,
    Model,
    Numbers,
    Parameters,
    Real,
    State,
    States,
    Trial,
    bounded,
    exp,
    expm1,
    real,
    unit,
)
from cohortfit_builtin.tasks.igt import equations
from cohortfit_builtin.tasks.prospects import utility
from cohortfit_builtin.tasks.rules import delta_rule

LOG_3 = math.log(3)
PROSPECT = {
    "curvature": bounded(0, 2, "exponent of the utility of an amount", mean=-1, sd=1.5),
    "loss_aversion": bounded(0, 10, "weight of a loss against a gain", mean=-2, sd=1.5),
    "consistency": bounded(0, 5, "c, for an inverse temperature of 3^c - 1", mean=-1.5, sd=1),
}
VALUES = {"q": State("deck", description="value of each deck")}
LEARNING = VALUES | {
    "perseverance": State("deck", description="pull of each deck's recent draws"),
    "prediction_error": Latent(description="the outcome's worth less the chosen deck's value"),
}


def net(trial: Trial) -> float:
    """The outcome in hundreds, the unit that published parameters assume."""
    return (trial.gain + trial.loss) / 100


def felt(p: Parameters, trial: Trial) -> Real:
    return utility(net(trial), p.curvature, p.loss_aversion)


def shrink(table: Numbers, share_kept: Real) -> None:
    for deck in range(len(table)):
        table[deck] *= share_kept


def decay_value(p: Parameters, state: States, trial: Trial, deck: int) -> Real:
    return expm1(LOG_3 * p.consistency) * state.q[deck]


def decay_learn(p: Parameters, state: States, trial: Trial) -> None:
    shrink(state.q, p.retention)
    state.utility = felt(p, trial)
    state.q[trial.deck] += state.utility


PVL_DECAY = Model(
    name="igt.pvl_decay",
    description="Prospect utility, added to values that all decay",
    citation="Ahn, Busemeyer, Wagenmakers and Stout 2008, Cogn Sci 32:1376",
    task="igt",
    equations=equations.PVL_DECAY,
    parameters={"retention": unit("share of a value kept on each trial", sd=1.5)} | PROSPECT,
    state=VALUES | {"utility": Latent(description="the outcome's worth")},
    value=decay_value,
    learn=decay_learn,
)


def vpp_value(p: Parameters, state: States, trial: Trial, deck: int) -> Real:
    mixed = p.value_weight * state.q[deck] + (1.0 - p.value_weight) * state.perseverance[deck]
    return expm1(LOG_3 * p.consistency) * mixed


def vpp_learn(p: Parameters, state: States, trial: Trial) -> None:
    state.prediction_error = delta_rule(state.q, trial.deck, felt(p, trial), p.learning_rate)
    shrink(state.perseverance, p.retention)
    state.perseverance[trial.deck] += p.gain_impact if net(trial) >= 0 else p.loss_impact


VPP = Model(
    name="igt.vpp",
    description="Value plus perseverance: PVL-delta, mixed with an urge to stay or switch",
    citation="Worthy, Pang and Byrne 2013, Front Psychol 4:640",
    task="igt",
    equations=equations.VPP,
    parameters={
        "learning_rate": unit("share of a prediction error that is learnt", mean=-2, sd=1.5),
        **PROSPECT,
        "gain_impact": real("perseverance added by a net gain", sd=1),
        "loss_impact": real("perseverance added by a net loss", sd=1),
        "retention": unit("share of perseverance kept on each trial", sd=1.5),
        "value_weight": unit("weight of value against perseverance", mean=1, sd=1),
    },
    state=LEARNING,
    value=vpp_value,
    learn=vpp_learn,
)
PVL_DELTA = VPP.variant(
    "igt.pvl_delta",
    "Prospect utility, learnt by the delta rule",
    fix={"value_weight": 1, "gain_impact": 0, "loss_impact": 0, "retention": 0},
).model_copy(update={"citation": PVL_DECAY.citation})


def orl_value(p: Parameters, state: States, trial: Trial, deck: int) -> Real:
    frequency = p.frequency_weight * state.frequency[deck]
    return state.q[deck] + frequency + p.perseverance_weight * state.perseverance[deck]


def orl_learn(p: Parameters, state: States, trial: Trial) -> None:
    outcome, sign = net(trial), np.sign(net(trial))
    own, other = (p.gain_rate, p.loss_rate) if outcome >= 0 else (p.loss_rate, p.gain_rate)
    state.prediction_error = delta_rule(state.q, trial.deck, outcome, own)
    for deck in range(4):
        chosen = deck == trial.deck
        delta_rule(state.frequency, deck, sign if chosen else -sign / 3, own if chosen else other)
    state.perseverance[trial.deck] = 1.0
    shrink(state.perseverance, exp(-LOG_3 * p.decay))


ORL = Model(
    name="igt.orl",
    description="Outcome-representation learning: value, frequency of wins, and perseverance",
    citation="Haines, Vassileva and Ahn 2018, Cogn Sci 42:2534",
    task="igt",
    equations=equations.ORL,
    parameters={
        "gain_rate": unit("learning rate after a net gain", mean=-1.5, sd=1.5),
        "loss_rate": unit("learning rate after a net loss", mean=-2.5, sd=1.5),
        "decay": bounded(0, 5, "K: perseverance is divided by 3^K a trial", mean=-2, sd=1.5),
        "frequency_weight": real("weight of how often a deck wins", mean=1),
        "perseverance_weight": real("weight of having drawn from a deck lately"),
    },
    state=LEARNING | {"frequency": State("deck", description="expected sign of each deck")},
    value=orl_value,
    learn=orl_learn,
)

MODELS = [PVL_DELTA, PVL_DECAY, VPP, ORL]
