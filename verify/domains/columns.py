"""Which columns of a table are a model's inputs. Headings decide that, and values never do."""

import re
import unicodedata
from collections.abc import Sequence
from difflib import get_close_matches
from functools import lru_cache
from typing import NamedTuple

from verify.core.text import counted
from verify.domains.domain import Feature
from verify.errors import InputError, unknown_name

_INDEX_NAME = re.compile(r"#|id|idx|index|row(id|no|number)|unnamed:\d+")
_LABEL_NAME = re.compile(r"(label|target|class)(e?s)?(\d+|names?)?")
_POSITION = re.compile(r"(x|input|feature|)[\[(.-]?0*(\d{1,9})[\])]?")
_TOTAL = re.compile(r"(grand|sub)?-?(totals?|sum):?")
_STATISTIC = re.compile(r"(mean|average|avg|median|std|min|max|count):?")
_LISTED = 12


class Schema(NamedTuple):
    """The columns that a model takes."""

    inputs: Sequence[str]
    features: Sequence[Feature]
    is_own: bool = False
    """Whether the model encodes the features itself. If not, a table may hold their inputs instead."""
    ignores_unknown: Sequence[str] = ()
    """The features for which the model takes other values than their categories."""
    renaming: bool = False
    """Whether the header is there to replace the model's names."""
    dropped: Sequence[str] = ()
    """The features that the model has no use for. It doesn't say what they hold, which may be text."""

    @classmethod
    def of(cls, inputs: "Sequence[str] | Schema") -> "Schema":
        return inputs if isinstance(inputs, Schema) else cls(inputs, [Feature(name) for name in inputs])

    @property
    def names(self) -> list[str]:
        """Those that a header may have."""
        return list(dict.fromkeys([*(each.name for each in self.features), *self.inputs]))

    def headed(self, header: Sequence[str]) -> Sequence[Feature]:
        """What the columns of a table with this header hold."""
        if self.is_own:
            return self.features
        keys = set(map(_exported, header))
        if keys.isdisjoint(map(_exported, self.names)):
            return Schema.of(self.inputs).features
        held: dict[str | None, Feature] = {}
        for feature in self.features:
            names = list(filter(None, feature.input_names))
            is_encoded = not keys.isdisjoint(set(map(_exported, names)) - {_exported(feature.name)})
            held |= {name: Feature(name) for name in names} if is_encoded else {names[0]: feature}
        return [held[name] for name in self.inputs if name in held]

    def unheaded(self, count: int) -> Sequence[Feature]:
        """The same for so many columns with no header."""
        return (
            Schema.of(self.inputs).features
            if count == len(self.inputs) and not self.is_own
            else self.features
        )


def find_names(wanted: Sequence[str], names: Sequence[str], what: str) -> list[int]:
    """Where each wanted name is among a model's, spelt as closely as it can be."""
    found = _places(names, range(len(names)), wanted)
    for name, places in zip(wanted, found):
        if len(places) != 1:
            raise unknown_name(what, name, names)
    if len({places[0] for places in found}) < len(wanted):
        raise InputError(f"two names stand for one {what}")
    return [places[0] for places in found]


def shared_names(header: Sequence[str], names: Sequence[str]) -> int:
    return len(set(map(_exported, header)) & set(map(_exported, names)))


def is_index(heading: str) -> bool:
    return not heading or bool(_INDEX_NAME.fullmatch(_key(heading)))


def is_extra(heading: str) -> bool:
    """Whether a column with this heading is an index or a label."""
    return bool(_INDEX_NAME.fullmatch(_key(heading)) or _LABEL_NAME.fullmatch(_key(heading)))


def choose_columns(
    header: Sequence[str], inputs: Sequence[str], ignore: Sequence[str], *, renaming: bool = False
) -> list[int]:
    """By name if the header has all the inputs' names, else in order, without any index and label.

    With `renaming`, the header is there to replace the inputs' names, so it need not agree with them.
    """
    kept = _not_ignored(header, ignore)
    if by_name := _by_name(header, kept, inputs):
        return by_name
    _check_spelling(header, kept, inputs)
    chosen = _without_extras(header, kept, len(inputs))
    _check_count(header, chosen, ignore, len(inputs))
    _check_order([header[column] for column in chosen], inputs, renaming)
    return chosen


def unheaded_columns(count: int, width: int, ignore: Sequence[str]) -> list[int]:
    """Without a header, columns are known by their numbers, from 1."""
    numbers = [str(column + 1) for column in range(count)]
    try:
        chosen = _not_ignored(numbers, ignore)
    except InputError as error:
        raise InputError(f"there is no header, so the columns go by their numbers: {error}") from None
    _check_count(numbers, chosen, ignore, width)
    return chosen


def check_no_summary(cell: str, heading: str, is_first_column: bool) -> None:
    """Refuse a row that a cell outside the features marks as a summary. A label may well be `average`."""
    names_rows = is_first_column and not _LABEL_NAME.fullmatch(_key(heading))
    if _TOTAL.fullmatch(_key(cell)) or (names_rows and _STATISTIC.fullmatch(_key(cell))):
        raise InputError(f"{cell.strip()!r} marks a summary of other rows, not an input; delete the row")


