"""The claim that a classifier implies a network, and its parts: one goal per output and state."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from verify.beliefs.base import BeliefBase, Conditional
from verify.beliefs.proposition import Kind
from verify.checks.reasoning.proof.consistency import StoredBase
from verify.checks.reasoning.proof.grounds import System
from verify.checks.soundness.problem.premises import Premises, negations
from verify.checks.soundness.problem.tolerance import StoredTolerance, at_tolerance
from verify.core.evidence import Stated
from verify.core.graph import postorder
from verify.core.problem import Problem
from verify.core.text import counted
from verify.core.verdict import Json
from verify.domains.domain import StoredDomain
from verify.domains.rows import Rows
from verify.errors import InputError, Rejected
from verify.exact import brief
from verify.exact.arrays import Flags
from verify.extraction.kinds import BaseKind, BaseVocabulary
from verify.extraction.margins import ACTIVE, INACTIVE, States
from verify.extraction.sufficient import Extraction
from verify.formats.cl_writer import conditional_text
from verify.formats.stored_models import StoredNetwork
from verify.networks.network import Network
from verify.networks.operators import Head

STATE_NAMES = {ACTIVE: "active", INACTIVE: "inactive"}

Literals = Sequence[Flags]
"""The literals of the inputs, then of each hidden layer."""


class Classifier(StrEnum):
    """A system of inference, or the cautious classifier."""

    Z = "z"
    P = "p"
    W = "w"
    LEX = "lex"
    C = "c"
    CAUTIOUS = "cautious"

    @property
    def label(self) -> str:
        return "the cautious classifier" if self is Classifier.CAUTIOUS else System(self).full_name


@dataclass(frozen=True, eq=False)
class SoundnessProblem(Problem):
    """Whenever the classifier derives an output's state from these premises, the network is in that state."""

    network: StoredNetwork
    tau: StoredTolerance
    classifier: Classifier
    premises: tuple[Premises, ...]
    """One per layer, and none at τ = 0."""
    base_kind: BaseKind = BaseKind.SUFFICIENT
    beliefs: StoredBase | None = None
    """The user's own conditionals, on the atoms of that base."""
    domain: StoredDomain | None = None
    """The user's own. Of it, the claim covers what scales into [0, 1]."""

    def __post_init__(self) -> None:
        if self.beliefs is None:
            return
        if self.classifier is Classifier.CAUTIOUS:
            raise InputError("the cautious classifier only follows the premises, so it takes no --beliefs")
        if not self.tau:
            raise InputError(
                "at tau = 0 no neuron is ever active or inactive, so --beliefs needs a larger one"
            )
        sides = [side for each in self.beliefs.conditionals for side in (each.premise, each.consequent)]
        self.base.check_declared(node.payload for node in postorder(sides) if node.op is Kind.ATOM)

    @classmethod
    def of(cls, network: Network, extraction: Extraction, classifier: Classifier) -> Self:
        """The premises are taken from the extraction, but not trusted."""
        premises = tuple(map(Premises.extracted, extraction.margins))
        return cls(network, extraction.tau, classifier, premises, domain=extraction.domain)

    @property
    def claim(self) -> str:
        return f"whatever {self.label} decides at τ = {brief(self.tau)}, the network decides too"

    @property
    def label(self) -> str:
        base = "" if self.base_kind is BaseKind.SUFFICIENT else f" on the {self.base_kind} base"
        own = f" with {counted(len(self.beliefs.conditionals), 'added belief')}" if self.beliefs else ""
        return f"{self.classifier.label}{base}{own}"

    @property
    def splits_cases(self) -> bool:
        """Otherwise, whatever the premises entail follows by carrying states forward."""
        return self.classifier is not Classifier.CAUTIOUS and self.base_kind is BaseKind.SUFFICIENT

    @property
    def is_entailment(self) -> bool:
        """Whether the classifier decides exactly what the premises entail. System P decides less."""
        return self.beliefs is None and self.classifier is not Classifier.P

    @cached_property
    def vocabulary(self) -> BaseVocabulary:
        return BaseVocabulary(self.reading, self.base_kind)

    @cached_property
    def base(self) -> BeliefBase:
        base, added = self.vocabulary.base, self.beliefs.conditionals if self.beliefs else ()
        return replace(base, conditionals=(*base.conditionals, *added))

    def __str__(self) -> str:
        return self.claim

    def covers(self, rows: Rows) -> Flags:
        return rows.inside(self.reading.box)

    @cached_property
    def reading(self) -> Extraction:
        """For the network's logistic form, its atoms' names and its states, but never for premises."""
        return Extraction.of(self.network, self.tau, self.domain)

    @property
    def has_softmax(self) -> bool:
        return self.reading.logistic.head is Head.SOFTMAX

    @cached_property
    def _derived(self) -> tuple[Premises, ...]:
        layers = self.reading.logistic.layers if self.tau else ()
        return tuple(
            Premises.derived(layer, self.tau, softmax=self.has_softmax and layer is layers[-1])
            for layer in layers
        )

    @cached_property
    def is_faithful(self) -> bool:
        """Whether the premises are exactly those that the network's weights give."""
        pairs = self.premises, self._derived
        return len(self.premises) == len(self._derived) and all(map(Premises.equals, *pairs))

    @cached_property
    def is_sufficient(self) -> bool:
        """Whether each premise guarantees its neuron's state. Then the cautious classifier is sound."""
        pairs = self.premises, self._derived
        return self.is_faithful or (
            len(self.premises) == len(self._derived) and all(map(Premises.imply, *pairs))
        )

    @cached_property
    def goals(self) -> tuple["Decision", ...]:
        """Output by output, active before inactive."""
        if not self.premises:
            return ()
        *hidden, last = self.premises
        outputs = self.network.shape[-1]
        each = len(last) // (2 * outputs)
        return tuple(
            Decision(self, output, state, (*hidden, last[literal * each : (literal + 1) * each]))
            for output in range(outputs)
            for state, literal in ((ACTIVE, output), (INACTIVE, outputs + output))
        )

    def goal(self, output: int, state: str) -> "Decision":
        for goal in self.goals:
            if (goal.output, STATE_NAMES[goal.state]) == (output, state):
                return goal
        raise Rejected(f"nothing can be derived about output {output} being {state}")

    def stated(self) -> Stated:
        beliefs = list(map(conditional_text, self.beliefs.conditionals)) if self.beliefs else []
        return {
            "classifier": self.label,
            "beliefs": beliefs,
            **at_tolerance(self.network, self.tau, self.domain),
        }


