"""Z-classification (Definition 10) under the base of sufficient (in)activators.

Every assignment to the inputs extends to a world of rank 0. So System Z accepts an output's state exactly if
every such world that agrees with the input states has it. The cautious classifier proves most states that
hold, worlds built by forward passes disprove most others, and a solver decides the rest.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from verify import deadline
from verify.beliefs.proposition import atom
from verify.extraction.cautious import cautious_states, forced_states
from verify.extraction.margins import ACTIVE, INACTIVE, States
from verify.extraction.rounding import filter_floats
from verify.extraction.sufficient import Extraction
from verify.networks.network import Floats, Head
from verify.text import counted

_PASSES = 12


def z_states(extraction: Extraction, inputs: States) -> States:
    """The outputs' states under System Z, for each row of input states."""
    patterns = np.ascontiguousarray(inputs).view(f"V{inputs.shape[1]}").ravel()
    _, distinct, original = np.unique(patterns, return_index=True, return_inverse=True)
    known = cautious_states(extraction, inputs[distinct])
    if not extraction.tau:
        return known[-1][original]
    search = _Search(extraction, known)
    for output in range(known[-1].shape[1]):
        search.try_forward_passes(output)
    search.ask_solver()
    return search.candidates[original]


class _Search:
    def __init__(self, extraction: Extraction, known: list[States]) -> None:
        self._extraction, self._known = extraction, known
        self._weights = [filter_floats(layer.weights) for layer in extraction.logistic.layers]
        self.candidates = self._world(np.arange(len(known[0])), [np.zeros(1)] * len(self._weights))[-1]
        """The state that each output has had in every world so far."""

    def try_forward_passes(self, output: int) -> None:
        """Set the free atoms against the output's state, minding more each time the neurons that resisted."""
        rows = self._open_rows(output)
        emphasis = [(layer[rows] == 0).astype(np.float64) for layer in self._known[1:-1]]
        for _ in range(_PASSES):
            if not len(rows):
                return
            deadline.check()
            wishes = self._wishes(output, self.candidates[rows, output], emphasis)
            world = self._world(rows, wishes)
            self._keep_agreeing(rows, world[-1])
            left = self.candidates[rows, output] != 0
            emphasis = [
                (weight * np.where(states * wish < 0, 2.0, 1.0))[left]
                for weight, states, wish in zip(emphasis, world[1:], wishes[1:])
            ]
            rows = rows[left]

    def ask_solver(self) -> None:
        questions = np.argwhere(self.candidates != self._known[-1])
        if not len(questions):
            return
        from verify.solvers.worlds import Solver

        solver, (inputs, *_, outputs) = Solver(), self._extraction.atoms
        for conditional in self._extraction.base.conditionals:
            solver.add(conditional.material)
        for done, (row, output) in enumerate(questions):
            deadline.report(
                f"all but {counted(len(questions) - done, 'output')} Z-classified", done / len(questions)
            )
            if not self.candidates[row, output]:
                continue
            given = [*zip(inputs, self._known[0][row]), (outputs[output], -self.candidates[row, output])]
            world = solver.solve(
                atom(name) if state == ACTIVE else ~atom(name) for name, state in given if state
            )
            if world is not None:
                self._keep_agreeing(
                    row, np.array([ACTIVE if name in world else INACTIVE for name in outputs])
                )

    def _open_rows(self, output: int) -> NDArray[np.intp]:
        return np.flatnonzero(self.candidates[:, output] != self._known[-1][:, output])

    def _keep_agreeing(self, rows: NDArray[np.intp], outputs: States) -> None:
        self.candidates[rows] *= self.candidates[rows] == outputs

    @np.errstate(all="ignore")
    def _wishes(self, output: int, states: States, emphasis: list[Floats]) -> list[Floats]:
        """For each layer before the outputs, how much each neuron's being active would work against the states."""
        *hidden, last = self._weights
        rivals = last.mean(axis=0) if self._extraction.logistic.head is Head.SOFTMAX else 0
        wishes = [np.outer(-states, last[output] - rivals)]
        for weights, weight in zip(reversed(hidden), reversed(emphasis)):
            wishes.insert(0, (wishes[0] * weight) @ weights)
        return wishes

    def _world(self, rows: NDArray[np.intp], wishes: Sequence[Floats]) -> list[States]:
        """A world of rank 0 per row: atoms that nothing forces go as wished, and such outputs are left open."""
        layers = [self._known[0][rows]]
        for margins, wish in zip(self._extraction.margins, wishes):
            layers[-1] = np.where(layers[-1], layers[-1], np.where(wish > 0, ACTIVE, INACTIVE)).astype(
                np.int8
            )
            layers.append(forced_states(margins, layers[-1]))
        return layers
