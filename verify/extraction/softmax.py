"""A softmax class may be able to beat each rival, but not all at once. Its premise then has no world."""

from collections import defaultdict
from contextlib import suppress

import numpy as np

from verify.beliefs.proposition import Kind, Proposition
from verify.encoders.beliefs.worlds import WorldSolver
from verify.errors import Undecided
from verify.exact import ZERO, Rational
from verify.extraction.minimal import Inequality

_NARROW = 12
"""Up to this many parents, the SAT solver is quick on its own."""


def is_satisfiable(conjunction: Proposition) -> bool:
    """A weighted sum of the constraints can show at once what a SAT solver takes exponential time for."""
    parents = list(dict.fromkeys(_atom_of(literal) for part in conjunction.args for literal in part.args))
    if len(parents) > _NARROW:
        inequalities = [Inequality.of(part) for part in conjunction.args]
        with suppress(Undecided):
            if _sum_fails(inequalities, _hardest_factors(inequalities, parents), parents):
                return False
    return WorldSolver().solve([conjunction]) is not None


def _atom_of(literal: Proposition) -> Proposition:
    return ~literal if literal.op is Kind.NOT else literal


def _sum_fails(inequalities: list[Inequality], factors: list[Rational], parents: list[Proposition]) -> bool:
    """Exactly: no world satisfies the sum of the inequalities, each times its non-negative factor."""
    weights: dict[Proposition, Rational] = defaultdict(lambda: ZERO)
    for inequality, factor in zip(inequalities, factors):
        for literal, weight in inequality.weights.items():
            weights[literal] += factor * weight
    most = sum(max(weights[parent], weights[~parent]) for parent in parents)
    return most < sum(factor * inequality.bound for inequality, factor in zip(inequalities, factors))


def _hardest_factors(inequalities: list[Inequality], parents: list[Proposition]) -> list[Rational]:
    """The duals of a float linear program: maximise the least surplus, with each parent in [0, 1]."""
    from verify.solvers import lp

    totals = [sum(inequality.weights.values()) for inequality in inequalities]
    rows, needed = [], []
    for inequality, total in zip(inequalities, totals):
        pairs = [
            (inequality.weights.get(parent, 0), inequality.weights.get(~parent, 0)) for parent in parents
        ]
        rows.append([*((if_true - if_false) / total for if_true, if_false in pairs), -1.0])
        needed.append((inequality.bound - sum(if_false for _, if_false in pairs)) / total)
    matrix = np.array(rows)
    surplus = np.append(np.zeros(len(parents)), 1)
    layout = (
        np.arange(0, matrix.size + 1, len(surplus)),
        np.tile(np.arange(len(surplus)), len(rows)),
        matrix.ravel(),
    )
    program = lp.Program(
        -surplus, -surplus, np.ones_like(surplus), np.array(needed), np.full(len(rows), np.inf), *layout
    )
    duals = lp.Solver().solve(program).duals
    return [Rational(max(0.0, float(dual))) / total for dual, total in zip(duals, totals)]
