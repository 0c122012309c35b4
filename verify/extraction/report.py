"""An extracted base as a result: its rules for people, its conditionals for programs."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from verify.beliefs.base import BeliefBase
from verify.beliefs.proposition import Proposition
from verify.core.text import counted
from verify.core.verdict import Coverage, Json, Result
from verify.errors import unknown_name
from verify.exact import brief, number_text
from verify.extraction.counting import Count, count_minimal
from verify.extraction.kinds import BaseKind, BaseVocabulary
from verify.extraction.minimal import minimal_sets
from verify.extraction.rules import Rulebook, Rules, listed
from verify.extraction.sufficient import Extraction
from verify.formats.cl_writer import base_text, conditional_text

_SHOWN_LINES, _SHOWN_RULES, _SHOWN_CONDITIONS = 28, 3, 6


@dataclass(frozen=True, eq=False, repr=False)
class ExtractedBase(Result):
    """A belief base of a network. This is all there is to a synaptic one."""

    extraction: Extraction
    base: BeliefBase
    notes: tuple[str, ...] = ()
    coverage: Coverage | None = field(default=None, kw_only=True)

    @property
    def written(self) -> BeliefBase:
        """The base as `.cl` and JSON give it."""
        return self.base

    def text(self) -> str:
        """The content of a `.cl` file."""
        meanings = self._meanings.items()
        legend = (f"{atom} is {name}" for atom, name in meanings if atom != name)
        return base_text(self.written, [self._headline(), *self._file_notes(), *legend])

    def lines(self) -> list[str]:
        notes = (f"note: {note}" for note in self.notes)
        body = [*self._body(), *([self.coverage] if self.coverage else []), *notes]
        return [self._headline(), *(f"  {line}" for line in body)]

    def to_json(self) -> Json:
        return {
            "kind": self.base.name,
            **({"tau": number_text(self.extraction.tau)} if self.extraction.tau else {}),
            **(self.coverage._asdict() if self.coverage else {}),
            **self.extraction.box.summary(),
            "atoms": self._meanings,
            "conditionals": [conditional_text(conditional) for conditional in self.written.conditionals],
            "notes": [*self.notes, *self._file_notes()],
        }

    @property
    def _meanings(self) -> dict[str, str]:
        kind = BaseKind(self.base.name if self.base.name in tuple(BaseKind) else BaseKind.SUFFICIENT)
        return BaseVocabulary(self.extraction, kind).meanings

    def _headline(self) -> str:
        return f"{counted(len(self.base.conditionals), 'conditional')} of the {self.base.name} synaptic base"

    def _body(self) -> list[str]:
        conditionals = self.base.conditionals
        rest = len(conditionals) - _SHOWN_LINES
        return [
            *map(conditional_text, conditionals[:_SHOWN_LINES]),
            *([f"… and {rest:,} more; -o BASE.cl writes them all"] if rest > 0 else []),
            f"only the weights' signs count here; see `audit --claim {self.base.name}-faithful`",
        ]

    def _file_notes(self) -> list[str]:
        return []


@dataclass(frozen=True, eq=False, repr=False)
class SufficientBase(ExtractedBase):
    """A base with the sufficient (in)activators. In `base`, each premise is made of threshold constraints."""

    requested: tuple[Rules, ...] | None = None
    """Rules to show in full. Without them, a few are found for as many states as fit on a screen."""
    to_file: bool = False

    @classmethod
    def of(
        cls,
        vocabulary: BaseVocabulary,
        notes: tuple[str, ...],
        rules: int | None,
        *,
        count: bool,
        to_file: bool,
    ) -> Self:
        extraction, requested = vocabulary.extraction, None
        if rules is not None or count:
            requested = tuple(
                Rulebook(extraction).rules(_SHOWN_RULES if rules is None else rules, count=count)
            )
        return cls(extraction, vocabulary.base, notes, requested, to_file)

    def minimal_sets(self, neuron: str, *, active: bool = True) -> Iterator[dict[str, bool]]:
        """A neuron's minimal sufficient activators, or inactivators, lazily and shortest first."""
        book = self.rulebook
        sets = (sorted(map(book.state, found)) for found in minimal_sets(self._premise(neuron, active)))
        return ({book.name(state): state.active for state in states} for states in sets)

    def count_minimal_sets(self, neuron: str, *, active: bool = True) -> Count:
        """How many there are: `low == high` where counting exactly is feasible."""
        return count_minimal(self._premise(neuron, active))

    @cached_property
    def rulebook(self) -> Rulebook:
        return Rulebook(self.extraction)

    @cached_property
    def written(self) -> BeliefBase:
        """With its premises listed as plain `.cl`, unless they are too long."""
        return listed(self.base) or self.base

    def to_json(self) -> Json:
        rules = [self._rules_json(rules) for rules in self._shortest()]
        return super().to_json() | {"tau": number_text(self.extraction.tau), "rules": rules}

    def _premise(self, neuron: str, active: bool) -> Proposition:
        layers = zip(self.extraction.names[1:], self.extraction.layers)
        known = {key: each for layer in layers for name, each in zip(*layer) for key in (each.name, name)}
        if neuron not in known:
            raise unknown_name("neuron", neuron, known)
        return known[neuron].activating if active else known[neuron].inactivating

    def _shortest(self) -> Iterator[Rules]:
        return self.rulebook.rules(_SHOWN_RULES) if self.requested is None else iter(self.requested)

    def _headline(self) -> str:
        size, tau = counted(len(self.base.conditionals), "conditional"), brief(self.extraction.tau)
        return f"{size} on {counted(len(self.base.signature), 'atom')} at tau = {tau}"

    def _body(self) -> list[str]:
        lines: list[str] = []
        sufficient = len(self.extraction.base.conditionals)
        for shown, rules in enumerate(self._shortest()):
            if self.requested is None and len(lines) >= _SHOWN_LINES:
                rest = counted(sufficient - shown, "more conditional")
                lines.append(f"… and {rest}; --rules N shows the N shortest rules of each")
                break
            lines += self._rules_lines(rules)
        if self.base.name == BaseKind.NECESSARY:
            more = counted(len(self.base.conditionals) - sufficient, "conditional")
            lines.append(f"and {more} for what a state needs of its parents; -o BASE.cl writes them")
        if self.base.name != BaseKind.SUFFICIENT:
            lines.append(f"each neuron has two atoms, such as {' and '.join(self.base.signature[-2:])}")
        if not any(neuron.conditionals for neuron in self.extraction.layers[-1]):
            lines.append("no output has a rule, so this base classifies nothing; another tau may give some")
        return [
            *lines,
            f"{self.extraction.box.label}: {self.extraction.box}",
            *(self._file_notes() if self.to_file else []),
        ]

    def _rules_lines(self, rules: Rules) -> list[str]:
        most = _SHOWN_CONDITIONS if self.requested is None else None
        heading = f"{self.rulebook.name(rules.effect)} is {'active' if rules.effect.active else 'inactive'}"
        body = list(dict.fromkeys(self.rulebook.condition(causes, most) for causes in rules.causes))
        if rules.complete and not body:
            body.append("only by combinations of categories that no row has")
        elif not rules.complete and rules.total:
            body.append(f"… {rules.total} minimal rules in all")
        elif not rules.complete:
            body.append("… and by other rules" if body else "by rules that are not listed")
        return [f"{heading} {body[0]}"] if len(body) == 1 else [heading, *(f"  {line}" for line in body)]

    def _rules_json(self, rules: Rules) -> Json:
        return {
            "neuron": self.rulebook.name(rules.effect),
            "state": "active" if rules.effect.active else "inactive",
            "shortest": [
                [self.rulebook.describe(state) for state in sorted(causes)] for causes in rules.causes
            ],
            "complete": rules.complete,
        } | ({"count": [str(end) for end in rules.total]} if rules.total else {})

    def _file_notes(self) -> list[str]:
        if self.written is not self.base:
            return []
        return ["the premises are too long to list, so they are written in the threshold extension of .cl"]
