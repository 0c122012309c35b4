"""Product logic in linear arithmetic: a value is either zero, or 2^−cost for a cost that is not negative."""

import math
from collections import Counter
from collections.abc import Mapping
from functools import reduce
from typing import Any, NamedTuple

from verify.checks.prover.problem.entailment import Entailment
from verify.core import deadline
from verify.core.graph import building
from verify.core.smtlib import Script, any_of, linear, maximum, minimum
from verify.errors import Undecided
from verify.exact import HALF, ONE, UNIT, ZERO, Rational
from verify.fuzzy.connectives import JUMPS, Connective
from verify.fuzzy.formula import Formula
from verify.fuzzy.fragments import PRODUCT_LOGIC

_HIGHEST_COST = 2**18
_MOST_FACTORS = 32


class _Value(NamedTuple):
    is_zero: str
    cost: str
    """Means nothing if the value is zero."""


def has_logarithms(question: Entailment) -> bool:
    """Whether it is in product logic with Δ and →G, and asks for a goal that is below 1, or is 0."""
    return (
        question.connectives <= PRODUCT_LOGIC | JUMPS
        and set(question.constants.values()) <= {ZERO, ONE}
        and all(question.ranges[atom.payload] == UNIT for atom in question.atoms)
        and (question.bound, question.strict) in ((ONE, True), (ZERO, False))
    )


class LogarithmEncoding:
    """For a question that `has_logarithms`. The script is satisfiable exactly if it has an answer."""

    @building()
    def __init__(self, question: Entailment) -> None:
        self.script = Script("Product logic, with each value a flag for zero and a negative logarithm.")
        self._question = question
        self._values: dict[Formula, _Value] = {}
        self._powers: dict[Formula, Counter[_Value]] = {}
        for node in question.nodes:
            deadline.check()
            if node.op is Connective.PRODUCT:
                self._multiply(node)
            else:
                self._values[node] = self._defined(node)
        for premise in question.premises:
            self.script.require(self._is_one(premise))
        if (goal := question.goal) is not None:
            self.script.require(
                f"(not {self._is_one(goal)})" if question.strict else self._value(goal).is_zero
            )

    def valuation(self, solution: Mapping[str, Any]) -> dict[str, Rational]:
        """Every condition is homogeneous in the costs, so they can be scaled to whole numbers."""
        values = {atom.payload: self._values[atom] for atom in self._question.atoms}
        costs = {name: solution[cost] for name, (is_zero, cost) in values.items() if not solution[is_zero]}
        numerators, denominators = (
            (each.numerator for each in costs.values()),
            (each.denominator for each in costs.values()),
        )
        scale = Rational(math.lcm(*denominators), math.gcd(*numerators) or 1)
        if any(scale * cost > _HIGHEST_COST for cost in costs.values()):
            raise Undecided("the valuation that was found has too many digits to check")
        return {name: HALF ** int(scale * costs[name]) if name in costs else ZERO for name in values}

    def _is_one(self, node: Formula) -> str:
        is_zero, cost = self._value(node)
        return f"(and (not {is_zero}) (= {cost} 0.0))"

    def _multiply(self, node: Formula) -> None:
        """A product gets unknowns only once it is used, or long, so a high power is one coefficient."""
        a, b = (self._powers.get(each) or Counter([self._values[each]]) for each in node.args)
        self._powers[node] = a + b
        if len(self._powers[node]) > _MOST_FACTORS:
            self._powers[node] = Counter([self._value(node)])

    def _value(self, node: Formula) -> _Value:
        if node not in self._values:
            powers = self._powers[node]
            cost = linear((Rational(power), factor.cost) for factor, power in powers.items())
            self._values[node] = self._named(any_of(factor.is_zero for factor in powers), cost)
        return self._values[node]

    def _named(self, is_zero: str, cost: str) -> _Value:
        return _Value(self.script.define(is_zero, "z", "Bool"), self.script.define(cost, "c"))

    def _defined(self, node: Formula) -> _Value:
        if node.op is Connective.CONSTANT:
            return _Value("false" if node.payload else "true", "0.0")
        if node.op is Connective.ATOM:
            value = _Value(self.script.declare("z", "Bool"), self.script.declare("c"))
            self.script.require(f"(>= {value.cost} 0.0)")
            return value
        if node.op is Connective.DELTA:
            return self._named(f"(not {self._is_one(node.args[0])})", "0.0")
        return reduce(lambda a, b: self._joined(node.op, a, b), map(self._value, node.args))

    def _joined(self, op: Connective, a: _Value, b: _Value) -> _Value:
        if op is Connective.MIN:
            return self._named(f"(or {a.is_zero} {b.is_zero})", maximum(a.cost, b.cost))
        if op is Connective.MAX:
            cost = f"(ite {a.is_zero} {b.cost} (ite {b.is_zero} {a.cost} {minimum(a.cost, b.cost)}))"
            return self._named(f"(and {a.is_zero} {b.is_zero})", cost)
        otherwise = b.cost if op is Connective.GODEL_IMPLIES else f"(- {b.cost} {a.cost})"
        cost = f"(ite (or {a.is_zero} (<= {b.cost} {a.cost})) 0.0 {otherwise})"
        return self._named(f"(and (not {a.is_zero}) {b.is_zero})", cost)
