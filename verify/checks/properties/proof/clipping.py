"""Multipliers that narrow the first layer by one constraint, after Clip-and-Verify (Zhou et al., 2025).

Where s · x + o ≤ 0, any λ ≥ 0 gives g · x ≥ (g + λ s) · x + λ o. So they are advice, and need no checking.
"""

import numpy as np

from verify.exact.arrays import Floats


def clipping_multipliers(gains: Floats, slopes: Floats, widths: Floats, slack: Floats) -> Floats:
    """For each row, the best λ for the gains and for their negation. `slack` is −min(s · x + o).

    It is a fractional knapsack: inputs leave the constraint's best corner in order of gain per cost, and λ is
    that ratio where the slack runs out.
    """
    ratios = gains / slopes
    order, rows = ratios.argsort(axis=1), np.arange(len(gains))
    spent = np.take_along_axis(np.abs(slopes) * widths, order, axis=1).cumsum(axis=1)
    last = (spent > slack[:, None]).argmax(axis=1), (spent >= (spent[:, -1] - slack)[:, None]).argmax(axis=1)
    found = np.array([-ratios[rows, order[rows, last[0]]], ratios[rows, order[rows, last[1]]]])
    return np.where(np.isfinite(found) & (found > 0) & (spent[:, -1] > slack), found, 0)
