"""The states of the inputs and of the network's own outputs, decided exactly. Floats only filter."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from verify.core import deadline
from verify.domains.rows import Rows
from verify.domains.witness import Point
from verify.errors import Undecided
from verify.exact import Interval, Rational
from verify.exact.arrays import exact_array
from verify.extraction.margins import ACTIVE, INACTIVE, UNDECIDED, States
from verify.extraction.rounding import outputs_with_error
from verify.extraction.sufficient import Extraction
from verify.networks.evaluate import enclose_head, enclose_scores
from verify.networks.network import Network
from verify.networks.operators import Head
from verify.networks.stages import has_softmax

_MOST_BITS = 2**14
_SAMPLES = 100
_LEVELS = (0, 1, 0.5)
"""Inactive, active and undecided at every τ."""


def input_states(extraction: Extraction, rows: Rows) -> States:
    active = _compare_scaled(extraction.network, rows, 1 - extraction.tau) >= 0
    return active.astype(np.int8) - (_compare_scaled(extraction.network, rows, extraction.tau) <= 0)


def network_states(extraction: Extraction, rows: Rows) -> States:
    """The states of the outputs, as the network itself computes them."""
    if not extraction.tau:
        return np.zeros((len(rows), extraction.network.shape[-1]), np.int8)
    outputs, error = outputs_with_error(extraction.logistic_in_user_units, rows.floats)
    surplus = abs(outputs - 0.5) - (0.5 - float(extraction.tau))
    states = np.select([surplus <= 0, outputs > 0.5], [UNDECIDED, ACTIVE], INACTIVE).astype(np.int8)
    for row in np.flatnonzero(~(abs(surplus) > error).all(axis=1)).tolist():
        states[row] = network_states_at(extraction, rows.exact(row))
    return states


def input_states_at(extraction: Extraction, point: Sequence[Rational]) -> States:
    """The states of one input, given in the user's units."""
    scaler = extraction.network.scaler
    scaled = exact_array(point) * scaler.factor + scaler.offset if scaler else point
    return np.array([_state(Interval(value, value), extraction.tau) for value in scaled], dtype=np.int8)


def network_states_at(extraction: Extraction, point: Sequence[Rational]) -> States:
    """The states of the outputs at one input, from ever tighter enclosures of the original network."""
    network, tau, bits = _centred(extraction.network), extraction.tau, 64
    if not tau:
        return np.zeros(network.shape[-1], dtype=np.int8)
    while bits <= _MOST_BITS:
        deadline.check()
        states = [_state(output, tau) for output in _enclose_rescaled(network, point, bits)]
        if None not in states:
            return np.array(states, dtype=np.int8)
        bits *= 4
    raise Undecided(f"an output is within 2^-{_MOST_BITS} of tau or 1 - tau, so its state can't be told")


def sample_inputs(extraction: Extraction) -> list[Point]:
    """One input for each pattern of states, or for a seeded choice of them; the corners first."""
    width, scaler = extraction.network.shape[0], extraction.network.scaler
    if len(_LEVELS) ** width <= _SAMPLES:
        scaled = np.array(sorted(product(_LEVELS, repeat=width), key=lambda row: row.count(0.5)))
    else:
        rng, size = np.random.default_rng(0), (_SAMPLES // 2, width)
        scaled = np.vstack([rng.choice(_LEVELS[:2], size), rng.choice(_LEVELS, size)])
    points = [scaler.unscale(row) if scaler else tuple(exact_array(row)) for row in scaled]
    box = extraction.box
    return list(dict.fromkeys(each if box.holds(each) else box.nearest(map(float, each)) for each in points))


def _compare_scaled(network: Network, rows: Rows, level: Rational) -> States:
    """The sign of each scaled value minus the level."""
    levels = [Rational(level)] * network.shape[0]
    if network.scaler is None:
        return rows.compare(levels)
    return rows.compare(network.scaler.unscale(levels)) * np.sign(network.scaler.factor).astype(np.int8)


def _state(value: Interval, tau: Rational) -> int | None:
    if value.low >= 1 - tau:
        return ACTIVE
    if value.high <= tau:
        return INACTIVE
    return UNDECIDED if tau < value.low and value.high < 1 - tau else None


def _centred(network: Network) -> Network:
    """Under softmax, take the first score from all of them, so that equal scores are exactly 0."""
    if not has_softmax(network):
        return network
    *hidden, last = network.layers
    centred = last.but(weights=last.weights - last.weights[0], bias=last.bias - last.bias[0])
    return replace(network, layers=(*hidden, centred))


def _enclose_rescaled(network: Network, point: Sequence[Rational], bits: int) -> list[Interval]:
    """The outputs as values in [0, 1]."""
    scores = enclose_scores(network, point, bits)
    if network.head and (curve := network.head.curve):
        outputs, span = network.head.enclose(scores, bits), curve.span
        return [Interval(*((end - span.low) / span.width for end in output)) for output in outputs]
    if any(map(any, scores)):
        return enclose_head(Head.SOFTMAX, scores, bits)
    share = Rational(1, len(scores))  # the one rational value of a softmax, which can equal τ
    return [Interval(share, share)] * len(scores)
