"""Search for an input that System Z, on a synaptic base, classifies otherwise than the network."""

from collections.abc import Iterator

from verify.beliefs.base import BeliefBase
from verify.checks.reasoning.proof.answers import Answers
from verify.checks.reasoning.proof.grounds import System
from verify.checks.reasoning.search.ranking import Ranking, system_z
from verify.checks.soundness.proof.audit.disagreement import Disagreement, classifying_queries
from verify.core import deadline
from verify.core.text import counted
from verify.domains.witness import Point
from verify.errors import Undecided
from verify.extraction.states import input_states_at, sample_inputs
from verify.extraction.sufficient import Extraction

_PATIENCE = 20_000
"""In inputs times conditionals. After that, a lesser disagreement than the opposite state will do."""
_MISSED, _INVENTED, _OPPOSITE = range(3)


def find_disagreement(extraction: Extraction, base: BeliefBase) -> Disagreement:
    """The gravest one on a sample of inputs. Raises `Undecided` if the sample has none."""
    ranking, points, gravest = Ranking(base), sample_inputs(extraction), None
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


def _comparisons(extraction: Extraction, ranking: Ranking, point: Point) -> Iterator[Disagreement]:
    base, states = ranking.encoded.base, input_states_at(extraction, point)
    for output, name in enumerate(extraction.atoms[-1]):
        queries = classifying_queries(base, states, name)
        answers = tuple(
            (query, system_z(ranking, *ranking.encoded.sides(query)).grounds) for query in queries
        )
        yield Disagreement(extraction, point, output, Answers(base, System.Z, ranking.partition, answers))
