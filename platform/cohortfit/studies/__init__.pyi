from .across import compare_studies as compare_studies
from .across import line_up as line_up
from .index import index_stores as index_stores
from .meta import meta_analysis as meta_analysis
from .norms import place_subject as place_subject
from .norms import score_cohort as score_cohort
from .running import run_study as run_study
