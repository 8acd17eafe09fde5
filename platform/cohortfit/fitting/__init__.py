"""From a cohort and a model to a fit, and the one view through which a fit is read."""