@lru_cache(maxsize=2**14)
def _key(name: str) -> str:
    """A name without its case, spaces and underscores. `X_1` and `x[1]` are `x1`."""
    key = re.sub(r"[\s_]+", "", unicodedata.normalize("NFC", name).casefold())
    return f"x{match[2]}" if (match := _POSITION.fullmatch(key)) and match[1] == "x" else key


@lru_cache(maxsize=2**14)
def _exported(name: str) -> str:
    """Exporters put an underscore for each sign, as in `hours_per_week` for `hours-per-week`."""
    return _key(re.sub(r"(?<=.)[^\w+]", "_", _key(name)))


def _not_ignored(header: Sequence[str], ignore: Sequence[str]) -> list[int]:
    ignored = set()
    for name in ignore:
        spell = str if name in header else _key
        if not (found := {i for i, heading in enumerate(header) if spell(heading) == spell(name)}):
            raise unknown_name("column", name, filter(None, header))
        ignored |= found
    return [column for column in range(len(header)) if column not in ignored]


def _places(header: Sequence[str], kept: Sequence[int], inputs: Sequence[str]) -> list[list[int]]:
    """The columns that have each name, by the strictest spelling that finds any."""
    found: list[list[int]] = [[] for _ in inputs]
    for spell in (str, _key, _exported):
        places: dict[str, list[int]] = {}
        for column in kept:
            places.setdefault(spell(header[column]), []).append(column)
        found = [columns or places.get(spell(name), []) for columns, name in zip(found, inputs)]
        if all(found):
            break
    return found


def has_names(header: Sequence[str], inputs: Sequence[str]) -> bool:
    return all(_places(header, range(len(header)), inputs))


def _by_name(header: Sequence[str], kept: list[int], inputs: Sequence[str]) -> list[int] | None:
    if not all(found := _places(header, kept, inputs)):
        return None
    chosen = [column for columns in found for column in columns]
    if len(chosen) > len(inputs) or len(set(chosen)) < len(inputs):
        raise InputError("the header has a name twice, so it doesn't tell which column to take")
    return chosen


def _check_spelling(header: Sequence[str], kept: list[int], inputs: Sequence[str]) -> None:
    """A header that has some of a model's own names must have them all."""
    found = _places(header, kept, inputs)
    if any(found) and not all(map(_POSITION.fullmatch, map(_key, inputs))):
        lacking = inputs[found.index([])]
        spare = [header[column] for column in set(kept).difference(*found)]
        hint = "".join(f"; is {name!r} meant to be it?" for name in get_close_matches(lacking, spare, n=1))
        raise InputError(f"the header names some of the model's inputs, but not {lacking!r}{hint}")


def _without_extras(header: Sequence[str], kept: list[int], width: int) -> list[int]:
    keys = list(map(_key, header))
    features = [column for column in kept if not is_extra(keys[column]) and (column or keys[column])]
    has_label = any(_LABEL_NAME.fullmatch(keys[column]) for column in kept if keys[column] != "class")
    if len(features) < width and (has_label or len(kept) < len(header)):
        return sorted(features + [column for column in kept if keys[column] == "class"])  # a ticket's, say
    is_y_the_label = keys[-1:] == ["y"] and len(keys) - 1 in features and "x" not in keys
    if len(features) > width and is_y_the_label and not any(map(_LABEL_NAME.fullmatch, keys)):
        return features[:-1]
    return features


def _check_count(header: Sequence[str], chosen: list[int], ignore: Sequence[str], width: int) -> None:
    if len(chosen) == width:
        return
    names = [header[column] for column in chosen]
    message = f"the model has {counted(width, 'input')}, but the rows have {counted(len(names), 'column')}"
    if len(names) > width:
        example = ",".join([*ignore, *names[width:][:_LISTED]])
        advice = f"say which are not features, as in `--ignore {example}`"
        raise InputError(f"{message} ({_listed(names)}); {advice}")
    left_out = [header[column] for column in sorted(set(range(len(header))) - set(chosen))]
    raise InputError(f"{message} of features" + (f", without {_listed(left_out)}" if left_out else ""))


def _check_order(names: list[str], inputs: Sequence[str], renaming: bool) -> None:
    """Columns are taken in order only if no name speaks against that."""
    keys, own = list(map(_key, names)), list(map(_key, inputs))
    is_nameless = own == [f"x{index}" for index in range(len(own))]
    positions = [int(match[2]) for match in map(_POSITION.fullmatch, keys) if match]
    if len(positions) == len(keys):
        if positions in (list(range(len(keys))), list(range(1, len(keys) + 1))):
            if is_nameless or not set(keys) & set(own):
                return
        elif is_nameless and positions != sorted(positions):
            raise InputError(f"the header numbers its columns out of order ({_listed(names)}); sort them")
    present = set(keys)
    missing = next((name for name, key in zip(inputs, own) if key not in present), inputs[0])
    if any(key in present and key != heading for key, heading in zip(own, keys)):
        raise InputError(f"the header names some of the model's inputs, but not {missing!r}")
    if not (is_nameless or renaming):
        raise InputError(
            f"the header ({_listed(names)}) doesn't name the model's input {missing!r}; "
            "rename the columns, or give the file to --names as well if they are in the model's order"
        )


def _listed(names: Sequence[str]) -> str:
    shown = names if len(names) <= _LISTED else [*names[: _LISTED - 2], "…", names[-1]]
    return ", ".join(name[:40] or '""' for name in shown)
