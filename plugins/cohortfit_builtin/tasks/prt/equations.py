"""The equations of these models, as the manual and the methods of a report show them."""

_START = "Q starts at initial_bias for answer 1, and at 0 for answer 2."
_INSTRUCTED = "instruction_sensitivity × (1 if a is correct, else 0)"
FULL = f"""
For stimulus s, the other stimulus t, answer a and reward r:
felt = reward_sensitivity × r − punishment_sensitivity × (1 − r)
Q(s, a) ← Q(s, a) + learning_rate × (felt − Q(s, a))
learnt(a) = belief × Q(s, a) + (1 − belief) × Q(t, a)
value(a) = learnt(a) + {_INSTRUCTED}
{_START}
"""
ACTION = f"""
For answer a and reward r:
Q(a) ← Q(a) + learning_rate × (reward_sensitivity × r − Q(a))
value(a) = Q(a) + {_INSTRUCTED}
{_START}
"""
