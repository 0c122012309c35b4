"""System W: every falsifying world must be beaten by a verifying one.

Only as many worlds are compared as it takes. Find a minimal falsifying world that nothing found so far beats,
then a minimal verifying world that beats it, until one of the two searches fails.
"""

from verify.checks.reasoning.proof.grounds import Grounds, System
from verify.checks.reasoning.search.ranking import Finding, Ranking, Witness, system_z
from verify.core import deadline


def system_w(ranking: Ranking, verified: int, falsified: int) -> Finding:
    grounds, verifying, falsifying = system_z(ranking, verified, falsified)
    if not verifying or not falsifying or verifying.rank != falsifying.rank:
        return Finding.comparing(System.W, grounds.inferred, verifying, falsifying)
    level, unbeaten = ranking.at_most[falsifying.rank], ranking.clauses.fresh()
    winners = []
    while falsifying:
        loser = _minimal(ranking, [level, falsified], falsifying)
        if not (winner := _beating(ranking, [level, verified], loser)):
            finding = Finding.comparing(System.W, False, verifying, loser)
            break
        winners.append(winner.world)
        deadline.check()
        _exclude_beaten(ranking, unbeaten, winner)
        finding = Finding(Grounds(System.W, True, tuple(winners)), winner, loser)
        falsifying = ranking.witness([level, falsified, unbeaten])
    ranking.clauses.add([-unbeaten])
    return finding


def _within(ranking: Ranking, witness: Witness, layer: int) -> list[int]:
    """Literals that keep a world, in this layer, to what the witness falsifies."""
    return [ranking.kept[index] for index in ranking.layers[layer] if index not in witness.falsified[layer]]


def _shrunk(ranking: Ranking, assumptions: list[int], witness: Witness, layer: int) -> Witness:
    """A world whose falsified set in this layer is a minimal subset of the witness's."""
    for index in sorted(witness.falsified[layer]):
        if index in witness.falsified[layer]:
            smaller = [*assumptions, *_within(ranking, witness, layer), ranking.kept[index]]
            witness = ranking.witness(smaller) or witness
    return witness


def _minimal(ranking: Ranking, assumptions: list[int], witness: Witness) -> Witness:
    """The witness or a world that beats it, which in turn no world of the assumptions beats."""
    for layer in reversed(range(witness.rank)):
        witness = _shrunk(ranking, assumptions, witness, layer)
        assumptions = [*assumptions, *_within(ranking, witness, layer)]
    return witness


def _beating(ranking: Ranking, assumptions: list[int], loser: Witness) -> Witness | None:
    """A minimal world of the assumptions that beats the loser."""
    tied = assumptions
    for layer in reversed(range(loser.rank)):
        tied = [*tied, *_within(ranking, loser, layer)]
        if not (rival := ranking.witness(tied)):
            return None
        rival = _shrunk(ranking, tied, rival, layer)
        if rival.falsified[layer] != loser.falsified[layer]:
            return _minimal(ranking, assumptions, rival)
    return None


def _exclude_beaten(ranking: Ranking, guard: int, winner: Witness) -> None:
    """In each layer, a world must keep something that the winner falsifies, or else tie and go on."""
    for layer in reversed(range(winner.rank)):
        tie = ranking.clauses.fresh()
        ranking.clauses.add([-guard, tie, *(ranking.kept[index] for index in winner.falsified[layer])])
        ranking.clauses.pending += [[-tie, kept] for kept in _within(ranking, winner, layer)]
        guard = tie
