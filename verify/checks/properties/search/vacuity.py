"""Is a claim about no input at all?"""

from dataclasses import dataclass, replace

from verify.checks.properties.problem.encoding import encode_condition
from verify.checks.properties.problem.question import Question
from verify.checks.properties.problem.rewriting import TRUE, propagate, substitute, within
from verify.checks.properties.problem.statements import Property, Rule, Statement
from verify.checks.properties.search.answer import answer
from verify.core import deadline
from verify.core.smtlib import Script
from verify.core.verdict import Verdict
from verify.encoders.domains import encode_kinds
from verify.errors import Undecided
from verify.exact import Box
from verify.networks.condition import AllOf, Condition, comparisons, holds

_SECONDS = 10.0
"""For a premise on the network's own values, which can be far harder to meet than the claim was to prove."""


@dataclass(frozen=True, eq=False)
class _Unreachable(Statement):
    form = "unreachable"

    asked: Question

    def _ask(self) -> Question:
        return self.asked


def admits_no_input(condition: Condition, width: int, likely: Box | None, domain: Box | None = None) -> bool:
    """Exactly: whether the condition fails everywhere, whatever is true of the outputs.

    The centre of the `likely` box is tried before Z3 is started.
    """
    on_inputs = substitute(condition, lambda part: TRUE if part.scores else part)
    if propagate([on_inputs]) is None:
        return True
    centre = likely.nearest((low + high) / 2 for low, high in likely) if likely else ()
    if len(centre) == width and holds(on_inputs, centre, ()):
        return False
    from verify.solvers.smt import solve

    script = Script()
    inputs = [script.declare("x") for _ in range(width)]
    kinds = encode_kinds(script, domain or Box(), inputs)
    return solve(script.asking(*kinds, encode_condition(script, on_inputs, inputs, ()))) is None


def is_never_met(premise: Question) -> bool:
    """Whether none of its cases ever holds. Raises `Undecided`."""
    possible = []
    for case in premise.cases:
        if not admits_no_input(AllOf((*within(case.box), case.condition)), len(case.box), case.box, case.box):
            if not any(part.scores for part in comparisons(case.condition)):
                return False
            possible.append(case)
    with deadline.limit(_SECONDS):
        return answer(_Unreachable(premise.networks, replace(premise, cases=tuple(possible)))).proved


def decide_statement(statement: Property | Rule, engine: str) -> Verdict:
    verdict = answer(statement, engine=engine)
    if not verdict.proved:
        return verdict
    try:
        vacuous = says_nothing(statement)
    except Undecided:
        doubt = "perhaps vacuous: the search neither found nor ruled out an input that meets the premise"
        return replace(verdict, vacuous=None, notes=(*verdict.notes, doubt))
    trivial = () if vacuous or statement.question.cases else ("the claim would hold of any network",)
    return replace(verdict, vacuous=vacuous, notes=(*verdict.notes, *trivial))


def says_nothing(statement: Property | Rule) -> bool:
    if isinstance(statement, Rule):
        rule = statement.read
        return is_never_met(rule.question(rule.parsed.premise, statement.box))
    condition = AllOf((*within(statement.box or ()), statement.violation))
    likely = next((case.box for case in statement.shown.cases), None)
    return admits_no_input(condition, len(statement.input_names), likely, statement.domain)
