"""The states of the inputs and of the network's own outputs, decided exactly. Floats only filter."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from verify import deadline
from verify.errors import Undecided
from verify.exact import Interval, Rational
from verify.extraction.margins import ACTIVE, INACTIVE, UNDECIDED, States
from verify.extraction.sufficient import Extraction
from verify.networks.evaluate import enclose_head, enclose_scores
from verify.networks.network import Head, Layer, Network, exact_array

_MOST_BITS = 2**14


def input_states_at(extraction: Extraction, point: Sequence[Rational]) -> States:
    """The states of one input, given in the user's units."""
    scaled, tau = _scaled(extraction.network, point), extraction.tau
    return np.array([_state(Interval(value, value), tau) for value in scaled], dtype=np.int8)


def network_states_at(extraction: Extraction, point: Sequence[Rational]) -> States:
    """The states of the outputs at one input, by tightening enclosures until they tell."""
    network, tau = _centred(extraction.logistic), extraction.tau
    if not tau:
        return np.zeros(network.shape[-1], dtype=np.int8)
    scaled, bits = _scaled(extraction.network, point), 64
    while bits <= _MOST_BITS:
        deadline.check()
        scores = enclose_scores(network, scaled, bits)
        outputs = enclose_head(network.head, scores, bits)
        if network.head is Head.SOFTMAX and not any(map(any, scores)):
            share = Rational(1, len(scores))  # the one rational value of a softmax, which can equal τ
            outputs = [Interval(share, share)] * len(scores)
        states = [_state(output, tau) for output in outputs]
        if None not in states:
            return np.array(states, dtype=np.int8)
        bits *= 4
    raise Undecided(f"an output is within 2^-{_MOST_BITS} of tau or 1 - tau, so its state can't be told")


def _scaled(network: Network, point: Sequence[Rational]) -> list[Rational]:
    scaler = network.scaler
    return list(exact_array(point) * scaler.factor + scaler.offset if scaler else point)


def _state(value: Interval, tau: Rational) -> int | None:
    if value.low >= 1 - tau:
        return ACTIVE
    if value.high <= tau:
        return INACTIVE
    return UNDECIDED if tau < value.low and value.high < 1 - tau else None


def _centred(logistic: Network) -> Network:
    """Under softmax, take the first score from all of them, so that equal scores are exactly 0."""
    if logistic.head is not Head.SOFTMAX:
        return logistic
    *hidden, last = logistic.layers
    return replace(
        logistic, layers=(*hidden, Layer(last.weights - last.weights[0], last.bias - last.bias[0]))
    )
