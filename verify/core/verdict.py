"""What every command returns: a result, which for a check is one of three verdicts."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial, singledispatch
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self

from verify.core import deadline
from verify.core.settings import standard_arithmetic
from verify.core.text import counted
from verify.errors import InputError, Undecided

if TYPE_CHECKING:
    from verify.exact import Box

Json = dict[str, Any]


class Status(StrEnum):
    """The three verdicts."""

    PROVED = "proved"
    REFUTED = "refuted"
    UNKNOWN = "unknown"

    @property
    def exit_status(self) -> int:
        return {Status.PROVED: 0, Status.REFUTED: 1, Status.UNKNOWN: 3}[self]

    @classmethod
    def of_batch(cls, statuses: Iterable[Status]) -> Status:
        """A batch is refuted if any member is, else unknown if any is."""
        seen = set(statuses)
        return next((status for status in (cls.REFUTED, cls.UNKNOWN) if status in seen), cls.PROVED)


class Result:
    """Reads the same in a terminal, a pipe and a notebook, and has a JSON form."""

    def lines(self) -> list[str]:
        """The result for people: the answer first, and about a screenful at most."""
        raise NotImplementedError

    def to_json(self) -> Json:
        raise NotImplementedError

    @property
    def exit_status(self) -> int:
        return 0

    def __repr__(self) -> str:
        return "\n".join(self.lines())


class Coverage(NamedTuple):
    """How many of the user's rows a domain holds."""

    covered: int
    rows: int

    def __str__(self) -> str:
        return f"covers {self.covered:,} of {counted(self.rows, 'row')}"


class Savable(Protocol):
    """What a verdict needs of its evidence."""

    def lines(self) -> list[str]: ...
    def summary(self) -> Json: ...
    def save(self, path: str | PathLike[str]) -> None: ...


@dataclass(frozen=True, repr=False, eq=False)
class Verdict(Result):
    """Proved, refuted or unknown, and by what method.

    `bool(verdict)` is true if proved and false if refuted. If unknown, it raises `Undecided`.
    A check with more to say adds fields with defaults in a subclass, and overrides `findings` and `details`.
    """

    status: Status
    method: str
    claim: str = ""
    """What was to be decided, as a clause: "the two models are equivalent"."""
    reason: str = ""
    """Why the verdict is unknown."""
    box: Box | None = None
    """The inputs that the verdict covers, in the model's own units."""
    coverage: Coverage | None = None
    """Of the rows that were given, where the domain was not made to fit them."""
    vacuous: bool | None = False
    """Whether a proof is about no input at all. None if the search could not tell."""
    notes: tuple[str, ...] = ()
    counterexample: Savable | None = None
    certify: Callable[[], Savable] | None = None
    """Builds the certificate of a proof, so that only those who save one pay for it."""
    seconds: float = 0.0
    problem: Any = None
    """The `Problem` that a check decided."""

    @classmethod
    def decide(cls, search: Callable[[], Self], timeout: float | None, **context: Any) -> Self:
        """Time a search under a limit; giving up makes the verdict unknown. `context` sets more fields."""
        start = time.perf_counter()
        try:
            with standard_arithmetic(), deadline.limit(timeout):
                verdict = search()
        except Undecided as stop:
            verdict = cls(Status.UNKNOWN, "unfinished search", reason=str(stop))
        notes = (*verdict.notes, *context.pop("notes", ()))
        return replace(verdict, seconds=time.perf_counter() - start, notes=notes, **context)

    @property
    def proved(self) -> bool:
        return self.status is Status.PROVED

    @property
    def refuted(self) -> bool:
        return self.status is Status.REFUTED

    @property
    def unknown(self) -> bool:
        return self.status is Status.UNKNOWN

    def __bool__(self) -> bool:
        if self.unknown:
            raise Undecided(f"the verdict is unknown, neither true nor false: {self.reason}")
        return self.proved

    @property
    def exit_status(self) -> int:
        return self.status.exit_status

    @property
    def has_evidence(self) -> bool:
        return self.counterexample is not None or self.certify is not None

    def evidence(self) -> Savable:
        """The counterexample or the certificate."""
        if self.counterexample is not None:
            return self.counterexample
        if self.certify is None:
            raise InputError(f"this {self.status} verdict has no counterexample or certificate")
        with standard_arithmetic():
            return self.certify()

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the certificate itself, since what builds it may be any closure."""
        return vars(self) | {"certify": self.certify and partial(copy, self.evidence())}

    def save(self, path: str | PathLike[str]) -> None:
        """Write the evidence as one JSON file, which `replay` checks."""
        self.evidence().save(path)

    def findings(self) -> list[str]:
        """What this kind of check adds to the text."""
        return ["vacuous: the claim is about no input at all"] if self.proved and self.vacuous else []

    def details(self) -> Json:
        """What this kind of check adds to the JSON."""
        return {}

    def _repr_html_(self) -> str:
        return notebook_html(self)

    def lines(self) -> list[str]:
        body = [self.reason] if self.reason else []
        body += self.counterexample.lines() if self.counterexample else []
        body += self.findings()
        body += [f"{self.box.label}: {self.box}"] if self.box else []
        body += [f"note: {note}" for note in self.notes]
        body += [str(self.coverage)] if self.coverage else []
        body.append(f"method: {self.method}, {self.seconds:.3f} s")
        link = "whether" if self.unknown else "that"
        headline = f"{self.status.upper()} {link} {self.claim}" if self.claim else self.status.upper()
        return [headline, *(f"  {line}" for line in body)]

    def to_json(self) -> Json:
        optional = {
            "claim": self.claim,
            "reason": self.reason,
            **(self.box.summary() if self.box else {}),
            "notes": list(self.notes),
            "counterexample": self.counterexample and self.counterexample.summary(),
        }
        always: Json = {"verdict": str(self.status), "method": self.method, "seconds": round(self.seconds, 6)}
        always |= self.coverage._asdict() if self.coverage else {}
        if self.proved:
            always["vacuous"] = self.vacuous
        return always | {key: value for key, value in optional.items() if value} | self.details()


@singledispatch
def notebook_html(verdict: Verdict) -> str:
    """Its lines, marked with its colour. A kind of verdict that has more to show registers its own."""
    from html import escape

    headline, *body = map(escape, verdict.lines())
    colour = {Status.PROVED: "#1a9e57", Status.REFUTED: "#d93a3a"}.get(verdict.status, "#d99a00")
    style = "font-family: monospace; white-space: pre-wrap; padding-left: 2em; text-indent: -2em"
    text = "".join(f'<div style="{style}">{line.removeprefix("  ")}</div>' for line in body)
    return (
        f'<div class="tex2jax_ignore mathjax_ignore" style="border-left: 4px solid {colour}; '
        f'padding-left: .8em; overflow-wrap: anywhere"><b>{headline}</b>{text}</div>'
    )
