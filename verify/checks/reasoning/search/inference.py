"""Does a belief base infer these conditionals?"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from verify.beliefs.base import BeliefBase, Conditional
from verify.beliefs.proposition import Kind
from verify.checks.reasoning.proof.answers import Answers
from verify.checks.reasoning.proof.grounds import System
from verify.checks.reasoning.search.c_inference import CInference
from verify.checks.reasoning.search.lexicographic import lexicographic
from verify.checks.reasoning.search.ranking import Finding, Ranking, system_z
from verify.checks.reasoning.search.system_p import system_p
from verify.checks.reasoning.search.system_w import system_w
from verify.checks.reasoning.search.turns import Search, in_turns
from verify.checks.reasoning.search.wording import (
    brief_conditional,
    reason_lines,
    weakness_notes,
    witness_json,
)
from verify.core import deadline
from verify.core.graph import postorder
from verify.core.verdict import Json, Result, Status, Verdict
from verify.errors import InputError, Undecided, unknown_name
from verify.formats.cl_writer import conditional_text

_SHOWN, _BAD_INPUT = 40, 2
_WORDS = {Status.PROVED: "inferred", Status.REFUTED: "not inferred", Status.UNKNOWN: "unknown"}


@dataclass(frozen=True, repr=False, eq=False)
class Answer(Result):
    base: BeliefBase
    system: System
    query: Conditional
    finding: Finding | None
    """None if the query was not decided."""
    vacuous: bool = False
    """Whether it is inferred only because no possible world meets its premise."""
    error: str = ""
    """Why the query could not be put to this base."""

    @property
    def status(self) -> Status:
        if self.finding is None:
            return Status.UNKNOWN
        return Status.PROVED if self.finding.grounds.inferred else Status.REFUTED

    @property
    def word(self) -> str:
        return "bad query" if self.error else "vacuous" if self.vacuous else _WORDS[self.status]

    @property
    def reason(self) -> list[str]:
        if self.finding is None:
            return [self.error] if self.error else []
        return reason_lines(self.base, self.system, self.finding)

    def __bool__(self) -> bool:
        if self.finding is None:
            raise Undecided("this query was not decided")
        return self.finding.grounds.inferred

    def lines(self) -> list[str]:
        headline = f"{self.word:<12}  {brief_conditional(self.query)}"
        return [headline, *(f"  {line}" for line in self.reason)]

    def to_json(self) -> Json:
        answer: Json = {"query": conditional_text(self.query), "verdict": str(self.status)}
        if self.error:
            answer["error"] = self.error
        if self.status is Status.PROVED:
            answer["vacuous"] = self.vacuous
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
class Inference(Verdict):
    """Proved if every query is inferred, and refuted if any is not. Vacuous if any answer is."""

    answers: list[Answer] = field(default_factory=list)

    @property
    def error(self) -> str:
        """What is wrong with the first bad query of a batch."""
        return next((answer.error for answer in self.answers if answer.error), "")

    @property
    def exit_status(self) -> int:
        return _BAD_INPUT if self.error else super().exit_status

    def encoding(self) -> str:
        """The SMT-LIB obligations that the answers rest on."""
        if self.error:
            raise InputError(self.error)
        evidence = self.certify() if self.certify else self.counterexample
        if self.reason or not isinstance(evidence, Answers):
            raise Undecided(self.reason)
        return evidence.encoding()

    def findings(self) -> list[str]:
        vacuous = sum(answer.vacuous for answer in self.answers)
        whose = "the premise" if len(self.answers) == 1 else f"the premise of {vacuous:,} of the queries"
        return [*self._answer_lines(), *([f"vacuous: no possible world meets {whose}"] if vacuous else [])]

    def _answer_lines(self) -> list[str]:
        if len(self.answers) == 1:
            return self.answers[0].reason
        if len(self.answers) <= 4:
            return [line for answer in self.answers for line in answer.lines()]
        words = Counter(answer.word for answer in self.answers)
        order = (*_WORDS.values(), "vacuous", "bad query")
        tally = ", ".join(f"{words[word]:,} {word}" for word in order if word in words)
        return [
            *(answer.lines()[0] for answer in self.answers[:_SHOWN]),
            f"{tally}; --json gives each with its reason",
            *([self.error] if self.error else []),
        ]

    def details(self) -> Json:
        return {"answers": [answer.to_json() for answer in self.answers]} | (
            {"error": self.error} if self.error else {}
        )


def check_inference(base: BeliefBase, queries: Sequence[Conditional], system: str = "z") -> Inference:
    """Queries that are cut off by the time limit, or have an undeclared atom, don't affect the others."""
    if system not in list(System):
        raise unknown_name("system", system, map(str, System))
    chosen, reason = System(system), ""
    answers = [
        Answer(base, chosen, query, None, error=_error(base, query, number))
        for number, query in enumerate(queries, start=1)
    ]
    asked = [place for place, answer in enumerate(answers) if not answer.error]
    if not asked:
        raise InputError(answers[0].error)
    try:
        ranking = Ranking(base)
        deadline.report(f"0 of {len(asked):,} queries answered", 0)
        found = _findings(ranking, {place: queries[place] for place in asked}, chosen)
        for done, (place, finding, vacuous) in enumerate(found, start=1):
            answers[place] = replace(answers[place], finding=finding, vacuous=vacuous)
            if done < len(asked):
                deadline.report(f"{done:,} of {len(asked):,} queries answered", done / len(asked))
    except Undecided as stop:
        reason = str(stop)
    if len(asked) < len(queries):
        reason = reason or f"{len(queries) - len(asked):,} of the queries can't be put to this base"
    status = Status.of_batch(answer.status for answer in answers)
    what = brief_conditional(queries[0]) if len(queries) == 1 else f"all {len(queries):,} queries"
    verdict = partial(
        Inference,
        status,
        claim=f"{chosen.full_name} infers {what}",
        reason=reason,
        answers=answers,
        vacuous=any(answer.vacuous for answer in answers),
    )
    if status is Status.UNKNOWN:
        return verdict("unfinished search")
    grounds = tuple((answer.query, answer.finding.grounds) for answer in answers if answer.finding)
    evidence = Answers(base, chosen, ranking.partition, grounds)
    method = "SAT solver and Z3" if any(each.system is System.C for _, each in grounds) else "SAT solver"
    if status is Status.PROVED:
        return verdict(method, notes=weakness_notes(ranking), certify=lambda: evidence)
    evidence.check_worlds()
    return verdict(method, notes=weakness_notes(ranking), counterexample=evidence)


