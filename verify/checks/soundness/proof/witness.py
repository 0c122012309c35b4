"""An input at which a classifier decides an output against the network, with the reasoning behind it."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Annotated, NamedTuple

import numpy as np

from verify.checks.soundness.problem.claim import (
    STATE_NAMES,
    Classifier,
    Decision,
    Derivation,
    SoundnessProblem,
)
from verify.checks.soundness.problem.premises import literals_of
from verify.core import deadline
from verify.core.evidence import Stated, require
from verify.core.stored import INLINE, Form
from verify.core.text import counted
from verify.core.verdict import Json
from verify.domains.rows import rows_in_memory
from verify.domains.witness import SHOWN_INPUTS, InputWitness, StoredPoint
from verify.errors import Rejected
from verify.exact import Box
from verify.exact.arrays import Flags, Floats
from verify.extraction.margins import ACTIVE, INACTIVE, UNDECIDED, States
from verify.extraction.states import input_states, input_states_at, network_states_at
from verify.networks.evaluate import enclose_outputs, float_outputs
from verify.networks.network import Network

Splits = Sequence[tuple[int, int] | None]
"""A tree of cases: an atom's layer and index, then its active and its inactive case. None ends a case."""
Case = tuple[tuple[int, int], ...]
"""The assumed literals, each as its layer and index."""

SHOWN_CASES = 8
_UNFOUNDED = "the file's premises don't follow from the network's weights"
_INPUT_STATES = STATE_NAMES | {UNDECIDED: "ambiguous"}


class _StoredGoal(NamedTuple):
    claim: Annotated[SoundnessProblem, INLINE]
    output: int
    decided: str


_GOAL = Form(
    _StoredGoal,
    lambda goal: (goal.claim, goal.output, STATE_NAMES[goal.state]),
    lambda stored: SoundnessProblem.goal(*stored),
)


@dataclass(frozen=True, repr=False, eq=False)
class MisledInput(InputWitness):
    """What a counterexample has, however the classifier came to its decision."""

    goal: Annotated[Decision, INLINE, _GOAL]
    point: StoredPoint

    @property
    def box(self) -> Box:  # type: ignore[override]
        return self.goal.claim.reading.box

    @property
    def input_names(self) -> Sequence[str]:
        return self.goal.claim.network.inputs

    @abstractmethod
    def _decides(self, inputs: States) -> Flags:
        """For each row of input states, whether the same reasoning leads to the goal."""

    def _check_input(self) -> None:
        goal = self.goal
        require(self.box.holds(self.point), "the input doesn't scale into [0, 1]")
        state = network_states_at(goal.claim.reading, self.point)[goal.output]
        require(state != goal.state, f"the network agrees that {goal}")

    @cached_property
    def _states(self) -> States:
        return input_states_at(self.goal.claim.reading, self.point)

    @cached_property
    def _output(self) -> float:
        return float(enclose_outputs(self.goal.claim.network, self.point)[self.goal.output].high)

    @property
    def _disagreement(self) -> str:
        return f"{self.goal.claim.label} decides that {self.goal}, but the network gives {self._output:.4g}"

    def failure(self, rows: Floats) -> tuple[str, Floats]:
        goal, reading = self.goal, self.goal.claim.reading
        scaler = reading.network.scaler
        scaled = rows * scaler.factor.astype(float) + scaler.offset.astype(float) if scaler else rows
        outputs = float_outputs(reading.logistic, scaled)[:, goal.output]
        shortfall = 0.5 - float(reading.tau) - goal.state * (outputs - 0.5)
        met = self._decides(input_states(reading, rows_in_memory(rows, self.input_names)))
        label = f"how far the network is from '{goal}', where this reasoning decides it"
        return label, np.where(met, shortfall, np.minimum(shortfall, 0))

    def lines(self) -> list[str]:
        return [self._disagreement, self.input_line(), f"states: {self._states_text()}"]

    def _states_text(self) -> str:
        groups = []
        for state, word in _INPUT_STATES.items():
            if names := [name for name, own in zip(self.input_names, self._states) if own == state]:
                more = f" and {len(names) - SHOWN_INPUTS} more" if len(names) > SHOWN_INPUTS else ""
                groups.append(f"{', '.join(names[:SHOWN_INPUTS])}{more} {word}")
        return "; ".join(groups)

    def summary(self) -> Json:
        return {
            **super().summary(),
            **self.goal.to_json(),
            "network_output": self._output,
            "states": [_INPUT_STATES[state] for state in self._states.tolist()],
        }

    def stated(self) -> Stated:
        return self.goal.claim.stated()

    def subjects(self) -> Sequence[Network]:
        return [self.goal.claim.network]


