"""The gap between System Z and the cautious classifier, as SMT-LIB. See encodings/soundness-gap.md."""

from collections.abc import Mapping, Sequence

from verify.beliefs.base import BeliefBase
from verify.beliefs.proposition import Kind, Proposition, atom
from verify.beliefs.threshold import whole_numbers
from verify.core import deadline, smtlib
from verify.core.smtlib import Script
from verify.exact import Rational

_MEANING = (
    "sat: on some pattern of input states, System Z decides an output that the cautious classifier doesn't.\n"
    "unsat: there is no such gap, so System Z is sound on this network."
)


def gap_script(base: BeliefBase, inputs: Sequence[str], outputs: Sequence[str]) -> str:
    """For an extracted base: each conditional concludes a literal, and comes after those for its parents."""
    question, bound = Script(_MEANING, "LIA"), []
    known: dict[Proposition, str] = {}
    in_world: dict[Proposition, str] = {}
    for index, name in enumerate(base.signature):
        bound.append(f"(w{index} Bool)")
        in_world |= {atom(name): f"w{index}", ~atom(name): f"(not w{index})"}
    for name in inputs:
        question.comment(f"{name} is active; {name} is inactive")
        known |= {literal: question.declare("x", "Bool") for literal in _literals(name)}
        question.require(f"(not {smtlib.all_of(known[literal] for literal in _literals(name))})")
    rules = [f"(=> {symbol} {in_world[literal]})" for literal, symbol in known.items()]
    for conditional in base.conditionals:
        known[conditional.consequent] = question.define(_term(conditional.premise, known), "cautious", "Bool")
        rules.append(f"(=> {_term(conditional.premise, in_world)} {in_world[conditional.consequent]})")
    gaps: dict[Proposition, str] = {}
    for name in outputs:
        question.comment(f"the gap is that {name} is active; that it is inactive")
        gaps |= {literal: question.declare("gap", "Bool") for literal in _literals(name)}
    question.require(smtlib.any_of(gaps.values()))
    question.require(smtlib.all_of(f"(not (and {gap} {_term(each, known)}))" for each, gap in gaps.items()))
    entailed = smtlib.all_of(f"(=> {gap} {in_world[literal]})" for literal, gap in gaps.items())
    return question.asking(f"(forall ({' '.join(bound)}) (=> {smtlib.all_of(rules)} {entailed}))")


def _literals(name: str) -> tuple[Proposition, Proposition]:
    return atom(name), ~atom(name)


def _term(premise: Proposition, literals: Mapping[Proposition, str]) -> str:
    """A premise is at most a conjunction or disjunction of thresholds on literals."""
    if premise.op in (Kind.ATOM, Kind.NOT):
        return literals.get(premise, "false")
    deadline.check()
    parts = [_term(part, literals) for part in premise.args]
    if premise.op is Kind.THRESHOLD:
        weights, bound = whole_numbers(premise.payload)
        summands = (f"(ite {part} {Rational(weight)} 0)" for part, weight in zip(parts, weights))
        return f"(>= {smtlib.total(summands)} {Rational(max(bound, 0))})"
    return smtlib.all_of(parts) if premise.op is Kind.AND else smtlib.any_of(parts)
