"""Immutable shared graphs, the form of every formula and term. No walk here recurses."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, NoReturn, Self, TypeVar
from weakref import WeakValueDictionary

Op = TypeVar("Op")
N = TypeVar("N", bound="Node[Any]")
T = TypeVar("T")

_living: WeakValueDictionary[tuple[Any, ...], Any] = WeakValueDictionary()


class Node(Generic[Op]):
    """An operator, its arguments and a payload. Nodes are interned, so equal ones are the same object."""

    __slots__ = ("__weakref__", "args", "op", "payload")

    op: Op
    args: tuple[Self, ...]
    payload: Any

    def __new__(cls, op: Op, args: tuple[Self, ...] = (), payload: Any = None) -> Self:
        key = (op, payload, *map(id, args))
        node = _living.get(key)
        if node is None:
            node = _living[key] = object.__new__(cls)
            for field, value in (("op", op), ("args", args), ("payload", payload)):
                object.__setattr__(node, field, value)
        return node

    def __setattr__(self, name: str, value: Any) -> NoReturn:
        raise AttributeError(f"a {type(self).__name__} is immutable")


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
