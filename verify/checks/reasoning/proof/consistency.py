"""Evidence that a base is consistent, or that it is not."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple, Self

from verify.beliefs.base import BeliefBase, Conditional
from verify.beliefs.evaluate import World
from verify.beliefs.partition import Partition
from verify.beliefs.proposition import Proposition
from verify.checks.reasoning.proof.worlds import check_witnesses
from verify.core.evidence import Evidence, Stated, StoredObligations, require
from verify.core.stored import Form
from verify.core.text import counted
from verify.formats.cl import parse_bases
from verify.formats.cl_writer import base_text, conditional_text

STALE = "the stored obligations are not those of this base and these answers"


def _only_base(text: str) -> BeliefBase:
    base, *others = parse_bases(text)
    require(not others, "the evidence holds several bases")
    return base


StoredBase = Annotated[BeliefBase, Form(str, base_text, _only_base)]


class _Witness(NamedTuple):
    world: World
    conditionals: list[int]


class _Layers(NamedTuple):
    layers: list[list[_Witness]]
    infinite: list[int]

    @classmethod
    def of(cls, partition: Partition) -> Self:
        layers = []
        for layer in partition.layers:
            by_world: dict[World, list[int]] = {}
            for index in layer:
                by_world.setdefault(partition.witnesses[index], []).append(index)
            layers.append(list(map(_Witness._make, by_world.items())))
        return cls(layers, partition.infinite)

    def partition(self) -> Partition:
        layers = [sorted(index for _, own in layer for index in own) for layer in self.layers]
        witnesses = {index: world for layer in self.layers for world, own in layer for index in own}
        return Partition(layers, self.infinite, witnesses)


StoredPartition = Annotated[Partition, Form(_Layers, _Layers.of, _Layers.partition)]


@dataclass(frozen=True, repr=False)
class BaseEvidence(Evidence):
    base: StoredBase

    def stated(self) -> Stated:
        return {"conditionals": spelt_out(self.base.conditionals)}

    def subjects(self) -> Sequence[BeliefBase]:
        return [self.base]


def spelt_out(conditionals: Iterable[Conditional]) -> list[str]:
    """As they were parsed, and not as they were written."""
    return [conditional_text(replace(each, text="")) for each in conditionals]


@dataclass(frozen=True, repr=False)
class ToleranceWitnesses(BaseEvidence):
    """A base is consistent: for each conditional, a world verifies it and falsifies only earlier layers."""

    kind = "belief.consistent"

    partition: StoredPartition

    def check(self) -> str:
        require(not self.partition.infinite, "some conditionals are in no layer")
        check_witnesses(self.base, self.partition)
        size = counted(len(self.base.conditionals), "conditional")
        return f"the base is consistent: a witness world tolerates each of its {size}"


@dataclass(frozen=True, repr=False)
class InconsistentCore(BaseEvidence):
    """A base is inconsistent: some of its conditionals tolerate none of their own."""

    kind = "belief.inconsistent"

    core: tuple[int, ...]
    stored: StoredObligations = None

    def check(self) -> str:
        from verify.encoders.beliefs.pseudo_boolean import find_world

        require(self.core, "the core is empty")
        require(self.stored is None or self.stored == self.obligations(), STALE)
        require(find_world([self._obligation()]) is None, "the core tolerates one of its conditionals")
        return f"the base is inconsistent: a core of {counted(len(self.core), 'conditional')} tolerates none"

    def lines(self) -> list[str]:
        return []

    def _obligation(self) -> Proposition:
        from verify.checks.reasoning.proof.obligations import some_tolerated

        return some_tolerated(self.base.conditionals[index] for index in self.core)

    def obligations(self) -> list[str]:
        from verify.encoders.beliefs.propositions import script

        return [script([self._obligation()], "unsat: the core tolerates none of its conditionals")]
