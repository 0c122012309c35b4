"""Find the boxes in a condition. Only disjunctions that bound inputs are multiplied out, and only so far."""

from collections import deque
from collections.abc import Container, Iterable, Sequence
from functools import reduce
from itertools import product
from typing import TypeGuard

from verify.checks.properties.problem.rewriting import on_whole_numbers, propagate
from verify.core import deadline
from verify.core.smtlib import Script, below, linear
from verify.domains.domain import Domain
from verify.errors import InputError
from verify.exact import ONE, Box, Interval, Rational, box_hull
from verify.networks.condition import AllOf, AnyOf, Case, Comparison, Condition, fold, postorder

_BUDGET = 50_000
"""The nodes that splitting may copy. Past it, a disjunction stays whole, under a box that holds its parts."""

Ends = dict[tuple[int, bool], Rational]
"""Upper bounds on inputs (True) and on their negatives (False)."""


def split_cases(
    condition: Condition, names: Sequence[str], hidden: Container[int] = (), domain: Box | None = None
) -> tuple[Case, ...]:
    """Cases that together hold exactly where the condition does.

    Disjunctions that bound one of the `hidden` scores are multiplied out too. A `domain` types each box.
    """
    typed = domain if isinstance(domain, Domain) and domain.is_typed else None
    condition = on_whole_numbers(condition, _whole_inputs(typed)) if typed else condition
    cases: list[Case] = []
    pending, copied = deque([[condition]]), 0
    while pending:
        deadline.check()
        if (parts := propagate(pending.popleft())) is None:
            continue
        choices = (part for part in parts if isinstance(part, AnyOf) and _bounds_any(part, hidden))
        if copied < _BUDGET and (choice := next(choices, None)):
            rest = [part for part in parts if part is not choice]
            copied += _size(choice) + len(choice.parts) * _size(AllOf(tuple(rest)))
            pending.extend([*rest, option] for option in choice.parts)
        elif (box := _box(parts, names)) is not None:
            rest = [part for part in parts if not (is_bound(part) and not part.strict)]
            if typed and (box := typed.within(box)).is_empty:
                continue
            cases.append(Case(box, rest[0] if len(rest) == 1 else AllOf(tuple(rest))))
    return tuple(cases)


def hull(cases: Sequence[Case]) -> Box | None:
    """The least box that holds every case, if there is any."""
    if len(cases) < 2:
        return cases[0].box if cases else None
    return box_hull(case.box for case in cases)


def _size(condition: Condition) -> int:
    return sum(1 for _ in postorder(condition))


def is_bound(part: Condition) -> TypeGuard[Comparison]:
    return isinstance(part, Comparison) and len(part.inputs) == 1 and not part.scores


def _bounds_any(condition: Condition, hidden: Container[int]) -> bool:
    parts = (node for node in postorder(condition) if isinstance(node, Comparison))
    return any(is_bound(part) or any(index in hidden for index, _ in part.scores) for part in parts)


def _ends(part: Comparison) -> Ends:
    if not is_bound(part):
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


def _box(parts: list[Condition], names: Sequence[str]) -> Box | None:
    """The box that these conjuncts imply, or None if it is empty."""
    ends = fold(AllOf(tuple(parts)), _ends, _intersection, _union)
    relations = [part for part in parts if isinstance(part, Comparison) and not part.scores]
    while len(ends) < 2 * len(names) and (implied := _implied_ends(ends, relations)):
        ends |= implied
    for index, upper in product(range(len(names)), (False, True)):
        if (index, upper) not in ends:
            if (end := _end_by_solver(relations, names, index, upper)) is None:
                return None
            ends[index, upper] = end
    box = Box(Interval(-ends[index, False], ends[index, True]) for index in range(len(names)))
    return box if all(low <= high for low, high in box) else None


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


def _end_by_solver(
    relations: list[Comparison], names: Sequence[str], index: int, upper: bool
) -> Rational | None:
    """An end that only several relations together imply. None if they contradict each other."""
    if any(index == other for part in relations for other, _ in part.inputs):
        from verify.solvers.smt import solve

        script = Script()
        inputs = [script.declare("x") for _ in names]
        for part in relations:
            script.require(
                below(
                    linear((factor, inputs[other]) for other, factor in part.inputs), part.bound, strict=False
                )
            )
        lowered = linear([(-ONE if upper else ONE, inputs[index])])
        if (values := solve(script, minimize=lowered)) is None:
            return None
        end = values[inputs[index]] * (1 if upper else -1)
        if solve(script.asking(below(lowered, -end, strict=True))) is None:
            return end
    side = "upper" if upper else "lower"
    raise InputError(f"{names[index]} has no {side} bound; assert one, or give a range with --box")


def _whole_inputs(domain: Domain) -> set[int | None]:
    pairs = zip(domain.features, domain.places)
    return {place for feature, own in pairs for place in own[bool(feature.range and not feature.integer) :]}
