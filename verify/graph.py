"""Immutable shared graphs, the form of every formula and term. No walk here recurses."""

import gc
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, NoReturn, Self, TypeVar

Op = TypeVar("Op")
N = TypeVar("N", bound="Node[Any]")
T = TypeVar("T")


class _Entry(weakref.ref[Any]):
    """A weak reference that knows its key. A `WeakValueDictionary` of nodes takes three times as long."""

    __slots__ = ("key",)
    key: tuple[Any, ...]


_living: dict[tuple[Any, ...], _Entry] = {}


def _forget(entry: _Entry, living: dict[tuple[Any, ...], _Entry] = _living) -> None:
    """The table is bound here because nodes outlive the module's names when the interpreter exits."""
    if (current := living.pop(entry.key, entry)) is not entry:
        living[entry.key] = current


class Node(Generic[Op]):
    """An operator, its arguments and a payload. Nodes are interned, so equal ones are the same object."""

    __slots__ = ("__weakref__", "args", "op", "payload")

    op: Op
    args: tuple[Self, ...]
    payload: Any

    def __new__(cls, op: Op, args: tuple[Self, ...] = (), payload: Any = None) -> Self:
        key = (op, payload, args)
        entry = _living.get(key)
        if entry is not None and (node := entry()) is not None:
            return node
        node = object.__new__(cls)
        _set_op(node, op)
        _set_args(node, args)
        _set_payload(node, payload)
        entry = _living[key] = _Entry(node, _forget)
        entry.key = key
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
            gc.enable()


def postorder(roots: Iterable[N]) -> Iterator[N]:
    """Every node below the roots, once, after its arguments."""
    seen: set[N] = set()
    stack: list[tuple[N | None, Iterator[N]]] = [(None, iter(roots))]
    while stack:
        for node in stack[-1][1]:
            if node not in seen:
                seen.add(node)
                if node.args:
                    stack.append((node, iter(node.args)))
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
