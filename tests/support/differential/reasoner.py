"""The conditional reasoner against the enumeration of all worlds."""

import random
from itertools import combinations

import verify
from support.worlds import SYSTEMS, Enumeration, random_base, random_conditional, random_threshold
from verify.beliefs.base import BeliefBase, Conditional
from verify.beliefs.proposition import all_of, any_of, atom
from verify.encoders.beliefs.worlds import WorldSolver
from verify.errors import InputError


def draw(seed):
    """A base that is plain, has narrow thresholds or has wide ones, and more often than not is consistent."""
    rng = random.Random(seed)
    atoms, thresholds = rng.choice([(3, 0), (4, 0), (5, 0), (6, 0), (5, 0.3), (8, 0.3)])
    return rng, random_base(rng, atoms, rng.randint(0, 8), thresholds, rng.random() < 0.6), thresholds


def check_consistency(base, engine):
    referee, verdict = Enumeration(base), verify.consistent(base, engine=engine)
    assert verdict.partition == [[base.conditionals[index] for index in layer] for layer in referee.partition]
    assert verdict.proved == (not referee.infinite)
    assert verdict.weakly_consistent == bool(referee.possible)
    if verdict.proved:
        verdict.certify().check()
    else:
        assert referee.partition_of(verdict.core)[1]
        assert not any(
            referee.partition_of(rest)[1] for rest in combinations(verdict.core, len(verdict.core) - 1)
        )


def check_queries(base, queries, system, replay=False):
    referee = Enumeration(base)
    try:
        verdict = verify.query(base, queries, system=system)
    except InputError:
        assert not referee.possible
        return
    assert referee.possible
    assert list(map(bool, verdict.answers)) == [referee.infers(query, system) for query in queries]
    assert all(answer.to_json()["reason"] for answer in verdict.answers)
    if replay:
        (verdict.counterexample or verdict.certify()).check()


def telling_queries(rng, base, thresholds):
    """Random ones, and ones whose premise forces an exception, on which the systems differ."""
    queries = [random_conditional(rng, base.signature, thresholds) for _ in range(2)]
    for _ in range(4 if base.conditionals else 0):
        kept, one, other = rng.choices(base.conditionals, k=3)
        premise = rng.choice(
            [kept.premise & one.falsified, any_of([one.falsified, other.falsified & kept.falsified])]
        )
        queries.append(Conditional(rng.choice([kept.consequent, kept.material]), premise))
    return queries


def consistency(seed):
    check_consistency(draw(seed)[1], "z3" if seed % 4 == 0 else "sat")


def inference(seed):
    rng, base, thresholds = draw(seed)
    check_queries(base, telling_queries(rng, base, thresholds), SYSTEMS[seed % 5], replay=seed % 3 == 0)


def ranks(seed):
    rng, base, thresholds = draw(seed)
    if (referee := Enumeration(base)).possible:
        formulas = [query.falsified for query in telling_queries(rng, base, thresholds)]
        world = frozenset(name for name in base.signature if rng.random() < 0.5)
        expected = [*map(referee.rank, formulas), referee.world_rank(world)]
        assert verify.rank(base, formulas, worlds=[world]).ranks == expected


def thresholds(seed):
    rng, signature = random.Random(seed), tuple("abcdefgh")
    referee, solver = Enumeration(BeliefBase(signature, ())), WorldSolver()
    pool = [random_threshold(rng, signature) for _ in range(5)] + [atom(name) for name in signature[:3]]
    for _ in range(6):
        assumed = [rng.choice([each, ~each]) for each in rng.sample(pool, 4)]
        world = solver.solve(assumed)
        if world is None:
            assert set(solver.core()) <= set(assumed)
            assert not referee.models(all_of(solver.core()))
        else:
            assert world in referee.models(all_of(assumed))


CASES = {"consistency": consistency, "inference": inference, "ranks": ranks, "thresholds": thresholds}
