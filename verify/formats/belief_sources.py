"""Whatever a caller gives for a belief base or a query, as the project's own types."""

import os
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from verify.beliefs.base import BeliefBase, Conditional
from verify.core import files
from verify.errors import InputError, located
from verify.formats import cl

BaseSource: TypeAlias = object
"""A `.cl` file's name or text, a `BeliefBase`, or a network together with `tau`."""
QuerySource: TypeAlias = files.FileName | Conditional | Iterable[str | Conditional]
"""A conditional or several, as text such as "(f|b)" or as objects, or a file of them."""


def load_base(source: BaseSource, name: str | None) -> BeliefBase:
    if isinstance(source, BeliefBase):
        return cl.pick_base([source], name)
    if isinstance(source, str) and "{" in source and "signature" in source and not _is_file(source):
        return cl.pick_base(cl.parse_bases(source), name)
    if not isinstance(source, str | os.PathLike):
        raise InputError("a belief base is a .cl file, its text, or a BeliefBase such as `extract(...).base`")
    return cl.read_base(source, name)


def load_queries(source: QuerySource, base: BeliefBase) -> Sequence[Conditional]:
    if isinstance(source, Conditional):
        return [source]
    if not isinstance(source, str | os.PathLike):
        queries = [query for each in source for query in load_queries(each, base)]
    else:
        typed = isinstance(source, str) and not set(source).isdisjoint("(|") and not _is_file(source)
        text = str(source) if typed else files.read_text(source)
        with located("the query" if typed else source):
            queries = _parse_batch(text, base)
    if not queries:
        raise InputError("there is no query; give a conditional such as '(b|a)', or a file of them")
    return queries


def _parse_batch(text: str, base: BeliefBase) -> list[Conditional]:
    """A query with an undeclared atom is kept, so that the others can be answered."""
    try:
        return cl.parse_queries(text, base.signature)
    except InputError:
        if len(queries := cl.parse_queries(text)) == 1:
            raise
        return queries


def _is_file(text: str) -> bool:
    return os.path.isfile(text)  # noqa: PTH113 (pathlib raises on a text that is too long for a name)
