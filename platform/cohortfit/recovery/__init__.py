"""What a design can find out: simulate from a known truth, fit, and count."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
