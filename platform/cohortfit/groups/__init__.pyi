from .classes import find_classes as find_classes
from .classification import classify as classify
from .joint import fit_jointly as fit_jointly
from .retest import reliability as reliability
from .sessions import compare_sessions as compare_sessions
from .subsets import differing_parameters as differing_parameters
