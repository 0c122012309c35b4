"""Find the boxes in a condition. Only disjunctions that bound inputs are multiplied out, and only so far."""

from collections import deque
from collections.abc import Callable, Container, Iterable, Sequence
from functools import reduce

from verify import deadline
from verify.errors import InputError
from verify.exact import ZERO, Box, Interval, Rational
from verify.networks.condition import AllOf, AnyOf, Case, Comparison, Condition, fold, postorder

MOST_CASES = 1024
"""Past this many, a disjunction stays in the condition, under the least box that holds its parts."""

Ends = dict[tuple[int, bool], Rational]
"""Upper bounds on inputs (True) and on their negatives (False)."""


def split_cases(
    condition: Condition, names: Sequence[str], within: Box | None = None, hidden: Container[int] = ()
) -> tuple[Case, ...]:
    """Cases that together hold exactly where the condition does, inside the given box if there is one.

    Disjunctions that bound one of the `hidden` scores are multiplied out too.
    """
    outer = {(index, True): side.high for index, side in enumerate(within or ())}
    outer |= {(index, False): -side.low for index, side in enumerate(within or ())}
    bounding = _bounding_nodes(condition, hidden)
    cases: list[Case] = []
    pending = deque([(outer, [condition])])
    while pending:
        deadline.check()
        ends, parts = pending.popleft()
        parts = conjuncts(parts)
        ends = _intersection([ends, *(_ends(part) for part in parts if isinstance(part, Comparison))])
        if _is_empty(ends) or any(isinstance(part, AnyOf) and not part.parts for part in parts):
            continue
        rest = [
            part for part in parts if not isinstance(part, Comparison) or part.strict or not _is_bound(part)
        ]
        choice = next((part for part in rest if isinstance(part, AnyOf) and id(part) in bounding), None)
        others = len(cases) + len(pending)
        if choice is not None and (not others or others + len(choice.parts) <= MOST_CASES):
            rest = [part for part in rest if part is not choice]
            pending.extend((ends, [option, *rest]) for option in choice.parts)
        elif (box := _box(ends, rest, names)) is not None:
            cases.append(Case(box, rest[0] if len(rest) == 1 else AllOf(tuple(rest))))
    return tuple(cases)


def hull(cases: Sequence[Case]) -> Box | None:
    """The least box that holds every case, if there is any."""
    if len(cases) < 2:
        return cases[0].box if cases else None
    columns = zip(*(case.box for case in cases))
    return Box(Interval(min(low for low, _ in sides), max(high for _, high in sides)) for sides in columns)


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
    if len(numbers) == count:
        return condition, renumbered

    def renumber(part: Comparison) -> Condition:
        factors: dict[int, Rational] = {}
        for index, factor in part.inputs:
            factors[renumbered[index]] = factors.get(renumbered[index], ZERO) + factor
        inputs = tuple(term for term in sorted(factors.items()) if term[1])
        return Comparison(inputs, part.scores, part.bound, part.strict)

    return substitute(condition, renumber), renumbered


def substitute(condition: Condition, rewrite: Callable[[Comparison], Condition]) -> Condition:
    """Rewrite each comparison. One that is left without variables becomes true or false."""

    def decided(part: Comparison) -> Condition:
        new = rewrite(part)
        if isinstance(new, Comparison) and not (new.inputs or new.scores):
            return AllOf(()) if new.allows(-new.bound) else AnyOf(())
        return new

    return fold(condition, decided, lambda parts: AllOf(tuple(parts)), lambda parts: AnyOf(tuple(parts)))


def _is_bound(part: Comparison) -> bool:
    return len(part.inputs) == 1 and not part.scores


def _bounding_nodes(condition: Condition, hidden: Container[int]) -> set[int]:
    found: set[int] = set()
    for node in postorder(condition):
        if isinstance(node, Comparison):
            bounds = _is_bound(node) or any(index in hidden for index, _ in node.scores)
        else:
            bounds = any(id(part) in found for part in node.parts)
        if bounds:
            found.add(id(node))
    return found


def _ends(part: Comparison) -> Ends:
    if not _is_bound(part):
        return {}
    ((index, factor),) = part.inputs
    return {(index, factor > 0): part.bound / abs(factor)}


def _intersection(all_ends: Iterable[Ends]) -> Ends:
    tightest: Ends = {}
    for ends in all_ends:
        for key, end in ends.items():
            if key not in tightest or end < tightest[key]:
                tightest[key] = end
    return tightest


def _union(all_ends: list[Ends]) -> Ends:
    def widest(first: Ends, second: Ends) -> Ends:
        return {key: max(end, second[key]) for key, end in first.items() if key in second}

    return reduce(widest, all_ends) if all_ends else {}


def _is_empty(ends: Ends) -> bool:
    return any(upper and end + ends.get((index, False), -end) < 0 for (index, upper), end in ends.items())


def _box(ends: Ends, rest: list[Condition], names: Sequence[str]) -> Box | None:
    """The box that the ends and the remaining conjuncts imply, or None if it is empty."""
    ends = _intersection([ends, fold(AllOf(tuple(rest)), _ends, _intersection, _union)])
    relations = [part for part in rest if isinstance(part, Comparison) and not part.scores]
    while len(ends) < 2 * len(names) and (implied := _implied_ends(ends, relations)):
        ends |= implied
    if _is_empty(ends):
        return None
    for index, name in enumerate(names):
        for upper in (False, True):
            if (index, upper) not in ends:
                side = "upper" if upper else "lower"
                raise InputError(f"{name} has no {side} bound; assert one, or give a range with --box")
    return Box(Interval(-ends[index, False], ends[index, True]) for index in range(len(names)))


def _implied_ends(ends: Ends, relations: list[Comparison]) -> Ends:
    """Missing ends that follow from the known ones, as x ≤ y bounds y from below."""
    deadline.check()
    implied: Ends = {}
    for part in relations:
        for index, factor in part.inputs:
            if (index, factor > 0) not in ends:
                others = [((other, own < 0), abs(own)) for other, own in part.inputs if other != index]
                if all(key in ends for key, _ in others):
                    slack = part.bound + sum(size * ends[key] for key, size in others)
                    implied[index, factor > 0] = slack / abs(factor)
    return implied