def _error(base: BeliefBase, query: Conditional, number: int) -> str:
    try:
        base.check_declared(
            node.payload for node in postorder([query.consequent, query.premise]) if node.op is Kind.ATOM
        )
    except InputError as error:
        return f"query {number:,}: {error}"
    return ""


def _findings(
    ranking: Ranking, queries: Mapping[int, Conditional], system: System
) -> Iterator[tuple[int, Finding, bool]]:
    """Each with its query's place, and whether its premise is impossible. Long searches come last."""
    decide, roomy = _procedure(ranking, system), 2 * ranking.clauses.variables + 2_000
    searches = {}
    for place, query in queries.items():
        # What earlier queries left in the solver slows every call. Thresholds cost too much to learn again.
        if ranking.clauses.variables > roomy and not ranking.solver.has_thresholds:
            ranking = Ranking(ranking.encoded.base, ranking.partition)
            decide = _procedure(ranking, system)
        verified, falsified = ranking.encoded.sides(query)
        if callable(finding := decide(verified, falsified)):
            searches[place] = finding
            continue
        unwitnessed = finding.grounds.inferred and finding.verifying is None
        yield place, finding, unwitnessed and ranking.solver.find([verified]) is None
    for place, finding in in_turns(searches):
        yield place, finding, False  # System P would have inferred a vacuous query


def _procedure(ranking: Ranking, system: System) -> Callable[[int, int], Finding | Search]:
    """From the literals for a query's verifying and falsifying worlds to its answer, or the search for it."""
    if system is System.C:
        return CInference(ranking)
    procedures = {System.Z: system_z, System.P: system_p, System.W: system_w, System.LEX: lexicographic}
    return partial(procedures[system], ranking)
