"""The columns that a scikit-learn pipeline takes. What each holds shows only in how it is used."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from verify.domains.domain import MISSING, Feature
from verify.errors import InputError

Imputation = tuple[Any, Any]
"""The value that marks a gap, and the one that fills it."""


def is_nan(value: Any) -> bool:
    return type(value).__name__ == "NAType" or bool(value != value)


def is_same(first: Any, second: Any) -> bool:
    return is_nan(first) and is_nan(second) if is_nan(first) or is_nan(second) else bool(first == second)


def imputed(value: Any, imputations: tuple[Imputation, ...]) -> Any:
    for marker, fill in imputations:
        value = fill if is_same(value, marker) else value
    return value


def category_text(value: Any) -> str:
    """As a table has it. A column of whole numbers turns into floats beside a gap."""
    if value is None or is_nan(value):
        return MISSING
    return str(int(value) if isinstance(value, float | np.floating) and value.is_integer() else value)


@dataclass
class TableColumn:
    """What the steps have shown of a column."""

    name: str
    known: list[Any] = field(default_factory=list)
    """The categories of its encoders."""
    imputations: list[Imputation] = field(default_factory=list)
    demands: list[Callable[[Any], bool]] = field(default_factory=list)
    """A value that fails one of these makes the pipeline raise an error."""
    ignores_unknown: bool = True
    """Whether it may hold any value at all, as a dropped column may."""

    def allows(self, value: Any) -> bool:
        return all(demand(value) for demand in self.demands)

    def categories(self) -> dict[str, Any]:
        """The values that it can hold, by their text."""
        found: dict[str, Any] = {}
        markers = [np.nan if is_nan(marker) else marker for marker, _ in self.imputations]
        for value in filter(self.allows, self.known + markers if self.known else ()):
            text = category_text(value)
            pair = (imputed(each, tuple(self.imputations)) for each in (found.get(text, value), value))
            if not is_same(*pair):
                raise InputError(f"the column {self.name!r} has two different categories called {text!r}")
            if text in found and any(is_nan(marker) for marker in markers):
                found[text] = value
            found.setdefault(text, value)
        return found

    def feature(self) -> Feature:
        if self.known:
            if not (categories := tuple(self.categories())):
                raise InputError(f"no value of the column {self.name!r} suits all the steps that use it")
            return Feature(self.name, categories=categories)
        if odd := [marker for marker, _ in self.imputations if not is_nan(marker)]:
            raise InputError(
                f"a SimpleImputer takes {odd[0]!r} in {self.name!r} for a gap, so the model jumps there; "
                "mark gaps with NaN instead"
            )
        return Feature(self.name, missing=bool(self.imputations) and self.allows(np.nan))
