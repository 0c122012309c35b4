"""Evidence on belief bases.

A file holds the base as `.cl` text, conditionals as positions in it from 0, and worlds as their true atoms.
Its `obligations` are SMT-LIB scripts for any solver to find unsatisfiable. Replay derives them anew.

Solvers and encoders are imported where they are used: a refuted query needs only `check_worlds`.
"""

from dataclasses import dataclass
from typing import Self

from verify.beliefs.base import BeliefBase, Conditional
from verify.beliefs.grounds import Comparison, Grounds, System
from verify.beliefs.partition import Partition
from verify.beliefs.proposition import Proposition, any_of
from verify.evidence.base import Evidence
from verify.evidence.beliefs_worlds import check_witnesses, check_worlds, require, tabulate
from verify.formats.cl import parse_bases, parse_conditional
from verify.formats.cl_writer import base_text, conditional_text
from verify.text import counted
from verify.verdict import Json

_STALE = "the stored obligations are not those of this base and these answers"


@dataclass(frozen=True, repr=False)
class ToleranceWitnesses(Evidence):
    """A base is consistent: for each conditional, a world verifies it and falsifies only earlier layers."""

    kind = "belief.consistent"

    base: BeliefBase
    partition: Partition

    def to_json(self) -> Json:
        return {"base": base_text(self.base), "partition": _partition_to_json(self.partition)}

    @classmethod
    def from_json(cls, content: Json) -> Self:
        return cls(parse_bases(content["base"])[0], _partition_from_json(content["partition"]))

    def check(self) -> str:
        require(not self.partition.infinite, "some conditionals are in no layer")
        check_witnesses(self.base, self.partition)
        size = counted(len(self.base.conditionals), "conditional")
        return f"the base is consistent: a witness world tolerates each of its {size}"


@dataclass(frozen=True, repr=False)
class InconsistentCore(Evidence):
    """A base is inconsistent: some of its conditionals tolerate none of their own."""

    kind = "belief.inconsistent"

    base: BeliefBase
    core: tuple[int, ...]
    stored: list[str] | None = None

    def to_json(self) -> Json:
        return {"base": base_text(self.base), "core": self.core, "obligations": self._scripts()}

    @classmethod
    def from_json(cls, content: Json) -> Self:
        return cls(parse_bases(content["base"])[0], tuple(content["core"]), list(content["obligations"]))

    def check(self) -> str:
        from verify.solvers.pseudo_boolean import find_world

        require(self.core, "the core is empty")
        require(self.stored is None or self.stored == self._scripts(), _STALE)
        require(find_world([self._obligation()]) is None, "the core tolerates one of its conditionals")
        return f"the base is inconsistent: a core of {counted(len(self.core), 'conditional')} tolerates none"

    def lines(self) -> list[str]:
        return []

    def _obligation(self) -> Proposition:
        from verify.evidence.beliefs_obligations import some_tolerated

        return some_tolerated(self.base.conditionals[index] for index in self.core)

    def _scripts(self) -> list[str]:
        from verify.encoders.propositions import script

        return [script([self._obligation()], "unsat: the core tolerates none of its conditionals")]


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
            "partition": _partition_to_json(self.partition),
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
        partition = _partition_from_json(content["partition"])
        return cls(base, _system(content["system"]), partition, answers, list(content["obligations"]))

    def check_worlds(self) -> None:
        """The part of `check` that needs no solver, for the queries that are not inferred."""
        refuted = [answer for answer in self.answers if not answer[1].inferred]
        table = tabulate(self.base, refuted)
        for query, grounds in refuted:
            check_worlds(table, self.partition, query, grounds)

    def check(self) -> str:
        from verify.encoders.impacts import Z3_OPTIONS
        from verify.solvers import smt
        from verify.solvers.pseudo_boolean import find_world

        check_witnesses(self.base, self.partition)
        impossible, scripts = self._obligations()
        require(self.stored is None or self.stored == scripts, _STALE)
        require(find_world([impossible]) is None, "some world contradicts the partition or an answer")
        require(
            all(smt.solve(script, Z3_OPTIONS) is None for script in scripts[1:]),
            "some impacts reject a query",
        )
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
        from verify.evidence.beliefs_obligations import Obligations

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


def _partition_to_json(partition: Partition) -> Json:
    """Each layer is a list of worlds, each with the conditionals that it is the witness of."""
    layers = []
    for layer in partition.layers:
        by_world: dict[frozenset[str], list[int]] = {}
        for index in layer:
            by_world.setdefault(partition.witnesses[index], []).append(index)
        layers.append([{"world": sorted(world), "conditionals": own} for world, own in by_world.items()])
    return {"layers": layers, "infinite": partition.infinite}


def _partition_from_json(content: Json) -> Partition:
    layers = [
        sorted(index for each in layer for index in each["conditionals"]) for layer in content["layers"]
    ]
    witnesses: dict[int, frozenset[str]] = {}
    for layer in content["layers"]:
        for each in layer:
            witnesses |= dict.fromkeys(each["conditionals"], frozenset(each["world"]))
    return Partition(layers, list(content["infinite"]), witnesses)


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
