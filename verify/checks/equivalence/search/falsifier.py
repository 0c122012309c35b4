"""Look for an input at which the models differ. Floats suggest inputs, and exact arithmetic judges them."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from verify.checks.equivalence.problem import Equivalence
from verify.checks.equivalence.proof.difference import Difference
from verify.checks.equivalence.search.simulation import ExactRun, Simulation, exact_point, floats, snapped
from verify.checks.equivalence.search.stage import Round
from verify.domains.witness import simplify_point
from verify.encoders.normal_form.forms import Form
from verify.exact import Box, Rational
from verify.exact.algebraic import Algebraic, Real
from verify.exact.arrays import Floats

_SAMPLES = 256
_NEIGHBOURS = 48
_EXACT_TRIALS = 3
_CLIMBING_STEPS = 8
_BISECTIONS = 56


class Differ(Exception):
    """Ends the search from any depth."""

    def __init__(self, witness: Difference) -> None:
        self.witness = witness


def sample(box: Box) -> Floats:
    """The centre, the lowest and the highest corner, then random corners and inner points in turn."""
    rng = np.random.default_rng(0)
    shares = rng.random((_SAMPLES, len(box)))
    shares[3::4] = shares[3::4] < rng.random((_SAMPLES // 4, 1))
    shares[:3] = [[0.5], [0.0], [1.0]]
    low, high = _ends(box)
    return snapped(low * (1 - shares) + high * shares, box)


class Falsifier:
    """Each method raises `Differ` if it succeeds."""

    def __init__(self, question: Equivalence, stage: Round, samples: Floats) -> None:
        self.samples = samples
        """Grows by the inputs that told two values apart, so that they are not confused again."""
        self._question, self._graph, self._differences = question, stage.graph, stage.differences
        self._simulation = Simulation(stage.graph, stage.differences)
        self._rng = np.random.default_rng(stage.number)

    def try_floats(self, points: Floats, promise: Floats | None = None) -> None:
        """Floats miss tiny differences, so the most promising points are tried whatever floats say."""
        gaps = abs(self._simulation(points := snapped(points, self._graph.box))).max(axis=0)
        chosen = [index for index in np.argsort(-gaps)[:_EXACT_TRIALS] if gaps[index]]
        chosen += list(np.argsort(-promise, kind="stable")[:_EXACT_TRIALS]) if promise is not None else []
        for index in dict.fromkeys(chosen):
            self.try_exactly(exact_point(points[index], self._graph.box))

    def try_exactly(self, point: Sequence[Real]) -> None:
        if not (gap := self._gap(point)):
            return
        rounded = [x.enclosure().low if isinstance(x, Algebraic) else x for x in point]
        simple = simplify_point(rounded, self._graph.box, lambda near: 2 * self._gap(near) >= gap)
        for witness in (Difference(self._question, tuple(each)) for each in (simple, point)):
            if self._graph.box.holds(witness.point) and witness.gap:
                raise Differ(witness)

    def try_around(self, values: Mapping[int, Real]) -> None:
        """Some inputs, by their index, must have these values. The others are free."""
        points = self.samples[:_NEIGHBOURS].copy()
        points[:, list(values)] = floats(values.values())
        points = snapped(points, self._graph.box)
        gaps = abs(self._simulation(points)).max(axis=0)
        for index in np.argsort(-gaps, kind="stable")[:_EXACT_TRIALS]:
            free = exact_point(points[index], self._graph.box)
            self.try_exactly([values.get(place, value) for place, value in enumerate(free)])
        self.try_floats(self._neighbours(points[0]))
        self.samples = np.vstack([self.samples, points[:1]])

    def pursue(self, form: Form, switches: Sequence[Form]) -> bool:
        """Search where the `switches` are extreme or change sign. Says if `form` was seen to be nonzero."""
        watched = Simulation(self._graph, switches)
        aims = [np.ones(len(switches)), *np.eye(len(switches)), *-np.eye(len(switches))]
        found = [self._neighbours(self._climb(watched, aim)) for aim in aims]
        points = snapped(np.vstack([*found, *self._kinks(watched)]), self._graph.box)
        [sizes] = abs(Simulation(self._graph, [form])(points))
        self.try_floats(points, sizes * (1 + (watched(points) > 0).sum(axis=0)) ** 4 if sizes.any() else None)
        best = points[sizes.argmax()]
        if not ExactRun(self._graph, exact_point(best, self._graph.box))(form):
            return False
        self.samples = np.vstack([self.samples, best])
        return True

    def _gap(self, point: Sequence[Real]) -> Real:
        return max(map(abs, map(ExactRun(self._graph, point), self._differences)), default=Rational(0))

    def _neighbours(self, point: Floats) -> Floats:
        """The point, and others at every distance from it."""
        shares = np.append(0, 0.5 ** np.geomspace(1, 48, _NEIGHBOURS - 1))[:, None]
        return point + shares * (self._rng.permutation(self.samples)[:_NEIGHBOURS] - point)

    def _climb(self, watched: Simulation, aim: Floats) -> Floats:
        """Raise the least of the signed switches, by steps towards the corner that its slopes point to."""
        spreads = np.ptp(watched(self.samples), axis=1)
        weights = (aim / np.where(spreads > 0, spreads, 1))[aim != 0, None]

        def height(points: Floats) -> Floats:
            return (weights * watched(points)[aim != 0]).min(axis=0)

        low, high = _ends(self._graph.box)
        point = self.samples[height(self.samples).argmax()]
        for _ in range(_CLIMBING_STEPS):
            heights = height(np.vstack([point, point + np.diag((high - low) / 1024)]))
            corner = np.where(heights[1:] > heights[0], high, np.where(heights[1:] < heights[0], low, point))
            line = point + np.append(0, 0.5 ** np.arange(8))[:, None] * (corner - point)
            if not (best := height(line).argmax()):
                break
            point = line[best]
        return point

    def _kinks(self, watched: Simulation) -> Iterable[Floats]:
        """A narrow difference lies between the kinks of ReLUs, so bisection lands in it or beside it."""
        for index, signs in enumerate(watched(self.samples) > 0):
            if signs.any() and not signs.all():
                below, above = (self._rng.choice(self.samples[each], _NEIGHBOURS) for each in (~signs, signs))
                for _ in range(_BISECTIONS):
                    middle = (below + above) / 2
                    is_above = watched(middle)[index, :, None] > 0
                    below, above = np.where(is_above, below, middle), np.where(is_above, middle, above)
                yield above


def _ends(box: Box) -> Floats:
    return np.array([floats(side) for side in box]).reshape(-1, 2).T
