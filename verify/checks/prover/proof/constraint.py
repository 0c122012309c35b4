"""A proof that a constraint's formula is nowhere below a bound.

Bounds can't show what holds with equality. So Z3 first settles subformulas from facts about the atoms.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from verify.checks.properties.proof.checker import check_tree
from verify.checks.properties.proof.tree import SplitTree
from verify.checks.prover.problem.constraint import Constraint
from verify.checks.prover.problem.entailment import Entailment, Valuation
from verify.checks.prover.proof.counterexample import ConstraintEvidence, ConstraintWitness
from verify.checks.prover.proof.direct import plain_encoding
from verify.checks.prover.proof.levels import Level, below
from verify.core.evidence import require
from verify.core.graph import fold
from verify.domains.witness import StoredPoint
from verify.exact import ONE, Rational, brief
from verify.fuzzy.formula import Formula, atom, constant, strong_or
from verify.networks.operators import Head
from verify.solvers.smt import solve

Trees = Sequence[SplitTree | None]


class OutputOrder(NamedTuple):
    """Wherever the premises hold, the first output is at most the second."""

    lesser: int
    greater: int

    @property
    def formula(self) -> Formula:
        return atom(f"y{self.lesser}") >> atom(f"y{self.greater}")


def escape(problem: Constraint, node: Formula, orders: Iterable[OutputOrder]) -> Valuation | None:
    """Values that all known facts allow, and that give the node less than 1. None if there are none."""
    question = replace(problem.question, goal=node)
    facts, used = [each.formula for each in orders], set(question.atoms)
    if node in facts:
        return None
    inputs, flags = list(problem.inputs), set(problem.domain.flags)
    facts += [inputs[place] | ~inputs[place] for place in sorted(flags) if inputs[place] in used]
    for feature, own in zip(problem.domain.features, problem.domain.places):
        if feature.categories:
            facts += _shares([inputs[place] for place in own if place is not None], used, None not in own)
    if problem.network.head is Head.SOFTMAX:
        facts += _shares(list(problem.outputs), used, True)
    if len(problem.outputs) > 1 or problem.network.head is Head.SIGMOID:
        facts += [~(each | ~each).delta() for each in problem.outputs if each in used]
    script, atoms, _ = plain_encoding(replace(question, premises=(*question.premises, *facts)))
    solution = solve(script)
    return None if solution is None else {name: solution[symbol] for name, symbol in atoms.items()}


def _shares(group: list[Formula], used: Collection[Formula], is_whole: bool) -> list[Formula]:
    """The group's sum is at most 1, and exactly 1 if it `is_whole`."""
    named = [each for each in group if each in used]
    facts = [strong_or(named[:place]) >> ~named[place] for place in range(1, len(named))]
    return facts + [strong_or(named)] * (is_whole and named == group)


def unsettled(goal: Formula, settled: Collection[Formula]) -> Formula:
    """With 1 for each subformula that is settled."""

    def rebuild(node: Formula, arguments: list[Formula]) -> Formula:
        return constant(1) if node in settled else Formula(node.op, tuple(arguments), node.payload)

    return fold([goal], rebuild)[goal]


@dataclass(frozen=True, eq=False, repr=False)
class ConstraintCertificate(ConstraintEvidence):
    kind = "prover.constraint"

    bound: Rational | None
    """None if no input meets the premises."""
    trees: Trees
    orders: Sequence[tuple[OutputOrder, Trees]] = ()
    settled: Sequence[int] = ()
    """The numbers of subformulas that are 1 wherever the premises hold."""
    found: StoredPoint | None = None
    """An input that meets the premises, and gives the formula at most `reached`."""
    reached: Rational = ONE

    def check(self) -> str:
        problem, question = self.problem, self.problem.question
        if self.found is not None:
            ConstraintWitness(problem, self.found, self.reached, strict=False).check()
        if self.bound is None:
            _check(below(problem, None, ONE), self.trees)
            return "no input of the domain meets the premises"
        require(question.goal is not None, "there is no formula to bound")
        assert question.goal is not None
        for order, trees in self.orders:
            is_used = (
                set(Entailment((order.formula,)).atoms) <= problem.outputs.keys() & question.nodes.keys()
            )
            require(is_used, "an order is about an output that no formula names")
            _check(below(problem, order.formula, ONE), trees)
        nodes = list(question.nodes)
        settled = {nodes[number] for number in self.settled}
        for node in settled:
            follows = escape(problem, node, (order for order, _ in self.orders)) is None
            require(follows, "a subformula that is called settled can be less than 1")
        _check(below(problem, unsettled(question.goal, settled), self.bound), self.trees)
        reached = f", and one gives it at most {brief(self.reached)}" * (
            self.found is not None and self.reached < 1
        )
        return f"no input gives the formula less than {brief(self.bound)}{reached}"

    def is_vacuous(self) -> bool | None:
        if self.bound is None:
            return self.problem.formula is not None
        return False if self.found is not None or not (self.problem.premises or self.problem.where) else None


def _check(level: Level, trees: Trees) -> None:
    require(len(trees) == len(level.cases), "not every case has a proof")
    for case, tree in zip(level.cases, trees):
        check_tree(level.network, case, tree)
