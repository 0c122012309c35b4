"""Approximate equivalence: outputs within a distance of each other, or the same class."""

import numpy as np

from verify.checks.properties.problem.classes import float_outputs
from verify.checks.properties.problem.pairs import class_places
from verify.checks.properties.problem.statements import Close, SameClass
from verify.checks.properties.search.answer import answer, in_floats, polished, refutation
from verify.core import deadline
from verify.core.verdict import Verdict
from verify.exact import Box, Rational
from verify.exact.arrays import Flags, Floats
from verify.networks.evaluate import float_scores
from verify.networks.network import Network

_SEGMENTS = 128
_HALVINGS = 56


def check_close(
    first: Network, second: Network, box: Box, epsilon: Rational, *, engine: str = "auto"
) -> Verdict:
    """Proved if no output, after the head, differs by more than epsilon. Raises `Undecided`."""
    return answer(Close((first, second), box, epsilon), engine=engine)


def check_same_class(first: Network, second: Network, box: Box, *, engine: str = "auto") -> Verdict:
    """Proved if both networks give every input of the box the same class. Raises `Undecided`."""
    statement = SameClass((first, second), box)
    question = statement.question
    if engine == "auto" and (row := _disagreement(first, second, box)) is not None:
        simple = polished(question, question.cases[0], box.nearest(row.tolist()))
        if (verdict := refutation(statement, simple, "bisection of a class boundary")) is not None:
            return verdict
    return answer(statement, engine=engine)


@in_floats()
def _disagreement(first: Network, second: Network, box: Box) -> Floats | None:
    """Similar networks disagree in a thin sheet along a boundary, which bisecting across it can't miss."""
    low, high = np.array(box, dtype=np.float64).T
    shares = np.random.default_rng(0).uniform(-0.5, 1.5, (2, _SEGMENTS, len(box))).clip(0, 1)
    near, far = low + shares * (high - low)
    start, places = _classes(first, near), class_places(first, second)
    rows = far
    for _ in range(_HALVINGS):
        deadline.check()
        classes = _classes(first, rows)
        if (differ := (classes != _classes(second, rows)[:, places]).any(axis=1)).any():
            return rows[differ.argmax()]
        crossed = (classes != start).any(axis=1, keepdims=True)
        near, far = np.where(crossed, near, rows), np.where(crossed, rows, far)
        rows = (near + far) / 2
    return None


def _classes(network: Network, rows: Floats) -> Flags:
    return float_outputs(network, float_scores(network, rows))
