"""Propositions as SMT-LIB. A threshold becomes an exactly equivalent comparison of integers."""

from collections.abc import Callable, Iterable

from verify.beliefs.base import BeliefBase
from verify.beliefs.proposition import Kind, Proposition
from verify.beliefs.threshold import whole_numbers
from verify.core import deadline, smtlib
from verify.core.graph import fold, postorder
from verify.core.smtlib import Script
from verify.errors import InputError
from verify.exact import Rational

ThresholdWriter = Callable[[Script, Proposition, list[str]], str]

_LARGEST_ENCODING = 10_000_000


def script(assertions: Iterable[Proposition], comment: str) -> str:
    """A self-contained file, satisfiable exactly if some world satisfies all the assertions."""
    listed, question = list(assertions), Script(comment, "QF_LIA")
    names = define(question, listed, _integer_sum)
    return question.asking(*(names[assertion] for assertion in listed))


def consistency_script(base: BeliefBase) -> str:
    """Each conditional gets a layer, and a world that verifies it and falsifies only earlier layers."""
    falsified = [conditional.falsified for conditional in base.conditionals]
    if len(falsified) * sum(len(node.args) for node in postorder(falsified)) > _LARGEST_ENCODING:
        raise InputError(
            f"with a copy of the base per conditional, this would pass {_LARGEST_ENCODING:,} terms; "
            "`consistent --save` writes a certificate instead"
        )
    question = Script("sat: the belief base is consistent; unsat: it is not", "QF_LIA")
    layers = [question.declare("layer", "Int") for _ in falsified]
    for conditional, own in zip(base.conditionals, layers):
        verified = conditional.verified
        names = define(question, [verified, *falsified], _integer_sum)
        question.require(names[verified])
        for other, layer in zip(falsified, layers):
            question.require(f"(=> {names[other]} (< {layer} {own}))")
    return str(question)


def define(question: Script, roots: list[Proposition], threshold: ThresholdWriter) -> dict[Proposition, str]:
    """Declare a new world, and return the name of each part of the propositions in it."""

    def name(node: Proposition, args: list[str]) -> str:
        deadline.check()
        if node.op is Kind.ATOM:
            question.comment(f"the atom {node.payload}")
            return question.declare("a", "Bool")
        if node.op is Kind.NOT:
            return f"(not {args[0]})"
        if node.op is Kind.THRESHOLD:
            return threshold(question, node, args)
        connective = smtlib.all_of if node.op is Kind.AND else smtlib.any_of
        return question.define(connective(args), "p", "Bool")

    return fold(roots, name)


def _integer_sum(question: Script, node: Proposition, args: list[str]) -> str:
    weights, bound = whole_numbers(node.payload)
    # GMP prints numbers of any length, which Python refuses to.
    summands = [f"(ite {arg} {Rational(weight)} 0)" for arg, weight in zip(args, weights)]
    return question.define(
        f"(>= {smtlib.total(summands) if args else 0} {Rational(max(bound, 0))})", "t", "Bool"
    )
