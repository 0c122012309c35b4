"""Z-classification (Definition 10) under the base of sufficient (in)activators.

Every assignment to the inputs extends to a world of rank 0. So System Z accepts an output's state exactly if
every such world that agrees with the input states has it. A few worlds propose a state for each output.
Case splits, on many rows at once, confirm each proposal or find a world without it. A solver does the rest.
"""

from typing import NamedTuple

import numpy as np

from verify.beliefs.proposition import atom
from verify.core import deadline
from verify.core.text import counted
from verify.exact.arrays import Flags, Floats, Indices
from verify.extraction.cautious import Forcing, cautious_states
from verify.extraction.margins import ACTIVE, INACTIVE, UNDECIDED, States
from verify.extraction.rounding import filter_floats
from verify.extraction.sufficient import Extraction
from verify.networks.operators import Head

_CASES_PER_QUESTION = 20_000
_STATES_PER_BATCH = 2**18
_STAKE_OF_ASSUMPTIONS = 10
_FIXED_WORLDS = 4
"""Each tries all proposals of a row at once, for less than one case of one costs."""


def z_states(extraction: Extraction, inputs: States) -> States:
    """The outputs' states under System Z, for each row of input states."""
    patterns = np.ascontiguousarray(inputs).view(f"V{inputs.shape[1]}").ravel()
    _, distinct, original = np.unique(patterns, return_index=True, return_inverse=True)
    *known, cautious = cautious_states(extraction, inputs[distinct])
    if not extraction.tau:
        return cautious[original]
    search = _Questions(extraction, known, cautious)
    search.ask_solver(search.split_cases())
    return search.proposed[original]


class _Cases(NamedTuple):
    """Each case is a question's number, with a state or none for every atom before the outputs."""

    questions: Indices
    states: States

    def only(self, wanted: Flags | slice) -> "_Cases":
        return _Cases(self.questions[wanted], self.states[wanted])


