"""Evidence for the answers to queries."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

from verify.beliefs.base import Conditional
from verify.beliefs.evaluate import truth_table
from verify.beliefs.proposition import Kind, Proposition, any_of
from verify.checks.reasoning.proof.consistency import STALE, BaseEvidence, StoredPartition, spelt_out
from verify.checks.reasoning.proof.grounds import Grounds, System
from verify.checks.reasoning.proof.worlds import check_witnesses, check_worlds, tabulate
from verify.core.evidence import Stated, StoredObligations, require
from verify.core.graph import building, postorder
from verify.core.stored import INLINE, Form
from verify.core.verdict import Json
from verify.formats.cl import parse_conditional
from verify.formats.cl_writer import conditional_text


class _Answer(NamedTuple):
    query: Annotated[Conditional, Form(str, conditional_text, parse_conditional)]
    grounds: Annotated[Grounds, INLINE]


@dataclass(frozen=True, repr=False)
class Answers(BaseEvidence):
    """Each query is inferred, or is not, on its grounds."""

    kind = "belief.answers"

    system: System
    partition: StoredPartition
    answers: tuple[Annotated[tuple[Conditional, Grounds], Form(_Answer, tuple, tuple)], ...]
    stored: StoredObligations = None

    def stated(self) -> Stated:
        return {
            label: spelt_out(query for query, grounds in self.answers if grounds.inferred is inferred)
            for label, inferred in (("inferred", True), ("not inferred", False))
        }

    def is_vacuous(self) -> bool:
        """Whether all are inferred, and one because no possible world meets its premise."""
        from verify.encoders.beliefs.pseudo_boolean import find_world

        if not all(grounds.inferred for _, grounds in self.answers):
            return False
        premises = [query.premise for query, grounds in self.answers if not grounds.worlds]
        possible = [self.base.conditionals[index].material for index in self.partition.infinite]
        worlds = list(set(self.partition.witnesses.values()))
        while True:
            met = truth_table(premises, worlds)
            if not (premises := [premise for premise in premises if not met[premise]]):
                return False
            if (world := find_world([*possible, premises[0]])) is None:
                return True
            worlds = [world]

    def obligations(self) -> list[str]:
        return self._obligations()[1]

    def check_worlds(self) -> None:
        """The part of `check` that needs no solver, for the queries that are not inferred."""
        refuted = [answer for answer in self.answers if not answer[1].inferred]
        table = tabulate(self.base, refuted)
        for query, grounds in refuted:
            check_worlds(table, self.partition, query, grounds)

    def check(self) -> str:
        from verify.checks.reasoning.proof.impacts import Z3_OPTIONS
        from verify.encoders.beliefs.pseudo_boolean import find_world
        from verify.solvers.discharge import discharge

        sides = [side for query, _ in self.answers for side in (query.premise, query.consequent)]
        self.base.check_declared(node.payload for node in postorder(sides) if node.op is Kind.ATOM)
        check_witnesses(self.base, self.partition)
        impossible, scripts = self._obligations()
        require(self.stored is None or self.stored == scripts, STALE)
        require(find_world([impossible]) is None, "some world contradicts the partition or an answer")
        require(self.answers, "no query is answered")
        discharge(scripts[1:], Z3_OPTIONS)
        inferred = sum(grounds.inferred for _, grounds in self.answers)
        return f"by {self.system.full_name}, {inferred:,} inferred and {len(self.answers) - inferred:,} not"

    def encoding(self) -> str:
        """The obligations as one file."""
        return "(reset)\n".join(self.obligations())

    def summary(self) -> Json:
        for query, grounds in self.answers:
            if not grounds.inferred:
                return {"query": conditional_text(query), "world": sorted(grounds.worlds[-1])}
        return {}

    def lines(self) -> list[str]:
        return []

    @building()
    def _obligations(self) -> tuple[Proposition, list[str]]:
        """What no world may satisfy; and that as a script, followed by the scripts on impacts."""
        from verify.checks.reasoning.proof.obligations import Obligations
        from verify.encoders.beliefs.propositions import script

        table = tabulate(self.base, self.answers)
        obligations = Obligations(self.base, self.partition, table)
        parts, on_impacts = list(obligations.of_partition()), []
        for query, grounds in self.answers:
            # c-inference infers all that System P does, and only what System W does.
            by_bound = self.system is System.C and grounds.system is (
                System.P if grounds.inferred else System.W
            )
            require(by_bound or grounds.system is self.system, "an answer rests on another system")
            check_worlds(table, self.partition, query, grounds)
            parts += obligations.of_answer(query, grounds)
            if grounds.system is System.C and grounds.inferred:
                on_impacts.append(obligations.on_impacts(grounds))
        impossible = any_of(parts)
        comment = f"unsat: no world contradicts the Z-partition or these answers by {self.system.full_name}"
        for query, grounds in self.answers:
            comment += f"\n{'inferred' if grounds.inferred else 'not inferred'}: {conditional_text(query)}"
        return impossible, [script([impossible], comment), *on_impacts]
