"""The one question behind `prove`, `satisfy` and `degree`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

from verify.core import deadline
from verify.core.graph import building, postorder
from verify.core.problem import Problem
from verify.exact import ONE, UNIT, Interval, Rational
from verify.exact.algebraic import Real
from verify.fuzzy.connectives import JUMPS, Connective
from verify.fuzzy.evaluate import apply, values, values_in_order
from verify.fuzzy.formula import Formula
from verify.fuzzy.model import SymbolicModel

Valuation: TypeAlias = Mapping[str, Real]

_FEW_PREMISES = 16


@dataclass(frozen=True, eq=False)
class Entailment(Problem):
    """Does some valuation within the ranges give each premise the value 1, and the goal less than `bound`?

    Without a goal, only the premises count. Unless `strict`, the goal may also equal the bound.
    """

    premises: tuple[Formula, ...]
    goal: Formula | None = None
    bound: Rational = ONE
    strict: bool = True
    model: SymbolicModel[Formula] | None = None
    """Its inputs are the atoms, and give their ranges. Without one, every atom ranges over [0, 1]."""

    def below(self, bound: Rational) -> "Entailment":
        return replace(self, bound=bound, strict=True)

    def at_most(self, bound: Rational) -> "Entailment":
        return replace(self, bound=bound, strict=False)

    @property
    def roots(self) -> tuple[Formula, ...]:
        return self.premises if self.goal is None else (*self.premises, self.goal)

    @cached_property
    def nodes(self) -> dict[Formula, int]:
        """Every subformula, numbered so that each comes after its arguments."""
        with building():
            return {node: index for index, node in enumerate(postorder(self.roots))}

    @cached_property
    def constants(self) -> dict[Formula, Rational]:
        """The value of each subformula without atoms."""
        found: dict[Formula, Rational] = {}
        for node in self.nodes:
            if node.op is Connective.CONSTANT:
                found[node] = node.payload
            elif node.args and node.args[-1] in found and all(map(found.__contains__, node.args)):
                deadline.check()
                found[node] = apply(node.op, [found[argument] for argument in node.args])
        return found

    @cached_property
    def atoms(self) -> list[Formula]:
        return [node for node in self.nodes if node.op is Connective.ATOM]

    @cached_property
    def ranges(self) -> dict[str, Interval]:
        if self.model is None:
            return {atom.payload: UNIT for atom in self.atoms}
        return {each.name: each.truth_range for each in self.model.inputs}

    @cached_property
    def size(self) -> int:
        """The number of arguments, counting a shared subformula's only once."""
        return sum(len(node.args) for node in self.nodes)

    @cached_property
    def given_bounds(self) -> dict[Formula, Interval]:
        """What the question itself says of its atoms, premises and goal, with < weakened to ≤."""
        bounds = {atom: self.ranges[atom.payload] for atom in self.atoms}
        for premise in self.premises:
            bounds[premise] = Interval(ONE, bounds.get(premise, UNIT).high)
        if self.goal is not None:
            low, high = bounds.get(self.goal, UNIT)
            bounds[self.goal] = Interval(low, min(high, self.bound))
        return bounds

    @cached_property
    def connectives(self) -> set[Connective]:
        return {node.op for node in self.nodes if node.args}

    def is_nonlinear(self, node: Formula) -> bool:
        """Whether the node multiplies two unknowns or divides by one."""
        if node.op is Connective.PRODUCT:
            return node.args[0] not in self.constants and node.args[1] not in self.constants
        return node.op is Connective.PRODUCT_IMPLIES and node.args[0] not in self.constants

    @cached_property
    def nonlinear_connectives(self) -> set[Connective]:
        if self.connectives.isdisjoint({Connective.PRODUCT, Connective.PRODUCT_IMPLIES}):
            return set()
        return {node.op for node in self.nodes if self.is_nonlinear(node)}

    @cached_property
    def has_jumps(self) -> bool:
        return any(node.op in JUMPS and node not in self.constants for node in self.nodes)

    @property
    def is_like_a_network(self) -> bool:
        """Whether every subformula is continuous and piecewise linear."""
        return not self.nonlinear_connectives and not self.has_jumps

    @cached_property
    def conjuncts(self) -> tuple[Formula, ...]:
        """The premises, taken apart: ∧, ⊗, ⊙ and Δ give 1 exactly if all their arguments do."""
        conjunctions = (Connective.MIN, Connective.STRONG_AND, Connective.PRODUCT, Connective.DELTA)
        seen: dict[Formula, None] = {}
        stack = list(reversed(self.premises))
        while stack:
            node = stack.pop()
            if node.op in conjunctions and node not in seen:
                stack += reversed(node.args)
            seen[node] = None
        return tuple(node for node in seen if node.op not in conjunctions)

    def with_conjuncts(self, indices: Iterable[int]) -> "Entailment":
        """A weaker question: if it has no answer, nor has this one."""
        premises = tuple(self.conjuncts[index] for index in indices)
        return self if premises == self.premises else replace(self, premises=premises)

    def completed(self, valuation: Valuation) -> Valuation:
        """With a value for each atom that didn't matter."""
        return {name: valuation.get(name, side.low) for name, side in self.ranges.items()}

    def is_answered_by(self, valuation: Valuation) -> bool:
        if len(self.premises) > _FEW_PREMISES:  # most valuations fail one of the first
            found = values(first := self.premises[:_FEW_PREMISES], valuation)
            if any(found[premise] != ONE for premise in first):
                return False
        if not all(low <= valuation[name] <= high for name, (low, high) in self.ranges.items()):
            return False
        found = values_in_order(self.nodes, valuation)
        if any(found[premise] != ONE for premise in self.premises):
            return False
        return self.goal is None or (
            found[self.goal] < self.bound if self.strict else found[self.goal] <= self.bound
        )
