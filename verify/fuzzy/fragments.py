"""The logics and their fragments, and the degree and size of formulas and terms.

Membership is syntactic. A connective that is definable from a logic's primitives counts as part of it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

from verify.errors import InputError, unknown_name
from verify.exact import HALF
from verify.fuzzy.expression import Expression
from verify.fuzzy.formula import Connective
from verify.fuzzy.model import SymbolicModel
from verify.fuzzy.term import Operation, Term
from verify.graph import building, postorder

HIGHEST_DEGREE = 10**9


class Feature(Enum):
    """What a logic may forbid. The values complete "it has ..."."""

    ATOM = "atoms"
    LUKASIEWICZ = "a Łukasiewicz connective"
    ONE_HALF = "the constant 1/2"
    RATIONAL = "a constant other than 0, 1/2 and 1"
    PRODUCT = "the product *"
    PRODUCT_OF_ATOM = "an atom under the product *"
    DIVISION = "the product implication =>"
    DIVISION_OF_ATOM = "an atom under the product implication =>"

    __hash__ = object.__hash__


_F = Feature
LOGICS: dict[str, tuple[Feature, ...]] = {
    "lukasiewicz": (_F.ONE_HALF, _F.RATIONAL, _F.PRODUCT, _F.DIVISION),
    "rpl": (_F.PRODUCT, _F.DIVISION),
    "rpl-product": (_F.DIVISION,),
    "lpi-constants": (_F.RATIONAL, _F.PRODUCT_OF_ATOM, _F.DIVISION_OF_ATOM),
    "lpi": (_F.RATIONAL, _F.DIVISION_OF_ATOM),
    "lpi-full": (_F.RATIONAL,),
    "product": (_F.ONE_HALF, _F.RATIONAL, _F.LUKASIEWICZ),
}
"""What each name on a `logic` line forbids."""

PRODUCT_LOGIC = {
    Connective.ATOM,
    Connective.CONSTANT,
    Connective.MIN,
    Connective.MAX,
    Connective.PRODUCT,
    Connective.PRODUCT_IMPLIES,
}


@dataclass(frozen=True)
class Description:
    fragment: str
    """The least one, such as "RPL(⊙)≤1", or for terms "proto-neuron" or "ReLU-polynomial"."""
    degree: int | None
    """None if an atom lies under →P, where no degree is defined."""
    size: int
    """The number of distinct subformulas or subterms."""
    logics: tuple[str, ...] = ()
    """Every name that a `logic` line could give."""


def describe(subject: SymbolicModel[Any] | Expression[Any]) -> Description:
    if isinstance(subject, SymbolicModel):
        roots, declared = [output.body for output in subject.outputs], subject.logic
    else:
        roots, declared = [subject], None
    degrees, features = _survey(roots)
    degree = max((degrees[root] for root in roots), default=0)
    if any(isinstance(root, Term) for root in roots):
        return Description("proto-neuron" if degree <= 1 else "ReLU-polynomial", degree, len(degrees))
    logics = tuple(name for name, forbidden in LOGICS.items() if features.isdisjoint(forbidden))
    fragment = _least_fragment(features, logics, degree, prefer_lpi=declared == "lpi")
    return Description(fragment, None if _F.DIVISION_OF_ATOM in features else degree, len(degrees), logics)


def is_proto_neuron(term: Term) -> bool:
    return _survey([term])[0][term] <= 1


def check_logic(roots: Sequence[Expression[Any]], logic: str) -> None:
    if logic not in LOGICS:
        raise unknown_name("logic", logic, LOGICS)
    features = _survey(roots)[1]
    if faults := [feature.value for feature in LOGICS[logic] if feature in features]:
        fitting = [name for name, forbidden in LOGICS.items() if features.isdisjoint(forbidden)]
        hint = f"the logic {fitting[0]} would fit" if fitting else "no named logic fits, so leave it out"
        raise InputError(f"not in the logic {logic}, since there is {faults[0]}; {hint}")


@building()
def _survey(roots: Sequence[Expression[Any]]) -> tuple[dict[Expression[Any], int], set[Feature]]:
    """Each node's degree, which is 0 exactly if no name lies below it, and the features in use."""
    degrees: dict[Expression[Any], int] = {}
    kinds: set[tuple[Any, bool]] = set()
    constants: set[Feature] = set()
    for node in postorder(roots):
        if not node.args:
            degree = int(isinstance(node.payload, str))
            if not degree and len(constants) < 2 and 0 < node.payload < 1:
                constants.add(_F.ONE_HALF if node.payload == HALF else _F.RATIONAL)
        elif node.op is Connective.PRODUCT or node.op is Operation.PRODUCT:
            degree = degrees[node.args[0]] + degrees[node.args[1]]
            if degree > HIGHEST_DEGREE:
                raise InputError(f"the degree is beyond the limit of {HIGHEST_DEGREE:,}")
        else:
            degree = max(map(degrees.__getitem__, node.args))
        degrees[node] = degree
        kinds.add((node.op, degree > 0))
    operators = {op for op, _ in kinds}
    present = {
        _F.ATOM: Connective.ATOM in operators,
        _F.LUKASIEWICZ: not operators <= PRODUCT_LOGIC,
        _F.PRODUCT: Connective.PRODUCT in operators,
        _F.PRODUCT_OF_ATOM: (Connective.PRODUCT, True) in kinds,
        _F.DIVISION: Connective.PRODUCT_IMPLIES in operators,
        _F.DIVISION_OF_ATOM: (Connective.PRODUCT_IMPLIES, True) in kinds,
    }
    return degrees, constants | {feature for feature, found in present.items() if found}


def _least_fragment(features: set[Feature], logics: Sequence[str], degree: int, prefer_lpi: bool) -> str:
    """RPL(⊙)≤n and LΠ½(→P⁻)≤n are incomparable, so where both fit, the file's own `logic` line chooses."""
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
