"""Match two lists of names, of which either may be mere numbering."""

import re
from collections.abc import Sequence

from verify.errors import InputError


def is_numbering(names: Sequence[str], letter: str) -> bool:
    """Whether these are x0, x1, …, which a model has for want of names."""
    return all(name == f"{letter}{index}" for index, name in enumerate(names))


def places_by_name(wanted: Sequence[str], names: Sequence[str]) -> list[int] | None:
    """Where each wanted name is, if both lists have the same ones, up to case and separators."""
    for spell in (str, _loosely):
        places = {spell(name): place for place, name in enumerate(names)}
        if len(wanted) == len(places) == len(names) and set(map(spell, wanted)) == places.keys():
            return [places[spell(name)] for name in wanted]
    return None


def shares_names(ours: Sequence[str], theirs: Sequence[str]) -> bool:
    return not set(map(_loosely, ours)).isdisjoint(map(_loosely, theirs))


def conflict(what: str, ours: Sequence[str], theirs: Sequence[str], advice: str) -> InputError:
    """The error for two lists that should agree, and don't."""
    name = next((name for name in ours if _loosely(name) not in map(_loosely, theirs)), None)
    other = next((name for name in theirs if _loosely(name) not in map(_loosely, ours)), None)
    cause = f"{name!r} against {other!r}" if name and other else "their order or spelling differs"
    return InputError(f"the {what} names conflict: {cause}; {advice}")


def _loosely(name: str) -> str:
    """Exporters turn `hours-per-week` into `hours_per_week`. A leading minus is a sign, and stays."""
    apart = re.sub(r"(?<=\d)[\s_]+(?=\d)", ":", name.casefold())  # p_1_12 is not p_11_2
    return re.sub(r"[\s_]+|(?<=\w)-(?=[^\W\d_])", "", apart)
