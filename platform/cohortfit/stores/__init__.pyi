from .archive import load as load
from .archive import save as save
from .exporting import export as export
from .verification import verify as verify
