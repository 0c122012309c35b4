"""Evidence that a base is consistent, or that it is not."""

from dataclasses import dataclass
from typing import Self

from verify.beliefs.base import BeliefBase
from verify.beliefs.partition import Partition
from verify.beliefs.proposition import Proposition
from verify.evidence.base import Evidence
from verify.evidence.beliefs.worlds import check_witnesses, require
from verify.formats.cl import parse_bases
from verify.formats.cl_writer import base_text
from verify.text import counted
from verify.verdict import Json

STALE = "the stored obligations are not those of this base and these answers"


@dataclass(frozen=True, repr=False)
class ToleranceWitnesses(Evidence):
    """A base is consistent: for each conditional, a world verifies it and falsifies only earlier layers."""

    kind = "belief.consistent"

    base: BeliefBase
    partition: Partition

    def to_json(self) -> Json:
        return {"base": base_text(self.base), "partition": partition_to_json(self.partition)}

    @classmethod
    def from_json(cls, content: Json) -> Self:
        return cls(parse_bases(content["base"])[0], partition_from_json(content["partition"]))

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
        require(self.stored is None or self.stored == self._scripts(), STALE)
        require(find_world([self._obligation()]) is None, "the core tolerates one of its conditionals")
        return f"the base is inconsistent: a core of {counted(len(self.core), 'conditional')} tolerates none"

    def lines(self) -> list[str]:
        return []

    def _obligation(self) -> Proposition:
        from verify.evidence.beliefs.obligations import some_tolerated

        return some_tolerated(self.base.conditionals[index] for index in self.core)

    def _scripts(self) -> list[str]:
        from verify.encoders.propositions import script

        return [script([self._obligation()], "unsat: the core tolerates none of its conditionals")]


def partition_to_json(partition: Partition) -> Json:
    """Each layer is a list of worlds, each with the conditionals that it is the witness of."""
    layers = []
    for layer in partition.layers:
        by_world: dict[frozenset[str], list[int]] = {}
        for index in layer:
            by_world.setdefault(partition.witnesses[index], []).append(index)
        layers.append([{"world": sorted(world), "conditionals": own} for world, own in by_world.items()])
    return {"layers": layers, "infinite": partition.infinite}


def partition_from_json(content: Json) -> Partition:
    layers = [
        sorted(index for each in layer for index in each["conditionals"]) for layer in content["layers"]
    ]
    witnesses: dict[int, frozenset[str]] = {}
    for layer in content["layers"]:
        for each in layer:
            witnesses |= dict.fromkeys(each["conditionals"], frozenset(each["world"]))
    return Partition(layers, list(content["infinite"]), witnesses)
