"""Branch and bound against plain Z3 and against sampling. Every certificate must replay, too."""

import numpy as np

from support.bounds import KINKED, SMOOTH, random_case, random_network, random_shape, samples
from verify.checks.properties.search.reachability import check_unreachable
from verify.networks.condition import fold
from verify.networks.evaluate import float_scores


def _replayed(network, case):
    verdict = check_unreachable(network, *case)
    (verdict.counterexample or verdict.certify()).check()
    return verdict


def against_z3(seed):
    rng, whole = np.random.default_rng(seed), seed % 3 == 0
    network = random_network(rng, random_shape(rng), KINKED, whole=whole)
    case = random_case(rng, network, whole=whole)
    assert _replayed(network, case).status == check_unreachable(network, *case, engine="z3").status


def against_sampling(seed):
    rng = np.random.default_rng(seed)
    network = random_network(rng, random_shape(rng), SMOOTH + KINKED[:1])
    case = random_case(rng, network)
    if _replayed(network, case).proved:
        rows = samples(rng, case.box, 3000)
        scores = float_scores(network, rows)

        def clearly_holds(part):
            terms = [float(c) * rows[:, i] for i, c in part.inputs]
            terms += [float(c) * scores[:, i] for i, c in part.scores]
            return sum(terms, np.zeros(len(rows))) < float(part.bound) - 1e-9

        assert not fold(case.condition, clearly_holds, np.logical_and.reduce, np.logical_or.reduce).any()


CASES = {"property, piecewise linear": against_z3, "property, sigmoid and tanh": against_sampling}
