"""Proofs and counterexamples for translations of neural networks into logic.

`__init__.pyi` lists what is exported. Each name is imported on first use, to keep start-up short.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
