"""The equations of these models, as the manual and the methods of a report show them."""

FULL = """
For chosen arm c and reward r, with Q starting at 0:
rate = positive_learning_rate if r > Q(c), else negative_learning_rate
Q(c) ← Q(c) + rate × (r − Q(c))
Q(a) ← (1 − decay) × Q(a), for every other arm a
value(a) = inverse_temperature × Q(a) + perseveration × (1 if a was chosen last, else 0)
"""
KALMAN = """
For chosen arm c and reward r, with Q starting at 0 and v at initial_variance:
gain = v(c) / (v(c) + 1)
Q(c) ← Q(c) + gain × (r − Q(c))
v(c) ← (1 − gain) × v(c)
v(a) ← v(a) + drift_variance, for every arm a
value(a) = inverse_temperature × Q(a) + exploration_bonus × √v(a)
"""
WSLS = """
A win is a reward above the mean of the earlier rewards and one imagined 0.
stay = win_stay after a win, else 1 − lose_shift
value(the last arm) = log(stay)
value(any other) = log((1 − stay) / the number of others on offer)
On the first trial, or when the last arm is not on offer, every value is 0.
"""
RANDOM = "value(a) = bias for arm 1, and 0 for the others"
