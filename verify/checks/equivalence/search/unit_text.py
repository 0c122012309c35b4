"""The units of a normal form in SMT-LIB, for lemmas and certificates."""

from collections.abc import Iterable
from functools import cache

from verify.checks.equivalence.proof.kinds import KindFacts
from verify.checks.equivalence.proof.obligations import input_symbol
from verify.core.smtlib import linear, within
from verify.encoders.normal_form.forms import CONSTANT, Form
from verify.encoders.normal_form.units import NormalForm, UnitKind
from verify.exact import ZERO

_TEMPLATES = {
    UnitKind.SUM: "{}",
    UnitKind.RELU: "(relu {})",
    UnitKind.TANH: "(squash {})",
    UnitKind.PRODUCT: "(* {} {})",
    UnitKind.RESIDUUM: "(residuum {} {})",
}


class UnitText:
    def __init__(self, graph: NormalForm, prefix: str) -> None:
        self._units, self._prefix = graph.units, prefix
        self._inputs, self.kinds = range(1, len(graph.box) + 1), KindFacts(graph.box)
        self.symbol, self.expression, self.range = map(cache, (self._symbol, self._expression, self._range))

    def text(self, form: Form) -> str:
        summands = ((factor, self.symbol(unit)) for unit, factor in form.items() if unit != CONSTANT)
        return linear(summands, form.get(CONSTANT, ZERO))

    def definition(self, unit: int) -> str:
        return f"(= {self.symbol(unit)} {self.expression(unit)})"

    def ranges(self, units: Iterable[int]) -> list[str]:
        return [self.range(unit) for unit in sorted(units) if unit != CONSTANT]

    def premises(self, window: list[int], form: Form) -> list[str]:
        """The window's units by their definitions, and what they and the form read by bounds and kinds."""
        read, inputs = self._read(window, form), self.inputs(window, form)
        bounded = read.difference(window).union(place + 1 for place in inputs)
        return [*map(self.definition, window), *self.ranges(bounded), *self.kinds.about(inputs)]

    def inputs(self, window: list[int], form: Form) -> set[int]:
        """The places of those that `premises` speaks of."""
        return self.kinds.peers(unit - 1 for unit in self._read(window, form) if unit in self._inputs)

    def _read(self, window: list[int], form: Form) -> set[int]:
        return set(form).union(*(self._units[unit].parents for unit in window))

    def _symbol(self, unit: int) -> str:
        return f"{self._prefix}{unit}" if self._units[unit].arguments else input_symbol(unit - 1)

    def _expression(self, unit: int) -> str:
        kind, arguments, *_ = self._units[unit]
        return _TEMPLATES[kind].format(*map(self.text, arguments))

    def _range(self, unit: int) -> str:
        return within(self.symbol(unit), self._units[unit].bounds)
