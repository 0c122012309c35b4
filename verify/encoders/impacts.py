"""Inequalities on the impacts of c-inference, in linear real arithmetic.

They are homogeneous but for the margin of the strict ones, so a real solution scales to whole numbers.
"""

from collections.abc import Collection, Iterable

from verify.encoders import smtlib
from verify.encoders.smtlib import Script


class ImpactScript:
    def __init__(self, comment: str = "") -> None:
        self.script = Script(comment, "QF_LRA")
        self.symbols: dict[int, str] = {}
        """By conditional. Those that no inequality mentions have none."""

    def compare(
        self, cores: Collection[Collection[int]], rivals: Iterable[Collection[int]], strict: bool
    ) -> None:
        """Some set of conditionals that meets every core costs no more than any rival set, or strictly less."""
        paid = {index: self._amount("paid") for index in sorted({index for core in cores for index in core})}
        for core in cores:
            self.script.require(
                smtlib.any_of([f"(>= {paid[index]} {self._impact(index)})" for index in core])
            )
        cost = smtlib.total([*paid.values(), "1.0" if strict else "0.0"])
        for rival in rivals:
            self.script.require(f"(<= {cost} {smtlib.total(map(self._impact, rival))})")

    def _impact(self, index: int) -> str:
        if index not in self.symbols:
            self.symbols[index] = self._amount("impact")
        return self.symbols[index]

    def _amount(self, prefix: str) -> str:
        symbol = self.script.declare(prefix)
        self.script.require(f"(>= {symbol} 0.0)")
        return symbol
