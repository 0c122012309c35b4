"""The logics and their fragments, and the degree and size of formulas and terms.

Membership is syntactic. A connective that is definable from a logic's primitives counts as part of it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

from verify.core.graph import building, postorder
from verify.errors import InputError, unknown_name
from verify.exact import HALF, Rational
from verify.fuzzy.connectives import JUMPS, Connective
from verify.fuzzy.expression import Expression
from verify.fuzzy.model import SymbolicModel
from verify.fuzzy.term import Term
from verify.fuzzy.weights import PRODUCTS, unweighted

HIGHEST_DEGREE = 10**9


class Ingredient(Enum):
    """What a logic may forbid. The values complete "it has ..."."""

    ATOM = "atoms"
    LUKASIEWICZ = "a Łukasiewicz connective"
    ONE_HALF = "the constant 1/2"
    RATIONAL = "a constant other than 0, 1/2 and 1"
    PRODUCT = "the product *"
    PRODUCT_OF_ATOM = "an atom under the product *"
    DIVISION = "the product implication =>"
    DIVISION_OF_ATOM = "an atom under the product implication =>"
    JUMP = "Δ or Gödel's implication"

    __hash__ = object.__hash__


_F = Ingredient
LOGICS: dict[str, tuple[Ingredient, ...]] = {
    "lukasiewicz": (_F.ONE_HALF, _F.RATIONAL, _F.PRODUCT, _F.DIVISION, _F.JUMP),
    "rpl": (_F.PRODUCT, _F.DIVISION, _F.JUMP),
    "rpl-product": (_F.DIVISION, _F.JUMP),
    "lpi-constants": (_F.RATIONAL, _F.PRODUCT_OF_ATOM, _F.DIVISION_OF_ATOM, _F.JUMP),
    "lpi": (_F.RATIONAL, _F.DIVISION_OF_ATOM, _F.JUMP),
    "lpi-full": (_F.RATIONAL,),
    "product": (_F.ONE_HALF, _F.RATIONAL, _F.LUKASIEWICZ, _F.JUMP),
}
"""What each name on a `logic` line forbids."""

PRODUCT_LOGIC = {Connective.MIN, Connective.MAX, Connective.PRODUCT, Connective.PRODUCT_IMPLIES}


@dataclass(frozen=True)
class Description:
    fragment: str
    """The least one, such as "RPL(⊙)≤1", or for terms "proto-neuron" or "ReLU-polynomial"."""
    degree: int | None
    """None if an atom lies under →P, or there is a Δ or →G, where no degree is defined."""
    size: int
    """The number of distinct subformulas or subterms."""
    logics: tuple[str, ...] = ()
    """Every name that a `logic` line could give."""


def describe(subject: SymbolicModel[Any] | Expression[Any]) -> Description:
    """The least fragment that a formula, a term or a whole model lies in, with its degree and size."""
    if isinstance(subject, SymbolicModel):
        roots, declared = [output.body for output in subject.outputs], subject.logic
    else:
        roots, declared = [subject], None
    survey, size = _Survey(roots), sum(1 for _ in postorder(roots))
    if any(isinstance(root, Term) for root in roots):
        return Description("proto-neuron" if survey.degree <= 1 else "ReLU-polynomial", survey.degree, size)
    degree = None if survey.features & {_F.DIVISION_OF_ATOM, _F.JUMP} else survey.degree
    fragment = _least_fragment(survey.features - {_F.JUMP}, survey.degree, prefer_lpi=declared == "lpi")
    if _F.JUMP in survey.features and not survey.features >= {
        _F.DIVISION_OF_ATOM,
        _F.LUKASIEWICZ,
    }:  # LΠ½ has Δ
        fragment = "Gödel logic" if survey.features <= {_F.ATOM, _F.JUMP} else f"{fragment}, with Δ"
    return Description(fragment, degree, size, survey.logics)


def check_logic(roots: Sequence[Expression[Any]], logic: str) -> None:
    if logic not in LOGICS:
        raise unknown_name("logic", logic, LOGICS)
    survey = _Survey(roots)
    if faults := [feature.value for feature in LOGICS[logic] if feature in survey.features]:
        hint = f"the logic {survey.logics[0]} would fit" if survey.logics else "no named logic fits"
        raise InputError(f"not in the logic {logic}, since there is {faults[0]}; {hint}")


class _Survey:
    """The degree of some formulas or terms, and the features that they use."""

    @building()
    def __init__(self, roots: Sequence[Expression[Any]]) -> None:
        self.features: set[Ingredient] = set()
        self._degrees: dict[Expression[Any], int] = {}
        for node in postorder(roots, unweighted):
            self._degrees[node] = self._visit(node)
        self.degree = max((self._degrees[root] for root in roots), default=0)
        self.logics = _logics_with(self.features)

    def _visit(self, node: Expression[Any]) -> int:
        """The node's degree, which is 0 exactly if no name lies below it."""
        if isinstance(node.payload, str):
            self.features.add(_F.ATOM)
            return 1
        if not node.args:
            self._note_constants([node.payload])
            return 0
        below = self._degrees_below(node)
        degree = sum(below) if node.op in PRODUCTS else max(below)
        if degree > HIGHEST_DEGREE:
            raise InputError(f"the degree is beyond the limit of {HIGHEST_DEGREE:,}")
        self._note_operator(node.op, degree)
        return degree

    def _degrees_below(self, node: Expression[Any]) -> list[int]:
        """The arguments that the walk has stepped over are weighted ones."""
        degrees = self._degrees
        below = [degrees[each] for each in node.args if each in degrees]
        if len(below) < len(node.args):
            weighted = [each.args for each in node.args if each not in degrees]
            factors = [degrees[factor] for _, factor in weighted]
            self._note_constants(weight.payload for weight, _ in weighted)
            self._note_operator(Connective.PRODUCT, max(factors))
            below += factors
        return below

    def _note_constants(self, values: Iterable[Rational]) -> None:
        for value in values:
            if _F.RATIONAL in self.features:
                return
            if 0 < value < 1:
                self.features.add(_F.ONE_HALF if value == HALF else _F.RATIONAL)

    def _note_operator(self, op: object, degree: int) -> None:
        if op is Connective.PRODUCT:
            self.features |= {_F.PRODUCT, _F.PRODUCT_OF_ATOM} if degree else {_F.PRODUCT}
        elif op is Connective.PRODUCT_IMPLIES:
            self.features |= {_F.DIVISION, _F.DIVISION_OF_ATOM} if degree else {_F.DIVISION}
        elif op in JUMPS:
            self.features |= {_F.JUMP, _F.LUKASIEWICZ} if op is Connective.DELTA else {_F.JUMP}
        elif op not in PRODUCT_LOGIC:
            self.features.add(_F.LUKASIEWICZ)


def _logics_with(features: set[Ingredient]) -> tuple[str, ...]:
    return tuple(name for name, forbidden in LOGICS.items() if features.isdisjoint(forbidden))


def _least_fragment(features: set[Ingredient], degree: int, prefer_lpi: bool) -> str:
    """RPL(⊙)≤n and LΠ½(→P⁻)≤n are incomparable, so where both fit, the file's own `logic` line chooses."""
    logics = _logics_with(features)
    if "rpl" in logics:
        return "Łukasiewicz" if "lukasiewicz" in logics else "RPL"
    if "rpl-product" in logics and "lpi-constants" not in logics and not (prefer_lpi and "lpi" in logics):
        return f"RPL(⊙)≤{degree}"
    if _F.DIVISION_OF_ATOM in features:
        name = "product logic" if "product" in logics else "LΠ½"
    elif _F.PRODUCT_OF_ATOM in features:
        name = f"LΠ½(→P⁻)≤{degree}"
    else:
        name = "LΠ½(⊙⁻,→P⁻)" if _F.ATOM in features else "LΠ½≤0"
    return f"{name} with rational constants" if _F.RATIONAL in features else name
