"""The equations of these models, as the manual and the methods of a report show them."""

_OUTCOME = "For chosen deck c and x = (gain + loss) / 100, with every state starting at 0:\n"
_PROSPECT = _OUTCOME + (
    "u = x^curvature if x ≥ 0, else −loss_aversion × |x|^curvature\nθ = 3^consistency − 1"
)
PVL_DECAY = f"""
{_PROSPECT}
Q(d) ← retention × Q(d), for every deck d
Q(c) ← Q(c) + u
value(d) = θ × Q(d)
"""
VPP = f"""
{_PROSPECT}
Q(c) ← Q(c) + learning_rate × (u − Q(c))
P(d) ← retention × P(d), for every deck d
P(c) ← P(c) + (gain_impact if x ≥ 0, else loss_impact)
value(d) = θ × (value_weight × Q(d) + (1 − value_weight) × P(d))
"""
ORL = f"""
{_OUTCOME}own = gain_rate and other = loss_rate if x ≥ 0, else the reverse
Q(c) ← Q(c) + own × (x − Q(c))
F(c) ← F(c) + own × (sign(x) − F(c))
F(d) ← F(d) + other × (−sign(x) / 3 − F(d)), for every other deck d
P(c) ← 1, and then P(d) ← P(d) / 3^decay, for every deck d
value(d) = Q(d) + frequency_weight × F(d) + perseverance_weight × P(d)
"""
