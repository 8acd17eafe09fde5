"""The equations of these models, as the manual and the methods of a report show them."""

_VALUE = "For an offer at delay d, value = inverse_temperature × amount × D(d), with D(0) = 1:\n"
HYPERBOLIC = _VALUE + "D(d) = 1 / (1 + discount_rate × d)"
HYPERBOLOID = _VALUE + "D(d) = 1 / (1 + discount_rate × d)^time_sensitivity"
QUASI_HYPERBOLIC = _VALUE + "D(d) = future_weight × exp(−discount_rate × d)"
CONSTANT_SENSITIVITY = _VALUE + "D(d) = exp(−(discount_rate × d)^time_sensitivity)"
