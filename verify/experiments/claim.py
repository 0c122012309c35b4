"""A claim: a question that can be put to any network, with the random networks to try it on."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from verify.core.verdict import Status, Verdict
from verify.experiments.families import Shape, relu_network
from verify.networks.network import Network


@dataclass(frozen=True)
class Claim:
    name: str
    check: Callable[..., Verdict]
    """Called with a network, and the options as keywords."""
    family: Callable[[Shape, int], Network] = relu_network
    """Makes the network of a shape and a seed."""
    expected: Status | None = Status.PROVED
    """The verdict on every network of the family, or None if that depends on the network."""
    options: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The values that each option can take, the default first. `tau` takes any other too."""
    if_refuted: str = ""
    """What a counterexample shows, for the closing table of a test run."""

    @property
    def defaults(self) -> dict[str, str]:
        return {option: values[0] for option, values in self.options.items()}


def is_vacuous(verdict: Verdict) -> bool:
    return verdict.proved and bool(verdict.vacuous)
