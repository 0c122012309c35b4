"""A question stated directly, in the plain encoding."""

from typing import NamedTuple

from verify.checks.prover.problem.entailment import Entailment
from verify.core.smtlib import Script, all_of, below, real, within
from verify.encoders.formulas import definition, encode_bodies
from verify.exact import Rational
from verify.fuzzy.formula import Formula


class Plain(NamedTuple):
    script: Script
    atoms: dict[str, str]
    """The symbol of each atom."""
    goal: str | None


def plain_encoding(question: Entailment, comment: str = "") -> Plain:
    script = Script(comment)
    atoms = {}
    for name in (atom.payload for atom in question.atoms):
        atoms[name] = script.bounded(question.ranges[name])
        script.comment(f"{atoms[name]} is {name!r}")
    roots = encode_bodies(script, question.roots, atoms)
    for premise in roots[: len(question.premises)]:
        script.require(f"(= {premise} 1.0)")
    if question.goal is None:
        return Plain(script, atoms, None)
    script.require(below(roots[-1], question.bound, question.strict))
    return Plain(script, atoms, roots[-1])


def symbol(question: Entailment, node: Formula) -> str:
    """`n7` is the value of the question's node number 7."""
    return f"n{question.nodes[node]}"


def node_definition(question: Entailment, node: Formula) -> str:
    """What a node's symbol is, in terms of its arguments' symbols. An atom has only its range."""
    constants = question.constants
    if node in constants:
        return f"(= {symbol(question, node)} {real(constants[node])})"
    if not node.args:
        return within(symbol(question, node), question.ranges[node.payload])
    arguments = [real(constants[each]) if each in constants else symbol(question, each) for each in node.args]
    return definition(node.op, symbol(question, node), arguments)


def higher_bound(question: Entailment, bound: Rational) -> str:
    """Satisfiable exactly if the goal's infimum under the premises is above the bound."""
    script = Script(logic=_quantified(question))
    higher = script.declare()
    return script.asking(f"(> {higher} {real(bound)})", _is_lower_bound(question, higher))


def least_value(question: Entailment) -> Plain:
    """Satisfiable exactly if the goal's infimum is attained, and then by a valuation that attains it."""
    plain = plain_encoding(question)
    plain.script.logic = _quantified(question)
    plain.script.require(_is_lower_bound(question, str(plain.goal)))
    return plain


def _quantified(question: Entailment) -> str:
    return "NRA" if question.nonlinear_connectives else "LRA"


def _is_lower_bound(question: Entailment, bound: str) -> str:
    assert question.goal is not None
    variables = " ".join(f"({symbol(question, node)} Real)" for node in question.nodes)
    conditions = [node_definition(question, node) for node in question.nodes]
    conditions += [f"(= {symbol(question, premise)} 1.0)" for premise in question.premises]
    return f"(forall ({variables}) (=> {all_of(conditions)} (>= {symbol(question, question.goal)} {bound})))"
