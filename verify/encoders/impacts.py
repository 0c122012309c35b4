"""Inequalities on the impacts of c-inference, in linear real arithmetic.

They are homogeneous but for the margin of the strict ones, so a real solution scales to whole numbers. A
conditional's inequality is imposed only once some left side pays for that conditional. Leaving the others out
can only admit more solutions, and it keeps the solver among the conditionals that bear on the query.
"""

from collections.abc import Collection

from verify.encoders import smtlib
from verify.encoders.smtlib import Script

Z3_OPTIONS = {"auto_config": False}  # its settings for real arithmetic are ten times slower on these scripts

Sets = Collection[Collection[int]]
"""Of conditionals, by position."""


class ImpactScript:
    """An inequality's `owner` is a conditional, and then it is strict, or None for the query."""

    def __init__(self, comment: str = "") -> None:
        self.script = Script(comment, "QF_LRA")
        self.impacts: dict[int, str] = {}
        self.needed: dict[int, str] = {}

    def compare(self, owner: int | None, cores: Sets, rivals: Sets) -> None:
        """Some set of conditionals that meets every core undercuts all the rivals."""
        paid = {index: self._amount("paid") for index in sorted({index for core in cores for index in core})}
        met = [smtlib.any_of(self._covers(paid[index], [index]) for index in core) for core in cores]
        self._impose(owner, met, smtlib.total(paid.values()), rivals)

    def choose(self, owner: int | None, options: Sets, rivals: Sets) -> None:
        """One of the options undercuts all the rivals."""
        paid = self._amount("paid")
        self._impose(owner, [smtlib.any_of(self._covers(paid, option) for option in options)], paid, rivals)

    def _impose(self, owner: int | None, conditions: list[str], paid: str, rivals: Sets) -> None:
        guard, margin = ("true", "0.0") if owner is None else (self._need(owner), "1.0")
        for condition in (
            *conditions,
            *(f"(<= (+ {paid} {margin}) {self._cost(rival)})" for rival in rivals),
        ):
            self.script.require(f"(=> {guard} {condition})")

    def _covers(self, paid: str, conditionals: Collection[int]) -> str:
        return smtlib.all_of([*map(self._need, conditionals), f"(>= {paid} {self._cost(conditionals)})"])

    def _cost(self, conditionals: Collection[int]) -> str:
        for index in conditionals:
            if index not in self.impacts:
                self.impacts[index] = self._amount("impact")
        return smtlib.total(self.impacts[index] for index in conditionals)

    def _need(self, index: int) -> str:
        if index not in self.needed:
            self.needed[index] = self.script.declare("needed", "Bool")
        return self.needed[index]

    def _amount(self, prefix: str) -> str:
        symbol = self.script.declare(prefix)
        self.script.require(f"(>= {symbol} 0.0)")
        return symbol
