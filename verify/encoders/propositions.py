"""Propositions as SMT-LIB. A threshold becomes an exactly equivalent comparison of integers."""

from collections.abc import Callable, Iterable

from verify import deadline
from verify.beliefs.proposition import Kind, Proposition
from verify.beliefs.threshold import whole_numbers
from verify.encoders import smtlib
from verify.encoders.smtlib import Script
from verify.graph import fold


def script(assertions: Iterable[Proposition], comment: str) -> str:
    """A self-contained file, satisfiable exactly if some world satisfies all the assertions."""
    question = Script(comment, "QF_LIA")

    def exactly(node: Proposition, args: list[str]) -> str:
        weights, bound = whole_numbers(node.payload)
        summands = " ".join(f"(ite {arg} {weight} 0)" for arg, weight in zip(args, weights))
        return question.define(f"(>= (+ 0 0 {summands}) {max(bound, 0)})", "t", "Bool")

    require(question, list(assertions), exactly)
    return str(question)


def require(
    question: Script, assertions: list[Proposition], threshold: Callable[[Proposition, list[str]], str]
) -> dict[Proposition, str]:
    """Assert the propositions, with `threshold` to write the thresholds. Returns what each part is called."""

    def name(node: Proposition, args: list[str]) -> str:
        deadline.check()
        if node.op is Kind.ATOM:
            question.comment(f"the atom {node.payload!r}")
            return question.declare("a", "Bool")
        if node.op is Kind.NOT:
            return f"(not {args[0]})"
        if node.op is Kind.THRESHOLD:
            return threshold(node, args)
        connective = smtlib.all_of if node.op is Kind.AND else smtlib.any_of
        return question.define(connective(args), "p", "Bool")

    names = fold(assertions, name)
    for assertion in assertions:
        question.require(names[assertion])
    return names
