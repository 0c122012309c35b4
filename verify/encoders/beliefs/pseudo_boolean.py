"""Propositions through Z3, all at once. This is the reference for `solvers.worlds`, and replays its proofs.

Z3's pseudo-Boolean weights are machine integers. So each threshold is bracketed between two rounded
constraints, one that it implies and one that implies it, and every model is checked exactly.
"""

from collections.abc import Iterable

from verify.beliefs.evaluate import World, truth_table
from verify.beliefs.proposition import Kind, Proposition
from verify.beliefs.threshold import whole_numbers
from verify.core import smtlib
from verify.core.smtlib import Script
from verify.encoders.beliefs.propositions import define
from verify.solvers import smt

_TOTAL = 2**24
"""About the most that the rounded weights of one constraint add up to."""


def find_world(assertions: Iterable[Proposition]) -> World | None:
    """A world that satisfies all the assertions, or None if there is none."""
    listed, question = list(assertions), Script(logic="QF_FD")
    names = define(question, listed, _bracket)
    for assertion in listed:
        question.require(names[assertion])
    while (assignment := smt.solve(question)) is not None:
        world = frozenset(node.payload for node in names if node.op is Kind.ATOM and assignment[names[node]])
        values = truth_table(listed, [world])
        if all(values[assertion] for assertion in listed):
            return world
        for node, name in names.items():
            if node.op is Kind.THRESHOLD and bool(assignment[name]) != (value := bool(values[node])):
                # Being monotone, the threshold keeps its value while the arguments that have that value do.
                agreeing = smtlib.all_of(
                    _signed(names[arg], value) for arg in node.args if values[arg] == value
                )
                question.require(f"(=> {agreeing} {_signed(name, value)})")
    return None


def _bracket(question: Script, node: Proposition, args: list[str]) -> str:
    weights, bound = whole_numbers(node.payload)
    symbol, unit = question.declare("t", "Bool"), sum(weights) // _TOTAL + 1
    rounded_up = [-(-weight // unit) for weight in weights]
    for value, needed in ((True, bound), (False, sum(weights) - bound + 1)):
        if needed > sum(weights):
            question.require(_signed(symbol, not value))
        elif needed > 0:
            numbers = " ".join(map(str, [-(-needed // unit), *rounded_up]))
            literals = " ".join(_signed(arg, value) for arg in args)
            question.require(f"(=> {_signed(symbol, value)} ((_ pbge {numbers}) {literals}))")
    return symbol


def _signed(expression: str, value: bool) -> str:
    return expression if value else f"(not {expression})"
