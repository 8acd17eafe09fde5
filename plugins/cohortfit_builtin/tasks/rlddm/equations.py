"""The equations of these models, as the manual and the methods of a report show them."""

_LEARNING = """
For each option o on offer and its payoff r, with Q starting at the mean of the first two payoffs:
Q(o) ← Q(o) + (learning_rate if r > Q(o), else negative_rate) × (r − Q(o))
lead = drift_scale × (Q(better) − Q(worse))
"""
DIFFUSION = "value(better) = drift, and value(worse) = 0"
LINEAR_TWO_RATES = _LEARNING + "value(better) = lead, and value(worse) = 0"
SATURATING_TWO_RATES = _LEARNING + (
    "value(better) = drift_limit × tanh(lead / drift_limit), and value(worse) = 0"
)
