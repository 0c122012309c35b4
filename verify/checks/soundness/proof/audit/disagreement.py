"""An input that System Z, on a synaptic base, classifies otherwise than the network does."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Annotated, NamedTuple

from verify.beliefs.base import BeliefBase, Conditional
from verify.beliefs.proposition import all_of, atom
from verify.checks.reasoning.proof.answers import Answers
from verify.checks.reasoning.proof.grounds import System
from verify.checks.soundness.problem.tolerance import at_tolerance
from verify.core.evidence import Stated, require
from verify.core.stored import INLINE, Form
from verify.core.verdict import Json
from verify.domains.domain import StoredDomain
from verify.domains.witness import InputWitness, StoredPoint
from verify.exact import Box, Rational
from verify.exact.arrays import Floats
from verify.extraction.margins import ACTIVE, STATE_WORDS, States
from verify.extraction.states import input_states_at, network_states_at
from verify.extraction.sufficient import Extraction
from verify.extraction.synaptic import DIRECTIONS, synaptic_base
from verify.formats.stored_models import StoredNetwork
from verify.networks.evaluate import float_outputs
from verify.networks.network import Network


def classifying_queries(base: BeliefBase, inputs: States, output: str) -> list[Conditional]:
    """Definition 10: is the output active, and is it inactive, given the input states?"""
    literals = (
        atom(name) if state == ACTIVE else ~atom(name) for name, state in zip(base.signature, inputs) if state
    )
    active = Conditional(atom(output), all_of(literals))
    return [active, active.opposite]


class _Reading(NamedTuple):
    network: StoredNetwork
    tau: Rational
    domain: StoredDomain | None = None


_EXTRACTION = Form(_Reading, attrgetter("network", "tau", "domain"), lambda reading: Extraction.of(*reading))


@dataclass(frozen=True, eq=False, repr=False)
class Disagreement(InputWitness):
    kind = "extraction.disagreement"

    extraction: Annotated[Extraction, INLINE, _EXTRACTION]
    point: StoredPoint
    output: int
    answers: Answers
    """System Z's, to the two classifying queries."""

    @property
    def z_state(self) -> int:
        active, inactive = (grounds.inferred for _, grounds in self.answers.answers)
        return active - inactive

    @cached_property
    def network_state(self) -> int:
        return int(network_states_at(self.extraction, self.point)[self.output])

    @property
    def box(self) -> Box:  # type: ignore[override]
        """The inputs with the same states as the point, of which System Z says the same."""
        return self.extraction.inputs.box_of(input_states_at(self.extraction, self.point))

    @property
    def input_names(self) -> Sequence[str]:
        return self.extraction.network.inputs

    def failure(self, rows: Floats) -> tuple[str, Floats]:
        lead = float_outputs(self.extraction.logistic_in_user_units, rows)[:, self.output] - 0.5
        needed = 0.5 - float(self.extraction.tau)
        distance = needed - self.z_state * lead if self.z_state else abs(lead) - needed
        return f"distance from being {STATE_WORDS[self.z_state]}", distance

    def check(self) -> str:
        base = self.answers.base
        require(self.extraction.box.holds(self.point), "the input doesn't scale into [0, 1]")
        synaptic = base.name in DIRECTIONS and base == synaptic_base(self.extraction, base.name)
        require(synaptic, "the base is not a synaptic base of this network")
        output = self.extraction.atoms[-1][self.output]
        queries = classifying_queries(base, input_states_at(self.extraction, self.point), output)
        asked = [query for query, _ in self.answers.answers]
        require(self.answers.system is System.Z and asked == queries, "the answers are not about this input")
        self.answers.check()
        require(self.z_state != self.network_state, "System Z and the network agree at this input")
        return self._finding()

    def lines(self) -> list[str]:
        return [self.input_line(), self._finding()]

    def summary(self) -> Json:
        states = {"z_state": STATE_WORDS[self.z_state], "network_state": STATE_WORDS[self.network_state]}
        return super().summary() | {"output": self.output} | states

    def stated(self) -> Stated:
        return at_tolerance(self.extraction.network, self.extraction.tau, self.extraction.domain)

    def subjects(self) -> Sequence[Network]:
        return [self.extraction.network]

    def _finding(self) -> str:
        name = self.extraction.network.outputs[self.output]
        return (
            f"{name} is {STATE_WORDS[self.network_state]} in the network, "
            f"but {STATE_WORDS[self.z_state]} by System Z on the {self.answers.base.name} base"
        )
