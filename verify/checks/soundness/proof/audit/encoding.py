"""Questions about a neuron's premises, in linear real arithmetic. See encodings/premises.md.

A set of parent states is two unknowns per parent, each 0 or 1. They are reals, so that a correct threshold
premise is confirmed by one linear program, without any case split.
"""

from collections.abc import Iterable
from typing import NamedTuple

from verify.beliefs.proposition import Kind, Proposition
from verify.checks.soundness.proof.audit.targets import Parents, Target
from verify.core import deadline
from verify.core.graph import fold
from verify.core.smtlib import Script, all_of, any_of, linear, real
from verify.exact import UNIT, Interval, Rational, enclose_log


class Indicators(NamedTuple):
    """The symbols that are 1 if the set holds a parent as active, and as inactive."""

    active: str
    inactive: str


class _Truth(NamedTuple):
    """Conditions under which a set's literals alone make a proposition true, and false."""

    true: str
    false: str


StateSet = dict[str, Indicators]


class PremiseScript(Script):
    """Builds conditions on a neuron's parents. Each logarithm is an unknown within its enclosure."""

    def __init__(self, comment: str, bits: int) -> None:
        super().__init__(comment)
        self._bits = bits
        self._logarithms: dict[Rational, str] = {}

    def state_set(self, atoms: Iterable[str]) -> StateSet:
        states = {name: Indicators(self._bit("active"), self._bit("inactive")) for name in atoms}
        for active, inactive in states.values():
            self.require(f"(<= (+ {active} {inactive}) 1.0)")
        return states

    def superset(self, states: StateSet) -> StateSet:
        larger = self.state_set(states)
        for name, indicators in states.items():
            self.require(all_of(f"(<= {small} {large})" for small, large in zip(indicators, larger[name])))
        return larger

    def values(self, parents: Parents, states: StateSet) -> list[str]:
        """Unknown values of the parents, which agree with the states."""
        values = [self.declare("value") for _ in states]
        for value, (least, greatest) in zip(values, _ends(parents, states)):
            self.require(f"(<= {least} {value} {greatest})")
        return values

    def reached_at(self, target: Target, values: list[str]) -> str:
        return self._reached(target, [(value, value) for value in values])

    def reached_throughout(self, target: Target, states: StateSet) -> str:
        """The target is reached whatever values the states leave open."""
        return self._reached(target, _ends(target.parents, states))

    def meets(self, premise: Proposition, states: StateSet) -> str:
        """The set's literals alone make the premise true."""

        def indicator(node: Proposition, condition: str, wanted: bool) -> str:
            if node.op is Kind.NOT and node.args[0].op is Kind.ATOM:
                node, wanted = node.args[0], not wanted
            if node.op is Kind.ATOM:
                return states[node.payload].active if wanted else states[node.payload].inactive
            return f"(ite {condition} 1.0 0.0)"

        def combine(node: Proposition, args: list[_Truth]) -> _Truth:
            if node.op is Kind.ATOM:
                return _Truth(*(f"(>= {symbol} 1.0)" for symbol in states[node.payload]))
            true, false = [arg.true for arg in args], [arg.false for arg in args]
            if node.op is Kind.NOT:
                return _Truth(*false, *true)
            if node.op is Kind.AND:
                return _Truth(all_of(true), any_of(false))
            if node.op is Kind.OR:
                return _Truth(any_of(true), all_of(false))
            weights, bound, odds = node.payload
            gained = linear(zip(weights, (indicator(*pair, True) for pair in zip(node.args, true))), -bound)
            lost = linear(zip(weights, (indicator(*pair, False) for pair in zip(node.args, false))), bound)
            logarithm = self._logarithm(odds)
            return _Truth(f"(>= {gained} {logarithm})", f"(< (- {real(sum(weights))} {lost}) {logarithm})")

        return fold([premise], combine)[premise].true

    def _reached(self, target: Target, ends: list[tuple[str, str]]) -> str:
        """Each form takes a parent's lower end if its weight is positive, else the upper one."""
        deadline.check()
        forms = (
            linear(
                ((weight, low if weight > 0 else high) for weight, (low, high) in zip(weights, ends)), bias
            )
            for weights, bias in zip(target.weights, target.bias)
        )
        join = all_of if target.needs_all else any_of
        return join(f"(>= {form} {self._logarithm(target.odds)})" for form in forms)

    def _bit(self, prefix: str) -> str:
        symbol = self.bounded(UNIT, prefix)
        self.require(f"(or (<= {symbol} 0.0) (>= {symbol} 1.0))")
        return symbol

    def _logarithm(self, odds: Rational) -> str:
        if odds not in self._logarithms:
            self._logarithms[odds] = self.bounded(enclose_log(Interval(odds, odds), self._bits), "log")
        return self._logarithms[odds]


def _ends(parents: Parents, states: StateSet) -> list[tuple[str, str]]:
    """The least and the greatest value that the states leave to each parent."""
    (low, high), reach = parents.span, parents.reach
    return [(linear([(reach, on)], low), linear([(-reach, off)], high)) for on, off in states.values()]
