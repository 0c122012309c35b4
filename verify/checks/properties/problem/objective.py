"""A quantity to minimise, written as a condition: a comparison is its excess, `AnyOf` min, and `AllOf` max.

So the quantity is below a level exactly where the condition holds with each bound raised by that level.
"""

from collections.abc import Sequence

from verify.checks.properties.problem.rewriting import substitute
from verify.exact import Interval, Rational
from verify.networks.condition import AllOf, Case, Comparison, Condition, fold

Objective = Condition


def value_of(objective: Objective, point: Sequence[Rational], scores: Sequence[Interval]) -> Rational:
    """At least the objective's value, and equal to it if the scores are points."""
    return fold(objective, lambda part: part.excess(point, scores).high, max, min)


def below(case: Case, objective: Objective, level: Rational | None) -> Case:
    """The inputs of the case at which the objective is less than the level. None is infinity."""
    if level is None:
        return case
    less = substitute(objective, lambda part: Comparison(part.inputs, part.scores, part.bound + level, True))
    return Case(case.box, AllOf((case.condition, less)))
