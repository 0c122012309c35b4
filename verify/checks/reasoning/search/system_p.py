"""System P: a query is inferred if the base never comes to tolerate its opposite."""

from verify.checks.reasoning.proof.grounds import Grounds, System
from verify.checks.reasoning.search.ranking import Finding, Ranking


def system_p(ranking: Ranking, verified: int, falsified: int) -> Finding:
    used, worlds = ranking.encoded.obstacles(falsified, range(len(ranking.kept)), [-verified])
    if used is None:
        return Finding(Grounds(System.P, False, tuple(worlds)))
    # The solver takes the infinite layer for granted, so its cores don't mention it.
    return Finding(Grounds(System.P, True, used=tuple(sorted({*used, *ranking.partition.infinite}))))
