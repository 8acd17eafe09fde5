"""Fit and compare trial-by-trial models of behaviour.

Names load on first use, so that a command imports only what it needs. `__init__.pyi` lists them.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
