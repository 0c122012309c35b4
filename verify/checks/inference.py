"""Does a belief base infer these conditionals?"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from verify import deadline
from verify.beliefs.base import BeliefBase, Conditional
from verify.beliefs.grounds import System
from verify.checks.reasoning.c_inference import CInference
from verify.checks.reasoning.lexicographic import lexicographic
from verify.checks.reasoning.ranking import Finding, Ranking, system_z
from verify.checks.reasoning.system_p import system_p
from verify.checks.reasoning.system_w import system_w
from verify.checks.reasoning.wording import brief_conditional, reason_lines, weakness_notes, witness_json
from verify.errors import Undecided, unknown_name
from verify.evidence.beliefs import Answers
from verify.formats.cl_writer import conditional_text
from verify.formats.coverage import Covering
from verify.verdict import Json, Result, Status

_SHOWN = 40
_WORDS = {Status.PROVED: "inferred", Status.REFUTED: "not inferred", Status.UNKNOWN: "unknown"}


@dataclass(frozen=True, repr=False, eq=False)
class Answer(Result):
    base: BeliefBase
    system: System
    query: Conditional
    finding: Finding | None
    """None if the query was not decided."""

    @property
    def status(self) -> Status:
        if self.finding is None:
            return Status.UNKNOWN
        return Status.PROVED if self.finding.grounds.inferred else Status.REFUTED

    @property
    def reason(self) -> list[str]:
        return reason_lines(self.base, self.system, self.finding) if self.finding else []

    def __bool__(self) -> bool:
        if self.finding is None:
            raise Undecided("this query was not decided")
        return self.finding.grounds.inferred

    def lines(self) -> list[str]:
        headline = f"{_WORDS[self.status]:<12}  {brief_conditional(self.query)}"
        return [headline, *(f"  {line}" for line in self.reason)]

    def to_json(self) -> Json:
        answer: Json = {"query": conditional_text(self.query), "verdict": str(self.status)}
        if self.finding:
            grounds, verifying, falsifying = self.finding
            answer["reason"] = "; ".join(self.reason)
            if grounds.system not in (System.P, System.C):
                answer["verifying"] = witness_json(self.base, verifying)
                answer["falsifying"] = witness_json(self.base, falsifying)
            elif grounds.inferred:
                answer["used"] = [conditional_text(self.base.conditionals[index]) for index in grounds.used]
            elif grounds.system is System.P:
                answer["worlds"] = [sorted(world) for world in grounds.worlds]
            else:
                answer["impacts"] = list(grounds.impacts)
        return answer


@dataclass(frozen=True, repr=False, eq=False)
class Inference(Covering):
    """Proved if every query is inferred, and refuted if any is not."""

    answers: list[Answer] = field(default_factory=list)

    def encoding(self) -> str:
        """The SMT-LIB obligations that the answers rest on."""
        evidence = self.certify() if self.certify else self.counterexample
        if self.reason or not isinstance(evidence, Answers):
            raise Undecided(self.reason)
        return evidence.encoding()

    def findings(self) -> list[str]:
        if len(self.answers) == 1:
            return self.answers[0].reason
        if len(self.answers) <= 4:
            return [line for answer in self.answers for line in answer.lines()]
        statuses = [answer.status for answer in self.answers]
        tally = ", ".join(
            f"{statuses.count(each):,} {word}" for each, word in _WORDS.items() if each in statuses
        )
        return [
            *(answer.lines()[0] for answer in self.answers[:_SHOWN]),
            f"{tally}; --json gives each with its reason",
        ]

    def details(self) -> Json:
        return {"answers": [answer.to_json() for answer in self.answers]}


def check_inference(base: BeliefBase, queries: Sequence[Conditional], system: str = "z") -> Inference:
    """Queries that the time limit cuts off are unknown, and the others keep their answers."""
    if system not in list(System):
        raise unknown_name("system", system, map(str, System))
    chosen, findings, reason = System(system), list[Finding](), ""
    try:
        ranking = Ranking(base)
        for finding in _findings(ranking, queries, chosen):
            findings.append(finding)
    except Undecided as stop:
        reason = str(stop)
    padded = [*findings, *[None] * (len(queries) - len(findings))]
    answers = [Answer(base, chosen, query, finding) for query, finding in zip(queries, padded)]
    status = (
        Status.UNKNOWN if reason and not findings else Status.of_batch(answer.status for answer in answers)
    )
    what = brief_conditional(queries[0]) if len(queries) == 1 else f"all {len(queries):,} queries"
    verdict = partial(
        Inference, status, claim=f"{chosen.full_name} infers {what}", reason=reason, answers=answers
    )
    if status is Status.UNKNOWN:
        return verdict("unfinished search")
    grounds = tuple((query, finding.grounds) for query, finding in zip(queries, findings))
    evidence = Answers(base, chosen, ranking.partition, grounds)
    method = "SAT solver and Z3" if any(each.system is System.C for _, each in grounds) else "SAT solver"
    if status is Status.PROVED:
        return verdict(method, notes=weakness_notes(ranking), certify=lambda: evidence)
    evidence.check_worlds()
    return verdict(method, notes=weakness_notes(ranking), counterexample=evidence)


def _findings(ranking: Ranking, queries: Sequence[Conditional], system: System) -> Iterator[Finding]:
    decide, roomy = _procedure(ranking, system), 2 * ranking.clauses.variables + 2_000
    for done, query in enumerate(queries):
        deadline.report(f"{done:,} of {len(queries):,} queries answered", done / len(queries))
        # What earlier queries left in the solver slows every call. Thresholds cost too much to learn again.
        if ranking.clauses.variables > roomy and not ranking.solver.has_thresholds:
            ranking = Ranking(ranking.encoded.base, ranking.partition)
            decide = _procedure(ranking, system)
        yield decide(*ranking.encoded.sides(query))


def _procedure(ranking: Ranking, system: System) -> Callable[[int, int], Finding]:
    """From the literals for a query's verifying and falsifying worlds to its answer."""
    if system is System.C:
        return CInference(ranking)
    procedures = {System.Z: system_z, System.P: system_p, System.W: system_w, System.LEX: lexicographic}
    return partial(procedures[system], ranking)
