"""Are a base's premises exactly the sufficient (in)activators of a network? Z3 searches for a fault."""

from collections.abc import Iterator
from dataclasses import replace

from verify.checks.soundness.proof.audit.obligations import (
    EXACTNESS,
    FIRST_BITS,
    STATES_CONCERNED,
    Obligation,
    obligations,
)
from verify.checks.soundness.proof.audit.premises import Audited, Fault, PremiseFault
from verify.core import deadline
from verify.domains.witness import simplify_point
from verify.solvers.smt import Assignment, solve


def find_fault(audited: Audited, claim: str) -> tuple[PremiseFault | None, int]:
    """A fault if there is one, and the precision of the logarithms that it took to tell."""
    bits = FIRST_BITS
    while violated := _first_violated(audited, claim, bits):
        for candidate in _candidates(audited, *violated):
            if candidate.stands:
                return _simplified(candidate), bits
        bits *= 2  # the model used the slack in an enclosure
    return None, bits


def _first_violated(audited: Audited, claim: str, bits: int) -> tuple[Obligation, Assignment] | None:
    positions = {name: position for position, name in enumerate(audited.neurons)}
    for obligation in obligations(audited, [claim], bits):
        done = positions[obligation.neuron.name]
        deadline.report(f"{claim} proved of {done} of {len(positions)} neurons", done / len(positions))
        if (model := solve(obligation.script)) is not None:
            return obligation, model
    return None


def _candidates(audited: Audited, obligation: Obligation, model: Assignment) -> Iterator[PremiseFault]:
    states = {
        name: bool(model[on]) for name, (on, off) in obligation.states.items() if model[on] or model[off]
    }
    name, values = obligation.neuron.name, tuple(model[value] for value in obligation.values)
    if obligation.claim == "lemma-1":
        yield PremiseFault(audited, Fault.CLASH, name, True, states)
        return
    for active in STATES_CONCERNED[obligation.claim]:
        yield PremiseFault(audited, Fault.INSUFFICIENT, name, active, states, values)
        if obligation.claim in EXACTNESS:
            yield PremiseFault(audited, Fault.MISSING, name, active, states)


def _simplified(fault: PremiseFault) -> PremiseFault:
    """The same fault with fewer states and shorter values."""
    for name in fault.states:
        fewer = replace(
            fault, states={other: state for other, state in fault.states.items() if other != name}
        )
        if deadline.remaining() and fewer.stands:
            fault = fewer
    if not fault.values:
        return fault
    values = simplify_point(fault.values, fault.box, lambda point: replace(fault, values=point).stands)
    return replace(fault, values=values)
