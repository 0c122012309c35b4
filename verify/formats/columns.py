"""Which columns of a table are a model's inputs."""

import re
from collections.abc import Sequence
from itertools import pairwise

from verify.errors import InputError
from verify.formats.table import is_number
from verify.text import counted

_INDEX_NAME = re.compile(r"|#|id|idx|index|row|row[ _]?(id|no|number)|no\.?|nr\.?|unnamed: ?\d+")
_LABEL_NAME = re.compile(r"(label|target|class|species|outcome|diagnosis)(e?s)?([ _]?(\d+|names?))?")
_MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "none", "?", "-", "inf", "infinity"}

Column = Sequence[str]
"""The first cells of a column, below its header."""


def is_value(cell: str) -> bool:
    """Whether a cell holds a number, or stands where one is missing."""
    text = cell.strip().lower()
    return is_number(text) or (bool(text) and text.lstrip("+-") in _MISSING and text != "-")


def choose_columns(
    header: Sequence[str] | None, columns: Sequence[Column], inputs: Sequence[str]
) -> tuple[list[int], tuple[str, ...]]:
    """The column of each input, and a note on any choice that the file itself doesn't make plain."""
    if header and (by_name := _by_name(header, inputs)):
        return by_name, ()
    chosen, notes = _by_position(header, columns, len(inputs))
    is_default = all(re.fullmatch(r"x_?\d+", name, re.IGNORECASE) for name in inputs)
    if header and not is_default:
        keys = list(map(_key, header))
        if any(_key(name) in keys and keys[column] != _key(name) for name, column in zip(inputs, chosen)):
            missing = next(name for name in inputs if _key(name) not in keys)
            raise InputError(f"the header names some of the model's inputs, but not {missing!r}")
        if any(keys[column] != _key(name) for name, column in zip(inputs, chosen)):
            notes += ("the header doesn't have the model's input names, so the columns are taken in order",)
    return chosen, notes


def _key(name: str) -> str:
    return re.sub(r"[\s_]+", " ", name.strip().casefold())


def _by_name(header: Sequence[str], inputs: Sequence[str]) -> list[int] | None:
    for spell in (str, _key):
        places: dict[str, list[int]] = {}
        for column, name in enumerate(header):
            places.setdefault(spell(name), []).append(column)
        found = [places.get(spell(name), []) for name in inputs]
        if all(found):
            if repeated := next((name for name, each in zip(inputs, found) if len(each) > 1), None):
                raise InputError(f"the header has several columns named {repeated!r}")
            if len({each[0] for each in found}) < len(inputs):
                raise InputError("the header doesn't tell the model's inputs apart")
            return [each[0] for each in found]
    return None


def _by_position(
    header: Sequence[str] | None, columns: Sequence[Column], width: int
) -> tuple[list[int], tuple[str, ...]]:
    names = [name.strip().lower() for name in header] if header else []
    kept = list(range(len(columns)))
    while kept and not any(map(str.strip, [*columns[kept[-1]], *names[kept[-1] :][:1]])):
        kept.pop()  # left by a delimiter at the end of each line
    if names:
        kept = [i for i in kept if not _LABEL_NAME.fullmatch(names[i]) and (i or names[i])]
    if names and len(kept) > width:
        kept = [i for i in kept if not _INDEX_NAME.fullmatch(names[i])]
    if len(kept) > width:
        kept = [i for i in kept if not _is_text(columns[i])]
    if names and len(kept) == width + 1 and names[kept[-1]] == "y":
        kept.pop()
    notes: tuple[str, ...] = ()
    if len(kept) > width and _is_counter(columns[kept[0]]):
        notes += (f"column {kept.pop(0) + 1} counts the rows, so it is left out",)
    if len(kept) == width + 1 and (label := _label_at_an_end(columns, kept)) is not None:
        kept.remove(label)
        notes += (f"column {label + 1} is taken for a label, and left out",)
    if len(kept) != width:
        aside = f", with {len(columns) - len(kept)} more left out" if len(kept) < len(columns) else ""
        advice = "; remove the others, or head them `label` or `index`" if len(kept) > width else ""
        raise InputError(
            f"the model has {counted(width, 'input')}, but the rows have "
            f"{counted(len(kept), 'column')} of features{aside}{advice}"
        )
    return kept, notes


def _is_text(column: Column) -> bool:
    return any(map(str.strip, column)) and not any(map(is_number, column))


def _whole_numbers(column: Column) -> list[int] | None:
    matches = [re.fullmatch(r"\s*(-?[0-9]{1,18})(?:[.,]0*(?:e\+?00?)?)?\s*", cell) for cell in column]
    return [int(match[1]) for match in matches if match] if all(matches) else None


def _is_counter(column: Column) -> bool:
    values = _whole_numbers(column) or []
    return len(values) >= 3 and values[0] in (0, 1) and all(b == a + 1 for a, b in pairwise(values))


def _label_at_an_end(columns: Sequence[Column], kept: list[int]) -> int | None:
    """A label is a whole number and, if both ends are, it is the one that varies."""
    first, last = _whole_numbers(columns[kept[0]]), _whole_numbers(columns[kept[-1]])
    if last and not first:
        return kept[-1]
    if last and first and (len(set(first)) == 1) != (len(set(last)) == 1):
        return kept[0] if len(set(last)) == 1 else kept[-1]
    return None