class Derivation(NamedTuple):
    """What three-valued propagation makes of some assumed literals."""

    literals: Literals
    held: Sequence[Flags]
    """For each layer, the premises that hold."""


@dataclass(frozen=True, eq=False)
class Decision:
    """That the classifier puts one output in one state."""

    claim: SoundnessProblem
    output: int
    state: int
    layers: tuple[Premises, ...]
    """The hidden layers' premises, then only those for this output and state."""

    def __str__(self) -> str:
        return f"{self.claim.network.outputs[self.output]} is {STATE_NAMES[self.state]}"

    def to_json(self) -> Json:
        return {"output": self.output, "decided": STATE_NAMES[self.state]}

    def query(self, inputs: States) -> Conditional:
        return self.claim.vocabulary.query(inputs, self.output, self.state)

    def met_by(self, held: Flags) -> Flags:
        """A softmax class is active by all of its premises, and inactive by any."""
        return np.asarray(held.all(axis=-1) if self.state == ACTIVE else held.any(axis=-1))

    def only_inputs(self, inputs: Flags) -> list[Flags]:
        return [inputs, *(np.zeros(len(layer), dtype=bool) for layer in self.layers[:-1])]

    def derive(self, assumed: Literals) -> Derivation:
        literals, held = [assumed[0]], [self.layers[0].hold(assumed[0])]
        for layer, more in zip(self.layers[1:], assumed[1:], strict=True):
            literals.append(held[-1] | more)
            held.append(layer.hold(literals[-1]))
        return Derivation(literals, held)

    def met_in(self, defaults: Literals, inputs: Flags) -> Flags:
        """For each row of input literals, whether the goal's premise holds in the world of these defaults.

        There an atom has its default value unless the row or a conditional says otherwise. So if every atom
        has a default, the world falsifies no conditional.
        """
        held = inputs
        for layer, default in zip(self.layers, defaults, strict=True):
            held = layer.hold(held | (default & ~negations(held)))
        return self.met_by(held)

    def may_be_met_in(self, defaults: Literals, first: Flags) -> Flags:
        """Whether it can hold there, if of the first layer's premises at most those in `first` do."""
        held = first
        for layer, default in zip(self.layers[1:], defaults[1:], strict=True):
            held = layer.hold(held | default)
        return self.met_by(held)

    def wanted(self, derivation: Derivation) -> list[Flags]:
        """For each layer, the literals of undecided atoms that could still help to meet the goal.

        Reasoning by cases gains nothing unless both literals of some atom are wanted.
        """
        wanted: list[Flags] = []
        for layer, literals, held in reversed(list(zip(self.layers, *derivation))):
            possible = layer.hold(~negations(literals))
            helpful = wanted[-1] if wanted else self.met_by(possible) & ~self.met_by(held)
            mentioned = layer.mentions[:, helpful & possible & ~held].any(axis=1)
            wanted.append(mentioned & ~literals & ~negations(literals))
        return wanted[::-1]
