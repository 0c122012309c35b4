"""Inequalities on the impacts of c-inference, in linear real arithmetic.

Each belongs to an owner, a conditional or None for the query, and says that a left side ranks below a right
one, or for the query no higher. A real solution scales to whole numbers.

The cheapest world of a left side is in the right side of each conditional that it falsifies, so it ranks
above that conditional's left side. Only the inequalities of such conditionals are imposed. Leaving the others
out can only admit more solutions, and it keeps the solver among the conditionals that bear on the query.
"""

from collections import defaultdict
from collections.abc import Collection

from verify.core import smtlib
from verify.core.smtlib import Script

Z3_OPTIONS = {"auto_config": False}  # its settings for real arithmetic are ten times slower on these scripts

Sets = Collection[Collection[int]]
"""Of conditionals, by position."""


class ImpactScript:
    def __init__(self, comment: str = "") -> None:
        self.script = Script(comment, "QF_LRA")
        self.impacts: dict[int, str] = defaultdict(lambda: self._amount("impact"))
        self.ranks: dict[int | None, str] = defaultdict(lambda: self._amount("rank"))
        """Of each owner's left side."""
        self.needed: dict[int, str] = defaultdict(lambda: self.script.declare("needed", "Bool"))

    def compare(self, owner: int | None, cores: Sets, rivals: Sets) -> None:
        """Some set of conditionals that meets every core undercuts all the rivals."""
        paid = {index: self._amount("paid") for index in sorted({index for core in cores for index in core})}
        met = [smtlib.any_of(self._pays(owner, paid[index], [index]) for index in core) for core in cores]
        self._impose(owner, [*met, f"(>= {self.ranks[owner]} {smtlib.total(paid.values())})"], rivals)

    def choose(self, owner: int | None, options: Sets, rivals: Sets) -> None:
        """One of the options undercuts all the rivals."""
        chosen = smtlib.any_of(self._pays(owner, self.ranks[owner], option) for option in options)
        self._impose(owner, [chosen], rivals)

    def needing_at_most(self, conditionals: int) -> str:
        """The script with a cardinality constraint. That is Z3's own, and belongs to no standard logic."""
        limit = f"((_ at-most {conditionals}) false {' '.join(self.needed.values())})"
        return self.script.asking(limit, logic="ALL")

    def _impose(self, owner: int | None, conditions: list[str], rivals: Sets) -> None:
        guard, margin = ("true", "0.0") if owner is None else (self.needed[owner], "1.0")
        undercutting = [f"(<= (+ {self.ranks[owner]} {margin}) {self._cost(rival)})" for rival in rivals]
        for condition in conditions + undercutting:
            self.script.require(f"(=> {guard} {condition})")

    def _pays(self, owner: int | None, amount: str, falsified: Collection[int]) -> str:
        needed = [self.needed[index] for index in falsified]
        above = [f"(>= {self.ranks[owner]} (+ {self.ranks[index]} 1.0))" for index in falsified]
        return smtlib.all_of([*needed, *above, f"(>= {amount} {self._cost(falsified)})"])

    def _cost(self, conditionals: Collection[int]) -> str:
        return smtlib.total(self.impacts[index] for index in conditionals)

    def _amount(self, prefix: str) -> str:
        symbol = self.script.declare(prefix)
        self.script.require(f"(>= {symbol} 0.0)")
        return symbol