class _Questions:
    """A question is a row and an output whose proposed state the cautious classifier doesn't confirm."""

    def __init__(self, extraction: Extraction, known: list[States], cautious: States) -> None:
        self._extraction, self._known = extraction, np.hstack(known)
        self._seams = np.cumsum(extraction.logistic.shape[:-2])
        self._weights = _relative_weights(extraction)
        self._forcing = [Forcing(*margins) for margins in extraction.margins]
        self._has_softmax = extraction.logistic.head is Head.SOFTMAX
        self.proposed = self._outputs_in_world(self._known, np.zeros(self._known.shape[1]))
        for wishes in np.random.default_rng(0).normal(size=(_FIXED_WORLDS, self._known.shape[1])):
            rows = np.flatnonzero((self.proposed != cautious).any(axis=1))
            self.proposed[rows] *= self.proposed[rows] == self._outputs_in_world(self._known[rows], wishes)
        self._rows, self._outputs = np.nonzero(self.proposed != cautious)

    def split_cases(self) -> Indices:
        """Withdraw each proposal that some world lacks. Returns the questions that took too many cases."""
        spent = np.zeros(len(self._rows), dtype=np.intp)
        size = max(1, _STATES_PER_BATCH // self._known.shape[1])
        for start in range(0, len(spent), size):
            self._report(len(spent) - start)
            questions = np.arange(start, min(start + size, len(spent)))
            pending = [_Cases(questions, self._known[self._rows[questions]])]
            while pending:
                cases = pending.pop()
                if len(cases.questions) > size:
                    pending.append(cases.only(slice(size, None)))
                    cases = cases.only(slice(size))
                np.add.at(spent, cases.questions, 1)
                cases = self._split(
                    self._propagate(cases.only(spent[cases.questions] <= _CASES_PER_QUESTION))
                )
                pending += [cases] if len(cases.questions) else []
        return np.flatnonzero(spent > _CASES_PER_QUESTION)

    def ask_solver(self, questions: Indices) -> None:
        if not self._proposals(questions).any():
            return
        from verify.encoders.beliefs.worlds import WorldSolver

        solver, (*earlier, outputs) = WorldSolver(), self._extraction.atoms
        for conditional in self._extraction.base.conditionals:
            solver.add(conditional.material)
        names = [name for layer in earlier for name in layer]
        for done, (row, output) in enumerate(zip(self._rows[questions], self._outputs[questions])):
            self._report(len(questions) - done)
            given = [*zip(names, self._known[row]), (outputs[output], -self.proposed[row, output])]
            literals = [atom(name) if state == ACTIVE else ~atom(name) for name, state in given if state]
            if self.proposed[row, output] and solver.solve(literals) is not None:
                self.proposed[row, output] = UNDECIDED

    def _proposals(self, questions: Indices) -> States:
        return self.proposed[self._rows[questions], self._outputs[questions]]

    def _agree(self, questions: Indices, outputs: States) -> Flags:
        return outputs[np.arange(len(questions)), self._outputs[questions]] == self._proposals(questions)

    def _propagate(self, cases: _Cases) -> _Cases:
        """Add the forced states. Drop the cases that contradict the base or confirm their proposal."""
        deadline.check()
        cases = cases.only(self._proposals(cases.questions) != UNDECIDED)
        layers, (*hidden, last) = np.hsplit(cases.states, self._seams), self._forcing
        possible = np.ones(len(cases.questions), dtype=bool)
        for force, parents, children in zip(hidden, layers, layers[1:]):
            forced = force(parents)
            possible &= (forced * children >= 0).all(axis=1)
            children[:] = _completed(forced, children)
        return cases.only(possible & ~self._agree(cases.questions, last(layers[-1])))

    def _split(self, cases: _Cases) -> _Cases:
        """Try one world against each case's proposal. If that fails, split on the atom that is most torn."""
        wishes, tension = self._guidance(cases)
        refuted = cases.questions[~self._agree(cases.questions, self._outputs_in_world(cases.states, wishes))]
        self.proposed[self._rows[refuted], self._outputs[refuted]] = UNDECIDED
        left = self._proposals(cases.questions) != UNDECIDED
        # Each case that is left has a free atom, or else its world would be the case itself.
        atoms = np.where(cases.states == UNDECIDED, tension, -np.inf)[left].argmax(axis=1)
        states = np.repeat(cases.states[left], 2, axis=0)
        states[np.arange(len(states)), np.repeat(atoms, 2)] = np.tile([ACTIVE, INACTIVE], len(atoms))
        return _Cases(np.repeat(cases.questions[left], 2), states)

    @np.errstate(all="ignore")
    def _guidance(self, cases: _Cases) -> tuple[Floats, Floats]:
        """For each atom, how much being active works against the proposal, and how torn its effects are."""
        *hidden, last = self._weights
        layers = np.hsplit(cases.states, self._seams)
        wishes = [-self._proposals(cases.questions)[:, None] * last[self._outputs[cases.questions]]]
        influence = [abs(wishes[0])]
        for depth in reversed(range(len(hidden))):
            # What is at stake is a neuron being forced against the wish. Nothing can change a forced one.
            assumed, nearness = layers[depth + 1], self._forcing[depth].nearness(layers[depth])
            wish = np.where(assumed, assumed * influence[0] * _STAKE_OF_ASSUMPTIONS, wishes[0])
            half = wish.shape[1]
            against = np.where(wish > 0, nearness[:, half:], nearness[:, :half])
            wish *= np.where((against > 0) & (against < 1), against * against * against, 0)
            wishes.insert(0, wish @ hidden[depth])
            influence.insert(0, abs(wish) @ abs(hidden[depth]))
        wished = np.hstack(wishes)
        return wished, np.hstack(influence) - abs(wished)

    def _outputs_in_world(self, states: States, wishes: Floats) -> States:
        """What is forced in a world of rank 0 with these input states, whose free atoms go as wished."""
        preferred = _completed(states, 2 * (wishes > 0).astype(np.int8) - 1)
        if not self._has_softmax:
            # An output's premise is monotone, so it holds in every completion only if it holds as it is.
            last = slice(states.shape[1] - self._weights[-1].shape[1], None)
            preferred[:, last] = states[:, last]
        forced = np.zeros(1, dtype=np.int8)
        for force, layer in zip(self._forcing, np.hsplit(preferred, self._seams)):
            forced = force(_completed(forced, layer))
        return forced

    def _report(self, left: int) -> None:
        deadline.report(f"all but {counted(left, 'output')} Z-classified", 1 - left / len(self._rows))


def _completed(states: States, defaults: States) -> States:
    return states + (states == UNDECIDED) * defaults


def _relative_weights(extraction: Extraction) -> list[Floats]:
    """Each neuron's weights as shares of their total size. They only guide the search."""
    layers = [
        np.nan_to_num(filter_floats(layer.weights)).clip(-1e100, 1e100)
        for layer in extraction.logistic.layers
    ]
    if extraction.logistic.head is Head.SOFTMAX:
        layers[-1] -= layers[-1].mean(axis=0)
    return [(each / (abs(each).sum(axis=1, keepdims=True) + 1e-100)).astype(np.float32) for each in layers]
