"""Q-learning with a go bias and a Pavlovian pull. The six standard models are one step."""

from cohortfit.authoring import (
    Hyperprior,
    Latent,
    Model,
    Parameters,
    Real,
    State,
    States,
    Trial,
    positive,
    real,
    unit,
    where,
)
from cohortfit_builtin.tasks.gonogo import equations
from cohortfit_builtin.tasks.rules import delta_rule

WIDE = Hyperprior()


def value(p: Parameters, state: States, trial: Trial, go: int) -> Real:
    q = state.q[trial.stimulus, go]
    return q + p.go_bias + p.pavlovian * state.v[trial.stimulus] if go else q


def learn(p: Parameters, state: States, trial: Trial) -> None:
    felt = trial.outcome * (p.reward_sensitivity if trial.outcome > 0 else p.punishment_sensitivity)
    state.prediction_error = delta_rule(state.q[trial.stimulus], trial.go, felt, p.learning_rate)
    delta_rule(state.v, trial.stimulus, felt, p.learning_rate)


FULL = Model(
    name="gonogo.full",
    description="Separate reward and punishment sensitivities, lapses, go bias and Pavlovian bias",
    citation="Guitart-Masip et al. 2012, NeuroImage 62:154",
    task="gonogo",
    equations=equations.FULL,
    parameters={
        "learning_rate": unit("share of a prediction error that is learnt", hyperprior=WIDE),
        "reward_sensitivity": positive("the worth of a win", mean=1, hyperprior=WIDE),
        "punishment_sensitivity": positive("the cost of a loss", mean=1, hyperprior=WIDE),
        "go_bias": real("constant pull towards going", hyperprior=WIDE),
        "pavlovian": real(
            "pull towards going for each unit of a cue's value", sd=1, hyperprior=WIDE
        ),
    },
    state={
        "q": State("stimulus", "go", description="value of each action for each cue"),
        "v": State("stimulus", description="value of each cue"),
        "prediction_error": Latent(description="felt outcome less the chosen action's value"),
    },
    value=value,
    learn=learn,
    link="noisy-softmax",
)
VALENCE = FULL.variant(
    "gonogo.valence",
    "Separate reward and punishment sensitivities, lapses and go bias",
    fix={"pavlovian": 0},
)
PAVLOVIAN = FULL.variant(
    "gonogo.pavlovian",
    "Q-learning with lapses, go bias and Pavlovian bias",
    rename={"reward_sensitivity": "sensitivity"},
    tie={"punishment_sensitivity": "sensitivity"},
)
BIAS = PAVLOVIAN.variant("gonogo.bias", "Q-learning with lapses and go bias", fix={"pavlovian": 0})
NOISE = BIAS.variant("gonogo.noise", "Q-learning with lapses", fix={"go_bias": 0})
RW = NOISE.variant("gonogo.rw", "Q-learning alone", link="softmax")


def start_keen(p: Parameters, state: States) -> None:
    for cue in range(len(state.q)):
        state.q[cue, 1] = p.initial_go_bias


INITIAL_BIAS = FULL.model_copy(
    update={
        "name": "gonogo.initial_bias",
        "description": "The full model, with a head start for going that learning wears away",
        "equations": equations.INITIAL_BIAS,
        "parameters": FULL.parameters
        | {"initial_go_bias": real("value of going, before any learning", hyperprior=WIDE)},
        "start": start_keen,
    }
)


def two_sided_value(p: Parameters, state: States, trial: Trial, go: int) -> Real:
    q, v = state.q[trial.stimulus, go], state.v[trial.stimulus]
    return q + p.go_bias + where(v > 0, p.approach_bias, p.avoidance_bias) * v if go else q


APPROACH_AVOID = FULL.model_copy(
    update={
        "name": "gonogo.approach_avoid",
        "description": "The full model, with one Pavlovian bias for good cues and one for bad",
        "equations": equations.APPROACH_AVOID,
        "parameters": {name: each for name, each in FULL.parameters.items() if name != "pavlovian"}
        | {
            "approach_bias": real("pull to go for each unit of a good cue", sd=1, hyperprior=WIDE),
            "avoidance_bias": real(
                "pull to stop for each unit of a bad one", sd=1, hyperprior=WIDE
            ),
        },
        "value": two_sided_value,
    }
)

MODELS = [RW, NOISE, BIAS, PAVLOVIAN, VALENCE, FULL, INITIAL_BIAS, APPROACH_AVOID]
