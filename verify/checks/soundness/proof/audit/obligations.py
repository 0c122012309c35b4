"""Propositions 2 to 4 and Lemma 1 on one network, as one unsatisfiable script per neuron and claim."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from verify.beliefs.proposition import BOTTOM
from verify.checks.soundness.proof.audit.encoding import PremiseScript, StateSet
from verify.checks.soundness.proof.audit.premises import Audited, AuditedNeuron
from verify.core.smtlib import any_of

STATES_CONCERNED = {
    "proposition-2": (True,),
    "proposition-3": (False,),
    "proposition-4": (True, False),
    "lemma-1": (True, False),
}
"""The claims about premises, and whether each speaks of being active (True) or inactive (False)."""
EXACTNESS = ("proposition-2", "proposition-3")
"""These also claim that no sufficient set is left out, so they speak of absent premises too."""
FIRST_BITS = 64
"""Of the enclosures of logarithms."""


class Obligation(NamedTuple):
    """A model of the script breaks the claim, unless the enclosures of its logarithms are too wide."""

    claim: str
    neuron: AuditedNeuron
    script: str
    states: StateSet
    values: list[str]


def obligations(audited: Audited, claims: Iterable[str], bits: int) -> Iterator[Obligation]:
    for claim in claims:
        for neuron in audited.neurons.values():
            if claim in EXACTNESS or has_premises(neuron, claim):
                script = PremiseScript(f"unsat: {claim} holds of {neuron.name}", bits)
                states, values, violation = _encode_violation(script, claim, neuron)
                yield Obligation(claim, neuron, script.asking(violation), states, values)


def joint_script(audited: Audited, claims: Sequence[str]) -> str:
    """All the obligations as one script."""
    script = PremiseScript(
        f"unsat proves {', '.join(claims)}; sat refutes, but for the width of each log", FIRST_BITS
    )
    cases = product(claims, audited.neurons.values())
    return script.asking(any_of([_encode_violation(script, claim, neuron)[2] for claim, neuron in cases]))


def has_premises(neuron: AuditedNeuron, claim: str) -> bool:
    """Whether the neuron has the conditionals that the claim is about."""
    present = (neuron.premises[state] is not BOTTOM for state in STATES_CONCERNED[claim])
    return all(present) if claim == "lemma-1" else any(present)


def _encode_violation(
    script: PremiseScript, claim: str, neuron: AuditedNeuron
) -> tuple[StateSet, list[str], str]:
    """New unknowns for the parents' states and values, and the condition under which they break the claim."""
    targets, premises = neuron.targets, neuron.premises
    parents, states = targets[True].parents, script.state_set(neuron.parents)
    if claim == "lemma-1":
        return (
            states,
            [],
            f"(and {script.meets(premises[True], states)} {script.meets(premises[False], states)})",
        )
    values = script.values(parents, script.superset(states) if claim == "proposition-4" else states)
    violations = []
    for active in STATES_CONCERNED[claim]:
        met = script.meets(premises[active], states)
        violations.append(f"(and {met} (not {script.reached_at(targets[active], values)}))")
        if claim in EXACTNESS:
            violations.append(f"(and (not {met}) {script.reached_throughout(targets[active], states)})")
    return states, values, any_of(violations)
