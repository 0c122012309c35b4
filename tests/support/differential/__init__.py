"""Small random instances, each decided by the product and by an independent referee.

A module's `CASES` maps a name to a function of a seed, which raises AssertionError on a disagreement.
"""

from importlib import import_module
from pkgutil import iter_modules


def all_cases():
    modules = [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]
    return {name: case for module in modules for name, case in module.CASES.items()}
