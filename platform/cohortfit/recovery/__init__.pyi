from .models import recover_models as recover_models
from .parameters import recover_parameters as recover_parameters
from .sample_size import power as power
