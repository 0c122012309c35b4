"""Search for an input that System Z, on a synaptic base, classifies otherwise than the network."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from verify.beliefs.base import BeliefBase
from verify.checks.reasoning.proof.answers import Answers
from verify.checks.reasoning.proof.grounds import System
from verify.checks.reasoning.search.ranking import Ranking, system_z
from verify.checks.soundness.proof.audit.disagreement import Disagreement, classifying_queries
from verify.core import deadline
from verify.core.text import counted
from verify.domains.witness import Point
from verify.errors import Undecided
from verify.exact.arrays import exact_array
from verify.extraction.states import input_states_at
from verify.extraction.sufficient import Extraction

_SAMPLES = 100
_PATIENCE = 20_000
"""In inputs times conditionals. After that, a lesser disagreement than the opposite state will do."""
_LEVELS = (0, 1, 0.5)
"""Inactive, active and undecided at every τ."""
_MISSED, _INVENTED, _OPPOSITE = range(3)


def find_disagreement(extraction: Extraction, base: BeliefBase) -> Disagreement:
    """The gravest one on a sample of inputs. Raises `Undecided` if the sample has none."""
    ranking, points, gravest = Ranking(base), _sample(extraction), None
    for done, point in enumerate(points):
        if gravest and (_gravity(gravest) == _OPPOSITE or done * len(base.conditionals) > _PATIENCE):
            break
        deadline.report(f"no disagreement at {counted(done, 'input')}")
        found = [
            each for each in _comparisons(extraction, ranking, point) if each.z_state != each.network_state
        ]
        gravest = max([gravest, *found] if gravest else found, key=_gravity, default=None)
    if gravest is None:
        raise Undecided(
            f"the base agrees with the network on the {counted(len(points), 'input')} that were tried"
        )
    gravest.check()
    return gravest


def _gravity(disagreement: Disagreement) -> int:
    if not disagreement.z_state:
        return _MISSED
    return _OPPOSITE if disagreement.network_state else _INVENTED


def _sample(extraction: Extraction) -> list[Point]:
    """One input for each pattern of states, or for a seeded choice of them; the corners first."""
    width, scaler = extraction.network.shape[0], extraction.network.scaler
    if len(_LEVELS) ** width <= _SAMPLES:
        scaled = np.array(sorted(product(_LEVELS, repeat=width), key=lambda row: row.count(0.5)))
    else:
        rng, size = np.random.default_rng(0), (_SAMPLES // 2, width)
        scaled = np.vstack([rng.choice(_LEVELS[:2], size), rng.choice(_LEVELS, size)])
    return [scaler.unscale(row) if scaler else tuple(exact_array(row)) for row in scaled]


def _comparisons(extraction: Extraction, ranking: Ranking, point: Point) -> Iterator[Disagreement]:
    base, states = ranking.encoded.base, input_states_at(extraction, point)
    for output, name in enumerate(extraction.atoms[-1]):
        queries = classifying_queries(base, states, name)
        answers = tuple(
            (query, system_z(ranking, *ranking.encoded.sides(query)).grounds) for query in queries
        )
        yield Disagreement(extraction, point, output, Answers(base, System.Z, ranking.partition, answers))
