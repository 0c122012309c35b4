"""A question as one value, and that value posed for deciding."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Generic, TypeVar

from verify.core.verdict import Coverage, Json, Verdict

if TYPE_CHECKING:
    from verify.exact import Box


class Problem:
    """Models, a domain and a claim, as a frozen dataclass. The search decides it, and evidence holds it."""

    @property
    def claim(self) -> str:
        """As a clause. Empty where the wording depends on the answer."""
        return ""

    def to_json(self) -> Json:
        from verify.core.stored import to_content

        return to_content(type(self), self)


Q = TypeVar("Q", bound=Problem)
V = TypeVar("V", bound=Verdict)


@dataclass(frozen=True)
class Posed(Generic[Q, V]):
    """A problem as a command built it from the user's arguments, with what its verdict is to show."""

    problem: Q
    search: Callable[[Q], V]
    encode: Callable[[Q], str] | None = None
    """To the plain SMT-LIB encoding."""
    box: Box | None = None
    coverage: Coverage | None = None
    notes: tuple[str, ...] = ()
    finish: Callable[[V], V] = lambda verdict: verdict
    """The last word on any verdict, an unknown one included."""

    def decide(self, kind: type[V]) -> V:
        verdict = kind.decide(lambda: self.search(self.problem), None, notes=self.notes)
        shown = replace(
            verdict,
            problem=self.problem,
            claim=self.problem.claim or verdict.claim,
            box=self.box,
            coverage=self.coverage,
        )
        return self.finish(shown)
