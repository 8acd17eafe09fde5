"""The equations of these models, as the manual and the methods of a report show them."""

PROSPECT = """
u(x) = x^curvature if x ≥ 0, else −loss_aversion × |x|^curvature
value(gamble) = inverse_temperature × (u(gain) + u(loss)) / 2
value(refuse) = inverse_temperature × u(cert)
"""
