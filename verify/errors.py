"""The ways in which a job ends without an answer."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """The user's input is wrong, ambiguous or past a limit. The message names the place and the cause."""


class Undecided(Exception):
    """No answer was reached. The message is the reason."""


class OutOfTime(Undecided):
    """The time limit ran out."""


class Rejected(Exception):
    """A counterexample or certificate does not show what it claims to."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place`, such as a file name or "line 3", in front of any input error raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def unknown_name(what: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among the known ones, suggesting the nearest."""
    from difflib import get_close_matches

    by_folded = {candidate.casefold(): candidate for candidate in known}
    if nearest := get_close_matches(name.casefold(), by_folded, n=1):
        hint = f"; did you mean {by_folded[nearest[0]]!r}?"
    else:
        hint = f"; choose from {', '.join(by_folded.values())}" if 0 < len(by_folded) <= 16 else ""
    return InputError(f"unknown {what} {name[:80]!r}{hint}")
