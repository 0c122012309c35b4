"""Which columns of a table are a model's inputs."""

import re
from collections.abc import Sequence
from itertools import pairwise

from verify.errors import InputError
from verify.formats.table import is_number
from verify.text import counted

SAMPLED_ROWS = 200

Column = Sequence[str]
"""A column's cells in the first rows."""
Choice = tuple[list[int], tuple[str, ...]]
"""The column of each input, and a note on whatever the table itself doesn't make plain."""

_INDEX_NAME = re.compile(r"|#|id|idx|index|row( ?(id|no|number))?|unnamed: ?\d+")
_LABEL_NAME = re.compile(r"(label|target|class|species|outcome|diagnosis)(e?s)?( ?(\d+|names?))?")
_MISSING = re.compile(r"[-+]?(nan|inf|infinity)|na|#?n/a|null|none|\?", re.IGNORECASE)
_WHOLE = re.compile(r"\s*(-?[0-9]{1,18})(?:[.,]0*(?:e\+00)?)?\s*")


def is_value(cell: str) -> bool:
    """Whether a cell holds a number, or says that one is missing."""
    return is_number(cell) or bool(_MISSING.fullmatch(cell.strip()))


def is_row_names(column: Column) -> bool:
    return _is_text(column) or (_whole_numbers(column) is not None and len(set(column)) == len(column) > 1)


def shared_names(header: Sequence[str], inputs: Sequence[str]) -> int:
    return len(set(map(_key, header)) & set(map(_key, inputs)))


def choose_columns(header: Sequence[str] | None, columns: Sequence[Column], inputs: Sequence[str]) -> Choice:
    """By name if the header has all the inputs' names, else in order, without any index and label."""
    if header and (by_name := _by_name(header, inputs)):
        return by_name, ()
    keys = list(map(_key, header or ()))
    chosen, notes = _in_order(keys, columns, len(inputs))
    if not keys or all(re.fullmatch(r"x_?\d+", name, re.IGNORECASE) for name in inputs):
        return chosen, notes
    present = set(keys)
    if any(_key(name) in present and _key(name) != keys[column] for name, column in zip(inputs, chosen)):
        missing = next(name for name in inputs if _key(name) not in present)
        raise InputError(f"the header names some of the model's inputs, but not {missing!r}")
    return chosen, (
        *notes,
        "the header doesn't name all the model's inputs, so the columns are taken in order",
    )


def _key(name: str) -> str:
    return re.sub(r"[\s_]+", " ", name.strip().casefold())


def _by_name(header: Sequence[str], inputs: Sequence[str]) -> list[int] | None:
    for spell in (str, _key):
        places: dict[str, list[int]] = {}
        for column, name in enumerate(header):
            places.setdefault(spell(name), []).append(column)
        found = [places.get(spell(name), []) for name in inputs]
        if all(found):
            chosen = [column for columns in found for column in columns]
            if len(chosen) > len(inputs) or len(set(chosen)) < len(inputs):
                raise InputError("the header has a name twice, so it doesn't tell which column to take")
            return chosen
    return None


def _in_order(keys: list[str], columns: Sequence[Column], width: int) -> Choice:
    kept = list(range(len(columns)))
    while kept and not "".join([*columns[kept[-1]], *keys[kept[-1] : kept[-1] + 1]]).strip():
        kept.pop()  # left by a delimiter at the end of each line
    if keys:
        kept = _without_named_extras(kept, keys, width)
    notes = []
    while len(kept) > width and (
        extra := _extra_at_an_end(columns[kept[0]], columns[kept[-1]], len(kept) - width)
    ):
        end, reason = extra
        notes.append(f"column {kept.pop(end) + 1} is left out, since it looks like {reason}")
    if len(kept) != width:
        aside = f", with {len(columns) - len(kept)} more left out" if len(kept) < len(columns) else ""
        advice = "; remove the others, or head them `label` or `index`" if len(kept) > width else ""
        raise InputError(
            f"the model has {counted(width, 'input')}, but the rows have "
            f"{counted(len(kept), 'column')} of features{aside}{advice}"
        )
    return kept, tuple(notes)


def _without_named_extras(kept: list[int], keys: list[str], width: int) -> list[int]:
    """A first column named as an index or a last named as a label is no feature. Others may be: `class`."""
    if kept and _INDEX_NAME.fullmatch(keys[kept[0]]):
        kept = kept[1:]
    if kept and (_LABEL_NAME.fullmatch(keys[kept[-1]]) or (keys[kept[-1]] == "y" and len(kept) > width)):
        kept = kept[:-1]
    features = [i for i in kept if not (_LABEL_NAME.fullmatch(keys[i]) or _INDEX_NAME.fullmatch(keys[i]))]
    return features if len(kept) > width else kept


def _extra_at_an_end(first: Column, last: Column, surplus: int) -> tuple[int, str] | None:
    """Which end, 0 or −1, holds no feature, if the cells make that plain, and what it holds."""
    if _is_text(first) or _is_text(last):
        return (-1, "a label") if _is_text(last) else (0, "a label or an index")
    firsts, lasts = _whole_numbers(first), _whole_numbers(last)
    # A few rows can count up by chance, so they must not have a rival at the other end.
    if firsts and _counts_up(firsts) and (len(firsts) >= 8 or surplus > 1 or not lasts):
        return 0, "an index"
    if surplus > 1 or not lasts:
        return None
    if not firsts or len(set(firsts)) == 1 < len(set(lasts)):
        return -1, "a label"
    return (0, "a label") if len(set(lasts)) == 1 < len(set(firsts)) and len(lasts) >= 8 else None


def _is_text(column: Column) -> bool:
    return any(map(str.strip, column)) and not any(map(is_value, column))


def _whole_numbers(column: Column) -> list[int] | None:
    matches = list(map(_WHOLE.fullmatch, column))
    return [int(match[1]) for match in matches if match] if all(matches) else None


def _counts_up(values: list[int]) -> bool:
    return len(values) > 1 and values[0] in (0, 1) and all(b == a + 1 for a, b in pairwise(values))
