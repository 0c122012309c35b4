"""Lexicographic inference: compare the fewest conditionals that each side falsifies, layer by layer."""

from collections.abc import Iterator

from verify.checks.reasoning.proof.grounds import System
from verify.checks.reasoning.search.ranking import Finding, Ranking, Witness, system_z


def lexicographic(ranking: Ranking, verified: int, falsified: int) -> Finding:
    grounds, verifying, falsifying = system_z(ranking, verified, falsified)
    if not verifying or not falsifying or verifying.rank != falsifying.rank:
        return Finding.comparing(System.LEX, grounds.inferred, verifying, falsifying)
    layers = range(verifying.rank - 1, -1, -1)
    rivals = zip(layers, _optima(ranking, verified, layers), _optima(ranking, falsified, layers))
    for layer, verifying, falsifying in rivals:
        if lead := len(falsifying.falsified[layer]) - len(verifying.falsified[layer]):
            return Finding.comparing(System.LEX, lead > 0, verifying, falsifying)
    return Finding.comparing(System.LEX, False, verifying, falsifying)


def _optima(ranking: Ranking, literal: int, layers: range) -> Iterator[Witness]:
    """After each layer, a world of the literal that is the best so far.

    This is core-guided MaxSAT (OLL). A core of wishes gives way to the wish that at most one of them fails,
    which in turn gives way to "at most two". The wishes that remain describe all the best worlds.
    """
    settled = [ranking.at_most[len(layers)], literal]
    for layer in layers:
        wishes: dict[int, Iterator[int]] = {ranking.kept[index]: iter(()) for index in ranking.layers[layer]}
        while not (witness := ranking.witness([*settled, *wishes])):
            core = [wish for wish in ranking.solver.sat.core() if wish in wishes]
            failures = ranking.clauses.counts([-wish for wish in core])
            next(failures)  # one of them is bound to fail
            for counter in [*map(wishes.pop, core), failures]:
                if too_many := next(counter, None):
                    wishes[-too_many] = counter
        settled += wishes
        yield witness
