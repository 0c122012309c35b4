"""Models to real arithmetic, clauses and the normal form. `__init__.pyi` lists the public encoders."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
