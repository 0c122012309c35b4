"""The belief base of sufficient (in)activators (Definition 9), with threshold constraints as premises."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

from verify.beliefs.base import BeliefBase, Conditional
from verify.beliefs.proposition import BOTTOM, Kind, Proposition, atom
from verify.exact import Box, Number, Rational
from verify.extraction.inputs import Inputs
from verify.extraction.logistic import Names, covered_box, name_atoms, name_neurons, to_logistic, tolerance
from verify.extraction.margins import Margins, layer_margins, two_valued
from verify.formats.domains import resolve_domain
from verify.formats.loading import ModelSource, Reading, load_network
from verify.networks.network import Network
from verify.networks.operators import Head


@dataclass(frozen=True)
class Neuron:
    """A neuron's atom and its two premises. A premise is `BOTTOM` if no states of the parents suffice."""

    name: str
    activating: Proposition
    inactivating: Proposition

    @property
    def conditionals(self) -> list[Conditional]:
        pairs = ((atom(self.name), self.activating), (~atom(self.name), self.inactivating))
        return [Conditional(state, premise) for state, premise in pairs if premise is not BOTTOM]


@dataclass(frozen=True, eq=False)
class Extraction:
    """A network at one tolerance. Each part is worked out when it is first used."""

    network: Network
    logistic: Network
    """The same network on inputs in [0, 1], with logistic hidden layers and a sigmoid or softmax head."""
    tau: Rational
    domain: Box | None = None
    """The user's own, which narrows `box`."""

    @classmethod
    def of(cls, network: Network, tau: Number, domain: Box | None = None) -> "Extraction":
        return cls(network, to_logistic(network), tolerance(tau), domain)

    @classmethod
    def read(cls, source: ModelSource, tau: Number, reading: Reading) -> "Extraction":
        """As a command's arguments give it."""
        extraction = cls.of(load_network(source, **reading), tau)
        if reading.get("data") is None and reading.get("domain") is None:
            return extraction
        return replace(extraction, domain=resolve_domain(None, [extraction.network], reading).domain)

    @cached_property
    def box(self) -> Box:
        return covered_box(self.network, self.domain)

    @cached_property
    def inputs(self) -> Inputs:
        return Inputs(self.network, self.box, self.tau)

    @cached_property
    def logistic_in_user_units(self) -> Network:
        return replace(self.logistic, scaler=self.network.scaler).folded

    @cached_property
    def names(self) -> Names:
        return name_neurons(self.logistic)

    @cached_property
    def atoms(self) -> Names:
        return name_atoms(self.names)

    @cached_property
    def margins(self) -> tuple[tuple[Margins, Margins], ...]:
        """Each layer's activating and inactivating margins. At τ = 0 there are none: σ is never 0 or 1."""
        *hidden, last = self.logistic.layers
        if not self.tau:
            return ()
        return (
            *(layer_margins(layer, self.tau, softmax=False) for layer in hidden),
            layer_margins(last, self.tau, softmax=self.logistic.head is Head.SOFTMAX),
        )

    @cached_property
    def layers(self) -> tuple[tuple[Neuron, ...], ...]:
        """The neurons of each layer after the inputs."""
        if not self.tau:
            return tuple(tuple(Neuron(name, BOTTOM, BOTTOM) for name in names) for names in self.atoms[1:])
        layers = []
        for parent_names, names, (activating, inactivating) in zip(self.atoms, self.atoms[1:], self.margins):
            parents = two_valued(parent_names)
            possible = map(_unless_unsatisfiable, activating.premises(parents))
            layers.append(tuple(map(Neuron, names, possible, inactivating.premises(parents))))
        return tuple(layers)

    @cached_property
    def base(self) -> BeliefBase:
        """Its signature lists the atoms layer by layer."""
        conditionals = (each for neuron in chain(*self.layers) for each in neuron.conditionals)
        return BeliefBase(tuple(chain(*self.atoms)), tuple(conditionals), "sufficient")


def _unless_unsatisfiable(premise: Proposition) -> Proposition:
    if premise.op is not Kind.AND or not premise.args:
        return premise
    from verify.extraction.softmax import is_satisfiable  # only a softmax needs solvers

    return premise if is_satisfiable(premise) else BOTTOM
