"""What a model's names mean in a formula that is stated about the model."""

from collections.abc import Iterable
from typing import NamedTuple

from verify.core.graph import postorder
from verify.errors import InputError, unknown_name
from verify.exact import UNIT, Interval
from verify.fuzzy.connectives import Connective
from verify.fuzzy.formula import Formula, atom
from verify.fuzzy.model import SymbolicModel
from verify.fuzzy.notation import name_text, names_in

_ORDERS = (Connective.IMPLIES, Connective.PRODUCT_IMPLIES, Connective.GODEL_IMPLIES, Connective.IFF)
_CRISP_JOINS = (Connective.MIN, Connective.MAX, Connective.STRONG_AND, Connective.PRODUCT, Connective.DELTA)
"""Whether one of these gives 1 depends only on which of its arguments do."""


class Rescaling(NamedTuple):
    """How a truth value comes from the number that its name is for."""

    scale: Interval = UNIT
    head: str | None = None

    def __str__(self) -> str:
        number = f"the score before the {self.head}" if self.head else "the number"
        return number if self.scale == UNIT else f"the place of {number} on the scale {self.scale}"


class Vocabulary:
    """An input or output is *rescaled* if its truth value in the file is not the number itself."""

    def __init__(self, model: SymbolicModel[Formula]) -> None:
        inputs = {each.name: atom(each.name) for each in model.inputs}
        outputs = {each.name: each.body for each in model.outputs}
        self._meanings = {**model.definitions, **outputs, **inputs}
        self._ambiguous = inputs.keys() & outputs.keys()
        rescalings = {each.name: Rescaling(each.scale) for each in model.inputs}
        rescalings |= {each.name: Rescaling(each.scale, model.head) for each in model.outputs}
        self._rescalings = {name: each for name, each in rescalings.items() if each != Rescaling()}

    def __contains__(self, name: object) -> bool:
        return name in self._meanings

    def known(self, name: str) -> Formula:
        """The name as an atom, if it means one thing."""
        if name not in self._meanings:
            raise unknown_name("name", name, self._meanings)
        if name in self._ambiguous:
            raise InputError(f"the name {name[:80]!r} is ambiguous: the model has it as input and as output")
        return atom(name)

    def meaning(self, name: str) -> Formula:
        return self._meanings[self.known(name).payload]

    def rescalings(self, formulas: Iterable[Formula]) -> dict[str, Rescaling]:
        return {name: self._rescalings[name] for name in names_in(formulas) if name in self._rescalings}

    def refuse_rescaled(self, formula: Formula, *, graded: bool) -> None:
        """Refuse a formula that says something else of the truth values than of the numbers.

        Unless it is `graded`, all that counts is whether it is 1. Then it may put two names with one
        rescaling in order, since scales and heads keep order.
        """
        parts = [formula] if graded else postorder([formula], _joined)
        doubtful = (part for part in parts if graded or not (_joined(part) or self._keeps_order(part)))
        for name, rescaling in self.rescalings(doubtful).items():
            raise InputError(
                f"in the file, {name_text(name)[:80]} is {rescaling}, and not its own value; "
                "add --rescaled if you mean that, or use `check --rule` for a claim in the model's own units"
            )

    def _keeps_order(self, part: Formula) -> bool:
        if part.op not in _ORDERS or any(side.op is not Connective.ATOM for side in part.args):
            return False
        left, right = (self._rescalings.get(side.payload) for side in part.args)
        return left == right


def _joined(formula: Formula) -> tuple[Formula, ...]:
    return formula.args if formula.op in _CRISP_JOINS else ()
