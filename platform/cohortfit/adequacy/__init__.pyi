from .generative import check_generative as check_generative
from .link import check_link as check_link
from .overfitting import check_overfitting as check_overfitting
from .trialwise import regressors as regressors
