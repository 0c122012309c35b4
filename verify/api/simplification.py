"""Find a simpler network, and prove that it stays close to the original."""

import numpy as np

from verify import deadline
from verify.checks.closeness import check_close
from verify.checks.questions import in_floats
from verify.errors import InputError, Undecided
from verify.exact import Box, Rational, brief
from verify.networks.evaluate import float_outputs
from verify.networks.network import Network
from verify.translations.simplification import Rounder
from verify.verdict import Verdict

_SAMPLES = 512
_HEADROOM = 0.6
"""Sampling misses the worst input, and a proof is quick only if it has room to spare."""
_SECONDS_PER_PROOF = 1.5
_ATTEMPTS = 60


@in_floats()
def simplify(network: Network, box: Box, epsilon: Rational) -> tuple[Network, Verdict]:
    """A network with short fractions and fewer weights, and the proof that its outputs are within epsilon.

    Rounding gets finer until the proof succeeds in good time. Raises `Undecided`.
    """
    if epsilon <= 0:
        raise InputError(f"the error allowed to a simplification must be positive, not {brief(epsilon)}")
    low, high = np.array(box, dtype=np.float64).T
    rows = low + np.random.default_rng(0).uniform(-0.25, 1.25, (_SAMPLES, len(box))).clip(0, 1) * (high - low)
    outputs, rounder = float_outputs(network, rows), Rounder(network, box)
    allowed = float(min(epsilon, 2**100))
    tolerance, seconds = 4 * allowed, _SECONDS_PER_PROOF
    for _ in range(_ATTEMPTS):
        candidate = rounder.rounded(tolerance)
        excess = abs(float_outputs(candidate, rows) - outputs).max() / (_HEADROOM * allowed)
        if excess > 1:
            tolerance /= min(max(excess, 1.2), 8)
            continue
        try:
            with deadline.limit(seconds):
                verdict = check_close(network, candidate, box, epsilon)
        except Undecided:
            deadline.check("no simpler network proved close yet")
            tolerance, seconds = tolerance / 3, 1.5 * seconds
            continue
        if verdict.proved:
            return candidate, verdict
        tolerance /= 1.5
    raise Undecided("no rounding could be proved that close; allow a larger error")
