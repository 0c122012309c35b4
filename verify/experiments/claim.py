"""A claim: a question that can be put to any network, with the random networks to try it on."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from verify.core.command import declaration_of
from verify.core.verdict import Status, Verdict
from verify.errors import InputError, unknown_name
from verify.exact import number_text
from verify.experiments.families import Family, relu_network
from verify.extraction.logistic import tolerance
from verify.networks.network import Network

_SUBJECTS = ("network", "model", "base", "left")
"""What the commands call the parameter that takes the network."""


@dataclass(frozen=True)
class Claim:
    """`Claim(name, check, family)`: a check and the random networks to try it on, for tests and sweeps."""

    name: str
    check: Callable[..., Verdict]
    """Called with a network, and the options as keywords. It may be a command, or a `partial` of one."""
    family: Family = relu_network
    """Makes the network of a shape and a seed."""
    expected: Status | None = Status.PROVED
    """The verdict on every network of the family, or None if that depends on the network."""
    options: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    """The values that each option can take, the default first. `tau` and numbers take any other too."""
    if_refuted: str = ""
    """What a counterexample shows, for the closing table of a test run."""
    columns: Callable[..., Mapping[str, object]] | None = None
    """More cells for a sweep's `results.csv`, from the network, the verdict and any options that it names."""

    def __post_init__(self) -> None:
        for option, values in self.options.items():
            if isinstance(values, str) or not isinstance(values, Sequence) or not values:
                raise InputError(f"the option {option!r} needs a list of values, the default first")

    @property
    def defaults(self) -> dict[str, Any]:
        return {option: values[0] for option, values in self.options.items()}

    @property
    def declared(self) -> dict[str, dict[str, Any]]:
        """If the check is a command, what its declaration says of each option that takes a value."""
        declaration = declaration_of(getattr(self.check, "func", self.check))
        return {
            each.options.get("dest", each.flags[-1].lstrip("-").replace("-", "_")): each.options
            for each in (declaration.arguments if declaration else ())
            if not each.deciding and each.options.get("action") != "store_true"
        }

    @property
    def is_about_a_base(self) -> bool:
        """Such a claim needs a τ, and covers the inputs that scale into [0, 1]."""
        return (
            "tau" in self.options
            or self._subject == "base"
            or self.declared.get("tau", {}).get("required", False)
        )

    def value(self, option: str, text: str) -> Any:
        """The option's value that is written so."""
        declared = self.declared.get(option)
        if option not in self.options and (declared is None or option == self._subject):
            raise InputError(f"the check {self.name} has no such option")
        if option == "tau":
            try:
                return number_text(tolerance(text))
            except InputError:
                raise InputError(f"{text[:80]} is outside [0, 0.5)") from None
        known = {str(each): each for each in self.options.get(option) or (declared or {}).get("choices", ())}
        if text in known:
            return known[text]
        kind = type(next(iter(known.values()))) if known else (declared or {}).get("type", str)
        if known and kind not in (int, float):
            raise unknown_name(option, text, known)
        try:
            return kind(text)
        except ValueError:
            raise InputError(f"{text[:80]!r} is not a number of the type {kind.__name__}") from None

    def check_complete(self, options: Mapping[str, Any]) -> None:
        """Refuse options that the check can't be called with."""
        try:
            self._called(inspect.signature(self.check).bind, None, options)
        except TypeError as error:
            raise InputError(f"the check {self.name} can't be run with these options: {error}") from None

    def decide(self, network: Network, /, **options: Any) -> Verdict:
        verdict = self._called(self.check, network, options)
        if not isinstance(verdict, Verdict):
            raise InputError(
                f"the check {self.name} must return a verdict, as verify.check does, "
                f"not {type(verdict).__name__}"
            )
        return verdict

    def cells(self, network: Network, verdict: Verdict, options: Mapping[str, Any]) -> Mapping[str, object]:
        if self.columns is None:
            return {}
        named = inspect.signature(self.columns).parameters
        takes_all = any(each.kind is each.VAR_KEYWORD for each in named.values())
        return self.columns(
            network, verdict, **{key: options[key] for key in options if takes_all or key in named}
        )

    @property
    def _subject(self) -> str | None:
        return next((name for name in _SUBJECTS if name in self.declared), None)

    def _called(self, function: Callable[..., Any], network: object, options: Mapping[str, Any]) -> Any:
        subject = self._subject
        return function(**{**options, subject: network}) if subject else function(network, **options)


def is_vacuous(verdict: Verdict) -> bool:
    return verdict.proved and bool(verdict.vacuous)