@dataclass(frozen=True, repr=False, eq=False)
class SoundnessWitness(MisledInput):
    kind = "soundness.counterexample"

    splits: Splits

    def check(self) -> str:
        goal, claim = self.goal, self.goal.claim
        self._check_input()
        require(claim.is_entailment, f"reasoning by cases doesn't show what {claim.label} infers")
        if claim.classifier is not Classifier.CAUTIOUS and not claim.is_sufficient:
            raise Rejected(_UNFOUNDED)
        if not claim.splits_cases and any(self._cases()):
            raise Rejected(f"{claim.label} doesn't reason by cases")
        if not self._decides(self._states):
            raise Rejected(f"in one of the cases, the conditionals don't give that {goal}")
        return (
            self._disagreement if claim.is_sufficient else f"{_UNFOUNDED}; from those, {self._disagreement}"
        )

    def check_own(self) -> None:
        require(self.goal.claim.is_sufficient, _UNFOUNDED)

    def _cases(self) -> Iterator[Case]:
        pending: list[Case] = [()]
        widths = self.goal.claim.reading.logistic.shape[:-1]
        for split in self.splits:
            deadline.check()
            if not pending:
                raise Rejected("the case split goes on after its last case")
            case = pending.pop()
            if split is None:
                yield case
                continue
            layer, atom = split
            if not (0 <= layer < len(widths) and 0 <= atom < widths[layer]):
                raise Rejected("the case split is on an atom that the base doesn't have")
            pending += [(*case, (layer, widths[layer] + atom)), (*case, (layer, atom))]
        if pending:
            raise Rejected("the case split leaves out a case")

    def _derive(self, inputs: Flags, case: Case) -> Derivation:
        assumed = self.goal.only_inputs(inputs.copy())
        for layer, literal in case:
            assumed[layer][..., literal] = True
        return self.goal.derive(assumed)

    def _decides(self, inputs: States) -> Flags:
        met = [self.goal.met_by(self._derive(literals_of(inputs), case).held[-1]) for case in self._cases()]
        return np.logical_and.reduce(met)

    def _name(self, layer: int, literal: int) -> str:
        names = self.goal.claim.reading.atoms[layer]
        return names[literal] if literal < len(names) else f"!{names[literal - len(names)]}"

    def _conditionals(self, case: Case) -> list[str]:
        """Those that lead to the goal in one case, each with one minimal sufficient set as its premise."""
        goal = self.goal
        literals, held = self._derive(literals_of(self._states), case)
        own = goal.output + (goal.state == INACTIVE) * len(goal.claim.network.outputs)
        premises = np.flatnonzero(held[-1])[: None if goal.state == ACTIVE else 1]
        pending, texts = {own: premises.tolist()}, []
        for layer in reversed(range(len(goal.layers))):
            reasons = {
                each: goal.layers[layer].reasons(used, literals[layer]) for each, used in pending.items()
            }
            for literal, parents in sorted(reasons.items(), reverse=True):
                premise = ",".join(self._name(layer, parent) for parent in parents) or "Top"
                texts.append(f"({self._name(layer + 1, literal)}|{premise})")
            pending = {
                each: [each] for parents in reasons.values() for each in parents if (layer, each) not in case
            }
        return texts[::-1]

    def _reasoning(self, most: int | None = None) -> list[Json]:
        return [
            {"assumed": [self._name(*each) for each in case], "conditionals": self._conditionals(case)}
            for case in islice(self._cases(), most)
        ]

    def lines(self) -> list[str]:
        lines = super().lines()
        atoms = dict.fromkeys(self._name(*split) for split in self.splits if split)
        if atoms:
            lines.append(
                f"it reasons by cases on {', '.join(atoms)}, though a neuron may be in neither state:"
            )
        for case in self._reasoning(SHOWN_CASES):
            heading = f"  if {','.join(case['assumed'])}" if atoms else "conditionals"
            lines.append(f"{heading}: {', '.join(case['conditionals'])}")
        if (more := list(self.splits).count(None) - SHOWN_CASES) > 0:
            lines.append(f"  … and {counted(more, 'more case')}; --json has them all")
        if not self.goal.claim.is_sufficient:
            lines.append("the extracted premises don't follow from the network's weights")
        return lines

    def summary(self) -> Json:
        return super().summary() | {"cases": self._reasoning()}
