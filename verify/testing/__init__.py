"""Assertions, random families and Hypothesis strategies for guarding models with pytest.

pytest imports this package at every start, so each name in `__init__.pyi` is imported on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
