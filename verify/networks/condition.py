"""Conditions on a network's inputs and scores: linear comparisons under any nesting of and/or."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, product
from typing import NamedTuple, TypeVar

from verify.core import deadline
from verify.exact import ONE, ZERO, Box, Interval, Rational, linear_range, number_text

T = TypeVar("T")

MOST_CONJUNCTIONS = 1024
_LONGEST_PART = 10_000

Coefficients = tuple[tuple[int, Rational], ...]
"""Pairs of an index and its non-zero coefficient."""
Cover = list[tuple[int, ...]]


@dataclass(frozen=True)
class Comparison:
    """Σ coefficient · input + Σ coefficient · score ≤ bound, or < if strict."""

    inputs: Coefficients
    scores: Coefficients
    bound: Rational
    strict: bool = False

    def negated(self) -> "Comparison":
        return Comparison(_times(self.inputs, -ONE), _times(self.scores, -ONE), -self.bound, not self.strict)

    def excess(self, point: Sequence[Rational], scores: Sequence[Interval]) -> Interval:
        """The left side minus the bound, for all scores within the given ones."""
        known = sum((factor * point[index] for index, factor in self.inputs), -self.bound)
        return linear_range(((factor, scores[index]) for index, factor in self.scores), known)

    def allows(self, excess: Rational) -> bool:
        return excess < ZERO if self.strict else excess <= ZERO


@dataclass(frozen=True)
class AllOf:
    """True if it has no parts."""

    parts: tuple["Condition", ...]


@dataclass(frozen=True)
class AnyOf:
    """False if it has no parts."""

    parts: tuple["Condition", ...]


Condition = Comparison | AllOf | AnyOf


class Case(NamedTuple):
    """The inputs of a box at which a condition holds."""

    box: Box
    condition: Condition


def postorder(condition: Condition) -> Iterator[Condition]:
    """Each distinct node once, after its parts. Neither depth nor sharing does any harm."""
    seen: set[int] = set()
    stack = [(condition, False)]
    while stack:
        node, expanded = stack.pop()
        if expanded:
            yield node
        elif id(node) not in seen:
            seen.add(id(node))
            stack.append((node, True))
            if not isinstance(node, Comparison):
                stack.extend((part, False) for part in reversed(node.parts))


def fold(
    condition: Condition,
    comparison: Callable[[Comparison], T],
    all_of: Callable[[list[T]], T],
    any_of: Callable[[list[T]], T],
) -> T:
    """Compute a value from the comparisons upwards, in the order of `postorder`."""
    values: dict[int, T] = {}
    for node in postorder(condition):
        if isinstance(node, Comparison):
            values[id(node)] = comparison(node)
        else:
            combine = all_of if isinstance(node, AllOf) else any_of
            values[id(node)] = combine([values[id(part)] for part in node.parts])
    return values[id(condition)]


def comparisons(condition: Condition) -> list[Comparison]:
    """The distinct comparisons, in the order of first appearance."""
    return list(dict.fromkeys(node for node in postorder(condition) if isinstance(node, Comparison)))


def negate(condition: Condition) -> Condition:
    def any_of(parts: list[Condition]) -> Condition:
        return AnyOf(tuple(parts))

    def all_of(parts: list[Condition]) -> Condition:
        return AllOf(tuple(parts))

    return fold(condition, Comparison.negated, any_of, all_of)


def holds(condition: Condition, point: Sequence[Rational], scores: Sequence[Interval]) -> bool | None:
    """The condition's truth for all scores within the given ones, or None if they are too wide to tell."""
    surely = fold(condition, lambda part: part.allows(part.excess(point, scores).high), all, any)
    possibly = surely or fold(condition, lambda part: part.allows(part.excess(point, scores).low), all, any)
    return surely if surely == possibly else None


def conjunctions(condition: Condition) -> tuple[Cover, bool]:
    """Sets of positions in `comparisons`. Wherever the condition holds, so do all comparisons of some set.

    This is the disjunctive normal form, but a conjunct that would multiply it past a limit is left out.
    The second result says whether nothing was.
    """
    parts = comparisons(condition)
    positions = {part: index for index, part in enumerate(parts)}
    left_out = []

    def single(part: Comparison) -> Cover:
        if part.inputs or part.scores:
            return [(positions[part],)]
        return [()] if part.allows(-part.bound) else []

    def all_of(covers: list[Cover]) -> Cover:
        deadline.check()
        kept, count = [], 1
        for cover in sorted(covers, key=len):
            if count == 1 or count * len(cover) <= MOST_CONJUNCTIONS:
                kept.append(cover)
                count *= len(cover)
            else:
                left_out.append(cover)
        return [tuple(sorted(set(chain(*choice)))) for choice in product(*kept)]

    def any_of(covers: list[Cover]) -> Cover:
        deadline.check()
        return list(dict.fromkeys(chain(*covers)))

    cover = fold(condition, single, all_of, any_of)
    possible = [each for each in cover if len(each) < 2 or not _contradict([parts[index] for index in each])]
    return possible, not left_out


def _contradict(parts: list[Comparison]) -> bool:
    """Whether two of them bound the same sum from both sides, and leave nothing between."""
    deadline.check()
    tightest: dict[tuple[Coefficients, Coefficients], tuple[Rational, bool]] = {}
    for part in parts:
        size = max(abs(factor) for _, factor in part.inputs + part.scores) or ONE
        inputs, scores = (tuple(sorted(_times(terms, 1 / size))) for terms in (part.inputs, part.scores))
        limit = part.bound / size, not part.strict
        tightest[inputs, scores] = min(limit, tightest.get((inputs, scores), limit))
        if other := tightest.get((_times(inputs, -ONE), _times(scores, -ONE))):
            room = limit[0] + other[0]
            if room < 0 or (room == 0 and not (limit[1] and other[1])):
                return True
    return False


def condition_text(condition: Condition, inputs: Sequence[str], scores: Sequence[str]) -> str:
    """A join that is shared or long is named first, so that the size is linear."""
    uses = Counter(id(part) for node in postorder(condition) for part in getattr(node, "parts", ()))
    texts: dict[int, str] = {}
    named: list[str] = []
    for node in postorder(condition):
        if isinstance(node, Comparison):
            texts[id(node)] = _comparison_text(node, inputs, scores)
            continue
        word, neutral = (" and ", "true") if isinstance(node, AllOf) else (" or ", "false")
        text = word.join(texts[id(part)] for part in node.parts) or neutral
        if node is not condition and len(node.parts) > 1:
            text = f"({text})"
        if uses[id(node)] > 1 or (node is not condition and len(text) > _LONGEST_PART):
            named.append(f"#{len(named) + 1} is {text}")
            text = f"#{len(named)}"
        texts[id(node)] = text
    return ", where ".join([texts[id(condition)], *reversed(named)])


def _comparison_text(part: Comparison, inputs: Sequence[str], scores: Sequence[str]) -> str:
    terms = [(inputs[index], factor) for index, factor in part.inputs]
    terms += [(scores[index], factor) for index, factor in part.scores]
    sign = -1 if all(factor < 0 for _, factor in terms) else 1
    total = "".join(
        f" {'+' if sign * factor > 0 else '-'} {f'{number_text(abs(factor))}*' * (abs(factor) != 1)}{name}"
        for name, factor in terms
    )
    relation = ("<" if sign > 0 else ">") + "=" * (not part.strict)
    return f"{total.removeprefix(' +').strip() or 0} {relation} {number_text(sign * part.bound)}"


def _times(coefficients: Coefficients, scale: Rational) -> Coefficients:
    return tuple((index, scale * factor) for index, factor in coefficients)
