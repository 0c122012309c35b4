"""Immutable shared graphs, the form of every formula and term. No walk here recurses."""

import gc
import weakref
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, NoReturn, Self, TypeVar

Op = TypeVar("Op")
N = TypeVar("N", bound="Node[Any]")
T = TypeVar("T")

_MANY_OBJECTS = 100_000


class _Entry(weakref.ref[Any]):
    """A weak reference that knows its place. A `WeakValueDictionary` of nodes takes three times as long."""

    __slots__ = ("key", "table")
    key: Hashable
    table: "dict[Hashable, _Entry]"


_living: defaultdict[Any, dict[Hashable, _Entry]] = defaultdict(dict)
"""One table per operator."""


def _forget(entry: _Entry) -> None:
    if (current := entry.table.pop(entry.key, entry)) is not entry:
        entry.table[entry.key] = current


class Node(Generic[Op]):
    """An operator, its arguments and a payload. Nodes are interned, so equal ones are the same object."""

    __slots__ = ("__weakref__", "args", "op", "payload")

    op: Op
    args: tuple[Self, ...]
    payload: Any

    def __new__(cls, op: Op, args: tuple[Self, ...] = (), payload: Any = None) -> Self:
        table = _living[op]
        if payload is None:
            key: Hashable = args
        elif not args and hasattr(payload, "as_integer_ratio"):
            key = payload.as_integer_ratio()  # which hashes three times as fast as a rational
        else:
            key = payload, args
        entry = table.get(key)
        if entry is not None and (node := entry()) is not None:
            return node
        node = object.__new__(cls)
        _set_op(node, op)
        _set_args(node, args)
        _set_payload(node, payload)
        entry = table[key] = _Entry(node, _forget)
        entry.key, entry.table = key, table
        return node

    def __setattr__(self, name: str, value: Any) -> NoReturn:
        raise AttributeError(f"a {type(self).__name__} is immutable")

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickled and copied as a flat list, so that depth is harmless."""
        places = {node: place for place, node in enumerate(postorder([self]))}
        rows = [(node.op, [places[arg] for arg in node.args], node.payload) for node in places]
        return _rebuild, (type(self), rows)


_set_op, _set_args, _set_payload = (vars(Node)[field].__set__ for field in ("op", "args", "payload"))


def _rebuild(kind: type[N], rows: list[tuple[Any, list[int], Any]]) -> N:
    nodes: list[N] = []
    for op, places, payload in rows:
        nodes.append(kind(op, tuple(nodes[place] for place in places), payload))
    return nodes[-1]


@contextmanager
def building() -> Iterator[None]:
    """Pause the cycle collector, which would scan a growing graph again and again and find no cycle."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            if gc.get_count()[0] > _MANY_OBJECTS and not gc.get_freeze_count():
                gc.freeze()  # and back: the graph becomes old without being scanned
                gc.unfreeze()
            gc.enable()


def postorder(roots: Iterable[N], below: Callable[[N], Iterable[N]] | None = None) -> Iterator[N]:
    """Every node below the roots, once, after its arguments, or after the nodes that `below` gives for it."""
    seen: set[N] = set()
    stack: list[tuple[N | None, Iterator[N]]] = [(None, iter(roots))]
    while stack:
        for node in stack[-1][1]:
            if node not in seen:
                seen.add(node)
                if node.args:
                    stack.append((node, iter(below(node) if below else node.args)))
                    break
                yield node
        else:
            if (finished := stack.pop()[0]) is not None:
                yield finished


def fold(roots: Iterable[N], combine: Callable[[N, list[T]], T]) -> dict[N, T]:
    """Give each node the value that `combine` makes of it and its arguments' values."""
    values: dict[N, T] = {}
    for node in postorder(roots):
        values[node] = combine(node, [values[arg] for arg in node.args])
    return values
