"""Exact rewriting of conditions."""

import math
from collections.abc import Callable, Container, Sequence

from verify.core import deadline
from verify.exact import ONE, ZERO, Interval, Rational
from verify.networks.condition import AllOf, AnyOf, Coefficients, Comparison, Condition, fold

TRUE, FALSE = AllOf(()), AnyOf(())

Direction = tuple[Coefficients, Coefficients]
"""A comparison's left side, scaled so that its first coefficient is ±1."""
Limit = tuple[Rational, bool]
"""Its bound on that scale, and whether equality is allowed. The smaller limit is the tighter."""


def within(box: Sequence[Interval]) -> list[Comparison]:
    """That each input lies in its side."""
    return [
        Comparison(((index, sign),), (), sign * end)
        for index, side in enumerate(box)
        for sign, end in zip((-ONE, ONE), side)
    ]


def conjuncts(conditions: Sequence[Condition]) -> list[Condition]:
    """The comparisons and disjunctions that must all hold, each once."""
    found: dict[int, Condition] = {}
    stack = list(reversed(conditions))
    while stack:
        if id(node := stack.pop()) not in found:
            found[id(node)] = node
            if isinstance(node, AllOf):
                stack.extend(reversed(node.parts))
    return [node for node in found.values() if not isinstance(node, AllOf)]


def substitute(condition: Condition, rewrite: Callable[[Comparison], Condition]) -> Condition:
    """Rewrite each comparison. Whatever is then without variables becomes `TRUE` or `FALSE`."""

    def decided(part: Comparison) -> Condition:
        deadline.check()
        new = rewrite(part)
        if isinstance(new, Comparison) and not (new.inputs or new.scores):
            return TRUE if new.allows(-new.bound) else FALSE
        return new

    def connect(parts: list[Condition], neutral: AllOf | AnyOf, absorbing: Condition) -> Condition:
        kept = tuple(part for part in parts if part is not neutral)
        if any(part is absorbing for part in kept):
            return absorbing
        return type(neutral)(kept) if len(kept) > 1 else next(iter(kept), neutral)

    return fold(
        condition,
        decided,
        lambda parts: connect(parts, TRUE, FALSE),
        lambda parts: connect(parts, FALSE, TRUE),
    )


def propagate(conditions: Sequence[Condition]) -> list[Condition] | None:
    """Conjuncts that say the same, without what their own comparisons decide. None on a contradiction.

    Floats can't show that `a ≤ b` and `a > b` never meet, so this is settled before any bounding.
    """
    known: dict[Direction, tuple[Limit, Comparison]] = {}

    def is_implied(part: Comparison) -> bool:
        direction, limit = _normalised(part)
        return direction in known and known[direction][0] <= limit

    def decide(part: Comparison) -> Condition:
        return TRUE if is_implied(part) else FALSE if is_implied(part.negated()) else part

    parts = conjuncts(conditions)
    while True:
        deadline.check()
        for part in parts:
            if isinstance(part, Comparison):
                direction, limit = _normalised(part)
                if is_implied(part.negated()) or (direction == ((), ()) and not part.allows(-part.bound)):
                    return None
                if any(direction) and (direction not in known or limit < known[direction][0]):
                    known[direction] = limit, part
        rest = substitute(AllOf(tuple(part for part in parts if isinstance(part, AnyOf))), decide)
        if rest is FALSE:
            return None
        parts = conjuncts([rest])
        if not any(isinstance(part, Comparison) for part in parts):
            return [*(part for _, part in known.values()), *parts]


def merge_equal_inputs(condition: Condition, count: int) -> tuple[Condition, list[int]]:
    """Make one input of those that are asserted to be equal. Also gives each old input's new index."""
    ordered = set()
    for part in conjuncts([condition]):
        if isinstance(part, Comparison) and len(part.inputs) == 2 and not (part.scores or part.bound):
            (lesser, factor), (greater, opposite) = sorted(part.inputs, key=lambda term: -term[1])
            if factor == -opposite:
                ordered.add((lesser, greater))
    leader = list(range(count))
    for first, second in sorted(ordered):
        if first < second and (second, first) in ordered:
            leader[second] = leader[first]
    numbers = {old: new for new, old in enumerate(dict.fromkeys(leader))}
    renumbered = [numbers[old] for old in leader]

    def renumber(part: Comparison) -> Condition:
        factors: dict[int, Rational] = {}
        for index, factor in part.inputs:
            factors[renumbered[index]] = factors.get(renumbered[index], ZERO) + factor
        inputs = tuple(term for term in sorted(factors.items()) if term[1])
        return Comparison(inputs, part.scores, part.bound, part.strict)

    return condition if len(numbers) == count else substitute(condition, renumber), renumbered


def _normalised(part: Comparison) -> tuple[Direction, Limit]:
    size = next((abs(factor) for _, factor in part.inputs or part.scores), 1)
    if size == 1:
        return (part.inputs, part.scores), (part.bound, not part.strict)
    inputs, scores = (
        tuple((index, factor / size) for index, factor in own) for own in (part.inputs, part.scores)
    )
    return (inputs, scores), (part.bound / size, not part.strict)


def on_whole_numbers(condition: Condition, whole: Container[int | None]) -> Condition:
    """Round the bounds on sums of whole inputs. Then none is strict, and none ties with an excluded input."""

    def rounded(part: Comparison) -> Condition:
        if part.scores or not part.inputs or not all(index in whole for index, _ in part.inputs):
            return part
        factors = [factor for _, factor in part.inputs]
        step = Rational(
            math.gcd(*(each.numerator for each in factors)), math.lcm(*(each.denominator for each in factors))
        )
        steps = math.ceil(part.bound / step) - 1 if part.strict else math.floor(part.bound / step)
        return Comparison(part.inputs, (), steps * step)

    return substitute(condition, rounded)
