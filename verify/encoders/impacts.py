"""Inequalities on the impacts of c-inference, in linear real arithmetic.

They are homogeneous but for the margin of the strict ones, so a real solution scales to whole numbers.
"""

from collections.abc import Collection

from verify.encoders import smtlib
from verify.encoders.smtlib import Script

Sets = Collection[Collection[int]]
"""Of conditionals, by position."""


class ImpactScript:
    def __init__(self, comment: str = "") -> None:
        self.script = Script(comment, "QF_LRA")
        self.symbols: dict[int, str] = {}
        """By conditional. Those that no inequality mentions have none."""

    def compare(self, cores: Sets, rivals: Sets, strict: bool) -> None:
        """Some set of conditionals that meets every core costs no more than any rival, or strictly less."""
        paid = {index: self._amount("paid") for index in sorted({index for core in cores for index in core})}
        for core in cores:
            self.script.require(smtlib.any_of(f"(>= {paid[index]} {self._impact(index)})" for index in core))
        self._undercut(smtlib.total(paid.values()), rivals, strict)

    def choose(self, options: Sets, rivals: Sets, strict: bool) -> None:
        """One of the options costs no more than any rival, or strictly less."""
        paid = self._amount("paid")
        self.script.require(smtlib.any_of(f"(>= {paid} {self._cost(option)})" for option in options))
        self._undercut(paid, rivals, strict)

    def _undercut(self, paid: str, rivals: Sets, strict: bool) -> None:
        for rival in rivals:
            self.script.require(f"(<= (+ {paid} {int(strict)}.0) {self._cost(rival)})")

    def _cost(self, conditionals: Collection[int]) -> str:
        return smtlib.total(map(self._impact, conditionals))

    def _impact(self, index: int) -> str:
        if index not in self.symbols:
            self.symbols[index] = self._amount("impact")
        return self.symbols[index]

    def _amount(self, prefix: str) -> str:
        symbol = self.script.declare(prefix)
        self.script.require(f"(>= {symbol} 0.0)")
        return symbol
