"""The bases that classify: the paper's, and two whose conditionals are true of every input."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from itertools import chain, islice

from verify.beliefs.base import BeliefBase, Conditional
from verify.beliefs.proposition import BOTTOM, TOP, Proposition, all_of, atom
from verify.errors import unknown_name
from verify.extraction.margins import ACTIVE, INACTIVE, STATE_WORDS, Literals, States, two_valued
from verify.extraction.sufficient import Extraction
from verify.formats.cl_writer import plain_names


class BaseKind(StrEnum):
    SUFFICIENT = "sufficient"
    """The paper's. A neuron has one atom, whose negation stands for being inactive."""
    THREE_VALUED = "three-valued"
    """The same rules, with one atom for being active and one for being inactive."""
    NECESSARY = "necessary"
    """Those, and what each state needs of the neuron's parents."""

    @classmethod
    def named(cls, name: str) -> "BaseKind":
        if name not in tuple(cls):
            raise unknown_name("kind of base", name, map(str, cls))
        return cls(name)


@dataclass(frozen=True, eq=False)
class BaseVocabulary:
    """How one kind of base speaks of a network."""

    extraction: Extraction
    kind: BaseKind

    @cached_property
    def literals(self) -> list[Literals]:
        """Layer by layer, the inputs first."""
        if self.kind is BaseKind.SUFFICIENT:
            return list(map(two_valued, self.extraction.atoms))
        atoms = map(atom, self.meanings)
        pairs = ({ACTIVE: active, INACTIVE: inactive} for active, inactive in zip(atoms, atoms))
        return [list(islice(pairs, len(names))) for names in self.extraction.atoms]

    @cached_property
    def meanings(self) -> dict[str, str]:
        """Each atom, with what it stands for in the user's words."""
        named = dict(zip(chain(*self.extraction.atoms), chain(*self.extraction.names)))
        if self.kind is BaseKind.SUFFICIENT:
            return named
        states = [(each, STATE_WORDS[state]) for each in named for state in (ACTIVE, INACTIVE)]
        atoms = plain_names(f"{each}_{word}" for each, word in states)
        return {name: f"{named[each]} {word}" for name, (each, word) in zip(atoms, states)}

    @cached_property
    def base(self) -> BeliefBase:
        if self.kind is BaseKind.SUFFICIENT:
            return self.extraction.base
        necessary = self._necessary() if self.kind is BaseKind.NECESSARY else ()
        return BeliefBase(tuple(self.meanings), (*self._sufficient(), *necessary), str(self.kind))

    def query(self, inputs: States, output: int, state: int) -> Conditional:
        """Definition 10: has the output this state, given which inputs are active and which inactive?"""
        given = (literals[own] for literals, own in zip(self.literals[0], inputs.tolist()) if own)
        return Conditional(self.literals[-1][output][state], all_of(given))

    def _sufficient(self) -> Iterator[Conditional]:
        layers = zip(self.extraction.margins, self.extraction.layers, self.literals, self.literals[1:])
        for margins, neurons, parents, children in layers:
            premises = zip(*(each.premises(parents) for each in margins))
            for neuron, child, (activating, inactivating) in zip(neurons, children, premises):
                # With two atoms, a softmax premise that needs a parent in both states would have a world.
                if neuron.activating is not BOTTOM:
                    yield Conditional(child[ACTIVE], activating)
                if inactivating is not BOTTOM:
                    yield Conditional(child[INACTIVE], inactivating)

    def _necessary(self) -> Iterator[Conditional]:
        """A form is greatest if no parent hinders it, so what counts is not being in the other state."""
        for (up, down), parents, children in zip(self.extraction.margins, self.literals, self.literals[1:]):
            unhindering = [{state: ~each[-state] for state in each} for each in parents]
            needs: list[list[Proposition]] = [
                replace(own, floor=-other.floor - own.gains.sum(axis=1), odds=odds).premises(unhindering)
                for own, other, odds in ((up, down, down.odds), (down, up, down.odds / down.per_neuron))
            ]
            for child, *constraints in zip(children, *needs):
                for state, constraint in zip((ACTIVE, INACTIVE), constraints):
                    if constraint not in (TOP, BOTTOM):
                        yield Conditional(constraint, child[state])
