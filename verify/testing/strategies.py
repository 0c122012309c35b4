"""Hypothesis strategies for networks, fuzzy formulas and belief bases."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise

from hypothesis import strategies as st

from verify.beliefs import proposition
from verify.beliefs.base import BeliefBase, Conditional
from verify.beliefs.proposition import Proposition
from verify.exact import Box
from verify.fuzzy.connectives import JUMPS, Connective
from verify.fuzzy.formula import Formula, atom, constant
from verify.networks.network import Layer, Network
from verify.networks.operators import LINEAR, SIGMOID, Operator, SCurve

_LEAVES_AND_NOT = (Connective.ATOM, Connective.CONSTANT, Connective.NOT, *JUMPS)
_PRODUCTS = (Connective.PRODUCT, Connective.PRODUCT_IMPLIES)


@st.composite
def networks(
    draw: st.DrawFn, activation: str = "relu", *, max_width: int = 4, max_depth: int = 2, max_weight: int = 8
) -> Network:
    """Up to `max_depth` hidden layers, on [0, 1]ⁿ. Outputs are linear, or logistic after smooth layers."""
    shape = draw(st.lists(st.integers(1, max_width), min_size=2, max_size=max_depth + 2))
    numbers = st.integers(-8 * max_weight, 8 * max_weight).map(lambda eighths: Fraction(eighths, 8))
    last = SIGMOID if issubclass(Operator.kind_named(activation), SCurve) else LINEAR
    layers = []
    for (fan_in, width), kind in zip(pairwise(shape), [*[activation] * (len(shape) - 2), last.name]):
        row = st.lists(numbers, min_size=fan_in, max_size=fan_in)
        weights = draw(st.lists(row, min_size=width, max_size=width))
        layers.append(Layer.of(weights, draw(st.lists(numbers, min_size=width, max_size=width)), kind))
    return Network(tuple(layers), ranges=Box.unit(shape[0]))


def formulas(
    atoms: Sequence[str] = ("p", "q", "r"),
    *,
    products: bool = False,
    jumps: bool = False,
    max_leaves: int = 8,
) -> st.SearchStrategy[Formula]:
    """Formulas of RPL, or with `products` of LΠ½. With `jumps`, they may have Δ and →G."""
    excluded = _LEAVES_AND_NOT if products else _LEAVES_AND_NOT + _PRODUCTS
    binary = st.sampled_from([connective for connective in Connective if connective not in excluded])
    leaves = st.sampled_from(atoms).map(atom) | st.fractions(0, 1, max_denominator=6).map(constant)

    def compound(parts: st.SearchStrategy[Formula]) -> st.SearchStrategy[Formula]:
        negations = st.builds(Formula, st.just(Connective.NOT), st.tuples(parts))
        usual = st.builds(Formula, binary, st.tuples(parts, parts)) | negations
        return (
            usual | parts.map(Formula.delta) | st.builds(Formula.godel_implies, parts, parts)
            if jumps
            else usual
        )

    return st.recursive(leaves, compound, max_leaves=max_leaves)


def conditionals(atoms: Sequence[str] = ("a", "b", "c", "d")) -> st.SearchStrategy[Conditional]:
    def compound(parts: st.SearchStrategy[Proposition]) -> st.SearchStrategy[Proposition]:
        pairs = st.tuples(parts, parts)
        return (
            parts.map(Proposition.__invert__) | pairs.map(proposition.all_of) | pairs.map(proposition.any_of)
        )

    propositions = st.recursive(st.sampled_from(atoms).map(proposition.atom), compound, max_leaves=4)
    return st.builds(Conditional, propositions, propositions)


def belief_bases(
    atoms: Sequence[str] = ("a", "b", "c", "d"), *, max_size: int = 6
) -> st.SearchStrategy[BeliefBase]:
    """Consistent, weakly consistent and inconsistent ones."""
    members = st.lists(conditionals(atoms), max_size=max_size, unique=True)
    return members.map(lambda drawn: BeliefBase(tuple(atoms), tuple(drawn)))
