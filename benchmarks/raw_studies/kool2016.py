"""The two tasks of Kool, Cushman and Gershman 2016 (PLoS Comput Biol 12:e1005090), as a plugin.

Each has the paper's hybrid model, with a pull towards the last option and towards the last side.
"""

from cohortfit.authoring import (
    Code,
    Memory,
    Model,
    Number,
    Stage,
    State,
    Task,
    maximum,
    positive,
    real,
    unit,
)

TWO = Code(codes=(1, 2))
PARAMETERS = {
    "inverse_temperature": positive(mean=0.5, sd=1),
    "learning_rate": unit(sd=1.5),
    "eligibility": unit(sd=1.5),
    "model_based_share": unit(sd=1.5),
    "stickiness": real(mean=0.15, sd=1),
    "side_stickiness": real(mean=0.15, sd=1),
}
HISTORY = {"last_option": Memory(initial=-1), "last_side": Memory(initial=-1)}


def first_value(p, state, planned, cached, option, side):
    mixed = p.model_based_share * planned + (1.0 - p.model_based_share) * cached
    pull = p.stickiness * (option == state.last_option)
    return p.inverse_temperature * (mixed + pull + p.side_stickiness * (side == state.last_side))


def back_up(p, first, choice, second, reached, reward):
    """SARSA(λ) over two steps."""
    error = reward - second[reached]
    first[choice] += p.learning_rate * (second[reached] - first[choice] + p.eligibility * error)
    second[reached] += p.learning_rate * error


def daw_first(p, state, trial, choice):
    # The subject believes whichever pairing of choices and states has been seen more often.
    usual = 0.5 + 0.2 * (state.matches > 0) - 0.2 * (state.matches < 0)
    own = maximum(state.q2[choice, 0], state.q2[choice, 1])
    other = maximum(state.q2[1 - choice, 0], state.q2[1 - choice, 1])
    planned = usual * own + (1.0 - usual) * other
    return first_value(p, state, planned, state.q1[choice], choice, int(choice != trial.left))


def daw_second(p, state, trial, choice):
    return p.inverse_temperature * state.q2[trial.state2, choice]


def daw_learn(p, state, trial):
    back_up(p, state.q1, trial.choice1, state.q2[trial.state2], trial.choice2, trial.reward)
    state.matches += 1 if trial.choice1 == trial.state2 else -1
    state.last_option, state.last_side = trial.choice1, int(trial.choice1 != trial.left)


DAW_TASK = Task(
    name="kool_daw",
    inputs={"left": TWO},
    stages=(
        Stage(response={"choice1": TWO}, outcomes={"state2": TWO}),
        Stage(response={"choice2": TWO}, outcomes={"reward": Number()}),
    ),
    whole_trials=True,  # the authors pass over a trial that timed out at either stage
)
DAW_HYBRID = Model(
    name="kool_daw.hybrid",
    task="kool_daw",
    parameters=PARAMETERS,
    state=HISTORY | {"q1": State("choice1"), "q2": State("state2", "choice2"), "matches": Memory()},
    value=(daw_first, daw_second),
    learn=daw_learn,
)


def novel_value(p, state, trial, choice):
    # One visit to a first state shows where both of its ships go.
    sure = 0.5 + 0.5 * state.visited[trial.state1]
    planned = sure * state.q2[choice] + (1.0 - sure) * state.q2[1 - choice]
    cached, ship = state.q1[trial.state1, choice], 2 * trial.state1 + choice
    return first_value(p, state, planned, cached, ship, int(choice != trial.left))


def novel_learn(p, state, trial):
    back_up(p, state.q1[trial.state1], trial.choice, state.q2, trial.state2, trial.points)
    state.visited[trial.state1] = 1
    state.last_option = 2 * trial.state1 + trial.choice
    state.last_side = int(trial.choice != trial.left)


NOVEL_TASK = Task(
    name="kool_novel",
    inputs={"state1": TWO, "left": TWO},
    stages=(Stage(response={"choice": TWO}, outcomes={"state2": TWO, "points": Number()}),),
)
NOVEL_HYBRID = Model(
    name="kool_novel.hybrid",
    task="kool_novel",
    parameters=PARAMETERS,
    state=HISTORY
    | {"q1": State("state1", "choice"), "q2": State("state2"), "visited": Memory("state1")},
    value=novel_value,
    learn=novel_learn,
)
