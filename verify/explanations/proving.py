"""Put a rule's text to the prover, and drop the conditions that it can do without."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from verify.checks.properties.problem.statements import Rule, Statement
from verify.checks.properties.search.answer import answer
from verify.checks.properties.search.labels import ClassLabel
from verify.core import deadline
from verify.core.text import counted
from verify.core.verdict import Verdict
from verify.domains.domain import Domain
from verify.errors import Undecided
from verify.explanations.conditions import RuleCondition, rule_text
from verify.networks.network import Network


class Theorem(NamedTuple):
    """A rule, and the verdict that proves its text."""

    label: ClassLabel
    premise: tuple[RuleCondition, ...]
    conditions: tuple[RuleCondition, ...]
    """Those of the premise that the search chose."""
    verdict: Verdict
    doubtful: tuple[RuleCondition, ...]
    """Those of them for which no counterexample shows that they are needed."""

    @property
    def text(self) -> str:
        return rule_text(self.label.text, self.premise)


@dataclass(frozen=True)
class RuleProver:
    network: Network
    domain: Domain
    label: ClassLabel
    scope: tuple[RuleCondition, ...] = ()

    def premise(self, conditions: Sequence[RuleCondition]) -> tuple[RuleCondition, ...]:
        return (*self.scope, *conditions)

    def statement(self, conditions: Sequence[RuleCondition]) -> Statement:
        return Rule([self.network], self.domain, rule_text(self.label.text, self.premise(conditions)))

    def theorem(self, conditions: tuple[RuleCondition, ...], verdict: Verdict) -> Theorem:
        assert verdict.proved
        return Theorem(self.label, self.premise(conditions), conditions, verdict, conditions)

    def ask(self, conditions: Sequence[RuleCondition], seconds: float) -> Verdict:
        """Unknown if it takes longer."""
        with deadline.listening(None):
            return Verdict.decide(lambda: answer(self.statement(conditions)), seconds)

    def trimmed(
        self, theorem: Theorem, seconds: float, is_false: Callable[[Sequence[RuleCondition]], bool]
    ) -> Theorem:
        """Try to drop each doubtful condition. `is_false` may know a counterexample, and spare the prover.

        A condition that is needed stays so as others go.
        """
        with suppress(Undecided):
            for condition in theorem.doubtful:
                deadline.report(f"{counted(len(theorem.doubtful), 'condition')} not shown to be needed")
                shorter = tuple(each for each in theorem.conditions if each != condition)
                others = tuple(each for each in theorem.doubtful if each != condition)
                if is_false(shorter) or (verdict := self.ask(shorter, seconds)).refuted:
                    theorem = theorem._replace(doubtful=others)
                elif verdict.proved:
                    theorem = self.theorem(shorter, verdict)._replace(doubtful=others)
        return theorem
