"""All 64 subsets for gonogo.full on the Albrecht cohort, against one fit. The limit is 10 fits."""

from common import real_cohort, side_by_side

import cohortfit as cf

cohort = real_cohort("gonogo_albrecht2016")
fit = cf.fit(cohort, "gonogo.full")
seconds = side_by_side(
    3,
    fit=lambda: cf.fit(cohort, "gonogo.full"),
    from_fit=lambda: cf.differing_parameters(fit),
    from_cohort=lambda: cf.differing_parameters(cohort, "gonogo.full"),
    with_variances=lambda: cf.differing_parameters(fit, variances=True),
)
for name, time in seconds.items():
    print(f"{name:15} {time:6.2f} s {time / seconds['fit']:6.2f} fits")
