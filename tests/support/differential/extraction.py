"""Extraction against the paper's enumeration, and the classifiers against every world."""

from itertools import product

import numpy as np

import verify
from support.extraction import all_patterns, conjunction, minimal_states, paper_base, small_network, suffices
from support.worlds import Enumeration
from verify.beliefs.base import Conditional
from verify.beliefs.evaluate import decided
from verify.experiments.families import case_split_network
from verify.networks.evaluate import float_outputs

TOLERANCES = (0.05, 0.1, 0.2, 0.3, 0.45)


def classify(seed):
    network, tau = (
        small_network(seed) if seed % 4 else case_split_network("2-3-2", seed),
        TOLERANCES[seed % 5],
    )
    rows = np.random.default_rng(seed).permutation(all_patterns(network.shape[0]))[:6]
    result = verify.classify(network, rows, tau=tau)
    inputs, *_, outputs = atoms = result.extraction.atoms
    base = paper_base(network, tau, atoms)
    worlds = Enumeration(base)
    for row, states in enumerate(np.sign(rows - 0.5)):
        given, known = conjunction(inputs, states), _propagated(base, inputs, states)
        for output, name in enumerate(outputs):
            accepted = [
                s for s in (1, -1) if worlds.infers(Conditional(conjunction([name], [s]), given), "z")
            ]
            assert [result.z[row, output]] == (accepted or [0])
            assert result.cautious[row, output] == {True: 1, False: -1, None: 0}[known.get(name)]
    values = float_outputs(network, rows)
    values = (
        np.exp(values)
        if network.head == "log_softmax"
        else (values + 1) / 2
        if network.head == "tanh"
        else values
    )
    assert (result.network == (values >= 1 - tau).astype(int) - (values <= tau)).all()


def _propagated(base, inputs, states):
    known = {name: bool(state > 0) for name, state in zip(inputs, states) if state}
    for conditional in base.conditionals:
        if decided([conditional.premise], known)[conditional.premise]:
            (negated,) = conditional.consequent.args or (None,)
            known[(negated or conditional.consequent).payload] = negated is None
    return known


def _still_right(network, depth, neuron, active, before, tau):
    """The rules for the tolerance `before` all suffice at `tau`, and miss none of the rules for `tau`."""
    rule = network, depth, neuron, active
    return all(
        suffices(*rule, states, tau, rivals_take_turns=True) for states in minimal_states(*rule, before)
    ) and all(suffices(*rule, states, before) for states in minimal_states(*rule, tau))


def audit(seed):
    """The paper's base at one tau passes the audit at another exactly if its rules are right there too."""
    network, tau, other = small_network(seed), TOLERANCES[seed % 5], TOLERANCES[seed // 5 % 5]
    atoms = verify.extract(network, tau=tau).extraction.atoms
    base = paper_base(network, other, atoms)
    claims = ("proposition-2", "proposition-3")
    passed = all(verify.audit(network, tau=tau, claim=claim, beliefs=base) for claim in claims)
    neurons = [(depth, index) for depth, names in enumerate(atoms[1:]) for index in range(len(names))]
    rules = product(neurons, (True, False))
    assert passed == all(_still_right(network, *neuron, active, other, tau) for neuron, active in rules)
    assert all(verify.audit(network, tau=tau, claim=claim) for claim in claims)


CASES = {"classify": classify, "audit": audit}
