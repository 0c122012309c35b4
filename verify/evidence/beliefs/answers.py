"""Evidence for the answers to queries."""

from dataclasses import dataclass
from typing import Self

from verify.beliefs.base import BeliefBase, Conditional
from verify.beliefs.grounds import Comparison, Grounds, System
from verify.beliefs.partition import Partition
from verify.beliefs.proposition import Proposition, any_of
from verify.evidence.base import Evidence
from verify.evidence.beliefs.consistency import STALE, partition_from_json, partition_to_json
from verify.evidence.beliefs.worlds import check_witnesses, check_worlds, require, tabulate
from verify.formats.cl import parse_bases, parse_conditional
from verify.formats.cl_writer import base_text, conditional_text
from verify.verdict import Json


@dataclass(frozen=True, repr=False)
class Answers(Evidence):
    """Each query is inferred, or is not, on its grounds."""

    kind = "belief.answers"

    base: BeliefBase
    system: System
    partition: Partition
    answers: tuple[tuple[Conditional, Grounds], ...]
    stored: list[str] | None = None

    def to_json(self) -> Json:
        return {
            "base": base_text(self.base),
            "system": str(self.system),
            "partition": partition_to_json(self.partition),
            "answers": [
                {"query": conditional_text(query)} | _grounds_to_json(g) for query, g in self.answers
            ],
            "obligations": self._obligations()[1],
        }

    @classmethod
    def from_json(cls, content: Json) -> Self:
        base = parse_bases(content["base"])[0]
        answers = tuple(
            (parse_conditional(answer["query"], base.signature), _grounds_from_json(answer))
            for answer in content["answers"]
        )
        partition = partition_from_json(content["partition"])
        return cls(base, _system(content["system"]), partition, answers, list(content["obligations"]))

    def check_worlds(self) -> None:
        """The part of `check` that needs no solver, for the queries that are not inferred."""
        refuted = [answer for answer in self.answers if not answer[1].inferred]
        table = tabulate(self.base, refuted)
        for query, grounds in refuted:
            check_worlds(table, self.partition, query, grounds)

    def check(self) -> str:
        from verify.encoders.impacts import Z3_OPTIONS
        from verify.evidence.discharge import discharge
        from verify.solvers.pseudo_boolean import find_world

        check_witnesses(self.base, self.partition)
        impossible, scripts = self._obligations()
        require(self.stored is None or self.stored == scripts, STALE)
        require(find_world([impossible]) is None, "some world contradicts the partition or an answer")
        discharge(scripts[1:], Z3_OPTIONS)
        inferred = sum(grounds.inferred for _, grounds in self.answers)
        return f"by {self.system.full_name}, {inferred:,} inferred and {len(self.answers) - inferred:,} not"

    def encoding(self) -> str:
        """The obligations as one file."""
        return "(reset)\n".join(self._obligations()[1])

    def summary(self) -> Json:
        for query, grounds in self.answers:
            if not grounds.inferred:
                return {"query": conditional_text(query), "world": sorted(grounds.worlds[-1])}
        return {}

    def lines(self) -> list[str]:
        return []

    def _obligations(self) -> tuple[Proposition, list[str]]:
        """What no world may satisfy; and that as a script, followed by the scripts on impacts."""
        from verify.encoders.propositions import script
        from verify.evidence.beliefs.obligations import Obligations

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


def _system(name: str) -> System:
    require(name in list(System), "the system is unknown")
    return System(name)


def _grounds_to_json(grounds: Grounds) -> Json:
    optional = {
        "worlds": [sorted(world) for world in grounds.worlds],
        "used": grounds.used,
        "impacts": grounds.impacts,
        "comparisons": [
            {"conditional": index, "cores": cores, "worlds": [sorted(world) for world in worlds]}
            for index, cores, worlds in grounds.comparisons
        ],
    }
    always = {"inferred": grounds.inferred, "system": str(grounds.system)}
    return always | {key: value for key, value in optional.items() if value}


def _grounds_from_json(content: Json) -> Grounds:
    return Grounds(
        _system(content["system"]),
        content["inferred"] is True,
        tuple(map(frozenset, content.get("worlds", ()))),
        tuple(content.get("used", ())),
        tuple(content.get("impacts", ())),
        tuple(
            Comparison(each["conditional"], each["cores"], list(map(frozenset, each["worlds"])))
            for each in content.get("comparisons", ())
        ),
    )
