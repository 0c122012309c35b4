"""A base read as a set of claims about a network's neurons, and the ways in which such a claim can fail."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import islice
from typing import Annotated

from verify.beliefs.base import BeliefBase
from verify.beliefs.evaluate import decided
from verify.beliefs.proposition import Kind, Proposition, any_of, atom
from verify.checks.reasoning.proof.consistency import StoredBase
from verify.checks.soundness.problem.tolerance import StoredTolerance, at_tolerance
from verify.checks.soundness.proof.audit.targets import Target, targets
from verify.core.evidence import Evidence, Stated, require
from verify.core.graph import postorder
from verify.core.problem import Problem
from verify.core.stored import INLINE
from verify.core.verdict import Json
from verify.errors import InputError, Rejected
from verify.exact import Box, Rational, brief, number_text
from verify.formats.cl_writer import conditional_text
from verify.formats.stored_models import StoredNetwork
from verify.networks.network import Network

_SHOWN = 13


@dataclass(frozen=True, eq=False)
class AuditedNeuron:
    """For being active (True) and inactive (False): what the network requires, and what the base says."""

    name: str
    parents: tuple[str, ...]
    targets: dict[bool, Target]
    premises: dict[bool, Proposition]


@dataclass(frozen=True, eq=False)
class Audited(Problem):
    """A network and a base that is said to describe it. The signature lists the neurons layer by layer."""

    network: StoredNetwork
    tau: StoredTolerance
    base: StoredBase

    @cached_property
    def atoms(self) -> list[tuple[str, ...]]:
        widths = [self.network.shape[0], *map(len, self._targets)]
        if len(self.base.signature) != sum(widths):
            raise InputError(
                f"the base has {len(self.base.signature)} atoms, but the network has {sum(widths)} "
                "inputs and neurons; the signature must list them layer by layer"
            )
        signature = iter(self.base.signature)
        return [tuple(islice(signature, width)) for width in widths]

    @cached_property
    def neurons(self) -> dict[str, AuditedNeuron]:
        premises, neurons = self._premises_by_consequent(), {}
        for parents, names, layer in zip(self.atoms, self.atoms[1:], self._targets):
            for name, wanted in zip(names, layer):
                stated = {True: any_of(premises[atom(name)]), False: any_of(premises[~atom(name)])}
                neurons[name] = AuditedNeuron(name, parents, wanted, stated)
        return neurons

    @cached_property
    def _targets(self) -> list[list[dict[bool, Target]]]:
        return targets(self.network, self.tau)

    def _premises_by_consequent(self) -> dict[Proposition, list[Proposition]]:
        parents_of: dict[Proposition, set[str]] = {}
        for parents, names in zip(map(set, self.atoms), self.atoms[1:]):
            parents_of |= {literal: parents for name in names for literal in (atom(name), ~atom(name))}
        premises = defaultdict(list)
        for conditional in self.base.conditionals:
            mentioned = {node.payload for node in postorder([conditional.premise]) if node.op is Kind.ATOM}
            if conditional.consequent not in parents_of or mentioned - parents_of[conditional.consequent]:
                text = conditional_text(conditional)[:80]
                raise InputError(f"{text} doesn't conclude one neuron's state from the layer before it")
            premises[conditional.consequent].append(conditional.premise)
        return premises


@dataclass(frozen=True, eq=False, repr=False)
class AuditEvidence(Evidence):
    audited: Annotated[Audited, INLINE]

    def stated(self) -> Stated:
        return at_tolerance(self.audited.network, self.audited.tau)

    def subjects(self) -> Sequence[Network | BeliefBase]:
        return self.audited.network, self.audited.base


class Fault(StrEnum):
    INSUFFICIENT = "insufficient"
    """The states meet the premise, but allow values at which the neuron lacks the promised state."""
    MISSING = "missing"
    """The states are a sufficient (in)activator, but don't meet the premise."""
    CLASH = "clash"
    """The states meet both premises."""


@dataclass(frozen=True, eq=False, repr=False)
class PremiseFault(AuditEvidence):
    """States of one neuron's parents on which its premise is wrong."""

    kind = "extraction.premise"

    fault: Fault
    neuron: str
    active: bool
    states: dict[str, bool]
    values: tuple[Rational, ...] = ()
    """Of all the parents, after scaling, where the premise is insufficient."""

    @property
    def box(self) -> Box:
        neuron = self.audited.neurons[self.neuron]
        return neuron.targets[self.active].parents.box([self.states.get(name) for name in neuron.parents])

    @property
    def stands(self) -> bool:
        neuron = self.audited.neurons[self.neuron]
        target, truth = neuron.targets[self.active], decided(neuron.premises.values(), self.states)
        met, opposite_met = (
            truth[neuron.premises[state]] is True for state in (self.active, not self.active)
        )
        match self.fault:
            case Fault.INSUFFICIENT:
                return met and self.box.holds(self.values) and not target.reached_at(self.values)
            case Fault.MISSING:
                return not met and target.reached_on(self.box)
            case Fault.CLASH:
                return met and opposite_met

    def check(self) -> str:
        neuron = self.audited.neurons.get(self.neuron)
        require(neuron and self.states.keys() <= set(neuron.parents), "the states are of no neuron's parents")
        require(self.fault is Fault.INSUFFICIENT or not self.values, "this fault has no values")
        if not self.stands:
            raise Rejected(f"these states show no fault in the premises of {self.neuron}")
        return self.lines()[0]

    def lines(self) -> list[str]:
        state = "active" if self.active else "inactive"
        finding = {
            Fault.INSUFFICIENT: f"meet the premise for {self.neuron} being {state}, but don't suffice",
            Fault.MISSING: f"suffice to make {self.neuron} {state}, but meet no premise that says so",
            Fault.CLASH: f"meet the premises both for {self.neuron} being active and for it being inactive",
        }[self.fault]
        literals = [name if active else f"!{name}" for name, active in self.states.items()]
        parents = self.audited.neurons[self.neuron].parents
        values = [f"{name} = {brief(value)}" for name, value in zip(parents, self.values)]
        return [
            f"the states {{{_some(literals)}}} {finding}",
            *([f"it fails at {_some(values)}"] if values else []),
        ]

    def summary(self) -> Json:
        witness = {
            "fault": str(self.fault),
            "neuron": self.neuron,
            "active": self.active,
            "states": self.states,
        }
        return witness | {"values": [number_text(value) for value in self.values]}


def _some(parts: list[str]) -> str:
    return ", ".join(parts[:_SHOWN]) + (", … (--json has them all)" if len(parts) > _SHOWN else "")
