"""The equations of these models, as the manual and the methods of a report show them."""

_LEARNING = """
For cue s, action a and outcome r, with Q and V starting at 0:
felt = r × (reward_sensitivity if r > 0, else punishment_sensitivity)
Q(s, a) ← Q(s, a) + learning_rate × (felt − Q(s, a))
V(s) ← V(s) + learning_rate × (felt − V(s))
value(no-go) = Q(s, no-go)
"""
FULL = _LEARNING + "value(go) = Q(s, go) + go_bias + pavlovian × V(s)"
INITIAL_BIAS = FULL + "\nQ(s, go) starts at initial_go_bias instead."
APPROACH_AVOID = _LEARNING + (
    "value(go) = Q(s, go) + go_bias + V(s) × (approach_bias if V(s) > 0, else avoidance_bias)"
)
