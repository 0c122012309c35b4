"""The sound bases, the other systems and added beliefs, against every world and a grid of inputs."""

import random
from itertools import chain, product

import numpy as np

import verify
from support.extraction import all_patterns, small_network
from support.soundness import cautious_class, contested_network, shortfalls, worst_on_grid
from support.worlds import SYSTEMS, Enumeration, random_conditional
from verify.beliefs.base import BeliefBase, Conditional
from verify.beliefs.evaluate import truth_table
from verify.beliefs.proposition import all_of, any_of, atom
from verify.networks.evaluate import float_outputs
from verify.networks.operators import Head

TINY = ((1, 2, 1), (2, 2, 1), (2, 3))


def literal(kind, name, state):
    if kind == "sufficient":
        return atom(name) if state > 0 else ~atom(name)
    return atom(f"{name}_{'active' if state > 0 else 'inactive'}")


def classes_by_enumeration(referee, atoms, kind, system):
    """For each pattern, the state of each output that the system infers."""
    classes = {}
    for pattern in product((1, -1, 0), repeat=len(atoms[0])):
        given = all_of(literal(kind, name, state) for name, state in zip(atoms[0], pattern) if state)
        classes[pattern] = tuple(
            sum(s * referee.infers(Conditional(literal(kind, name, s), given), system) for s in (1, -1))
            for name in atoms[-1]
        )
    return classes


def actual_worlds(network, tau, atoms, rows):
    """The states that the neurons really have, with tanh rescaled."""
    values, raw = [rows], rows
    for layer in network.layers[:-1]:
        raw = layer.activation.value(raw @ layer.float_weights.T + layer.float_bias)
        values.append((raw + 1) / 2 if layer.activation == "tanh" else raw)
    outputs = float_outputs(network, rows)
    rescaled = {Head.LOG_SOFTMAX: np.exp(outputs), Head.TANH: (outputs + 1) / 2}.get(network.head, outputs)
    return [
        frozenset(
            literal("three-valued", name, value - 0.5).payload
            for name, value in zip(chain(*atoms), row)
            if abs(value - 0.5) >= 0.5 - tau
        )
        for row in np.hstack([*values, rescaled])
    ]


def true_conditionals(seed):
    """No input falsifies a conditional of the sound bases, and they are consistent."""
    network, tau = small_network(seed), (0.1, 0.3, 0.45)[seed % 3]
    result = verify.extract(network, tau=tau, kind="necessary")
    rows = np.vstack(
        [all_patterns(network.shape[0]), np.random.default_rng(seed).random((200, network.shape[0]))]
    )
    worlds = actual_worlds(network, tau, result.extraction.atoms, rows)
    sufficient = verify.extract(network, tau=tau, kind="three-valued").base.conditionals
    assert result.base.conditionals[: len(sufficient)] == sufficient
    falsified = any_of(each.falsified for each in (*result.base.conditionals, *result.written.conditionals))
    assert not truth_table([falsified], worlds)[falsified]
    assert verify.consistent(network, tau=tau, kind="necessary")
    return len(result.base.conditionals) - len(sufficient)


def cautious_by_inference(seed):
    """On the sound bases, every system but P is the cautious classifier, and P decides no more."""
    network, tau = (contested_network if seed % 2 else small_network)(seed, TINY), 0.3
    kind, system = ("three-valued", "necessary")[seed // 2 % 2], SYSTEMS[seed % 5]
    result = verify.extract(network, tau=tau, kind=kind)
    classes = classes_by_enumeration(Enumeration(result.base), result.extraction.atoms, kind, system)
    cautious = np.array([cautious_class(network, tau, pattern) for pattern in classes])
    inferred = np.array(list(classes.values()))
    assert ((inferred == cautious) | (system == "p") & (inferred == 0)).all()
    assert (verify.classify(network, all_patterns(network.shape[0]), tau=tau, kind=kind).z == cautious).all()
    verdict = verify.soundness(network, tau=tau, kind=kind, system=system)
    assert verdict.proved and verdict.vacuous == (not inferred.any()) and verify.replay(verdict)
    return verdict


def other_classifiers(seed):
    """Any system on the paper's base, half of the time with a belief that keeps it consistent."""
    network, tau, system = contested_network(seed, (*TINY, (2, 2, 2, 1))), 0.3, SYSTEMS[seed % 5]
    result, rng, beliefs = verify.extract(network, tau=tau), random.Random(seed), None
    base = result.base
    referee = Enumeration(base)
    while seed % 2 and (beliefs is None or referee.infinite):
        beliefs = BeliefBase(base.signature, (random_conditional(rng, base.signature),))
        referee = Enumeration(BeliefBase(base.signature, base.conditionals + beliefs.conditionals))
    classes = classes_by_enumeration(referee, result.extraction.atoms, "sufficient", system)
    verdict = verify.soundness(network, tau=tau, system=system, beliefs=beliefs)
    assert verdict.vacuous == (not any(map(any, classes.values()))) and verify.replay(verdict)
    if verdict:
        assert worst_on_grid(network, tau, classes) <= 0
    else:
        point, goal = verdict.counterexample.point, verdict.counterexample.goal
        states = classes[tuple(int(10 * value >= 7) - int(10 * value <= 3) for value in point)]
        assert states[goal.output] == goal.state
        assert shortfalls(network, tau, states, np.array([point], dtype=float))[0, goal.output] > 0
    rows = all_patterns(network.shape[0])
    on_rows = verify.soundness(network, tau=tau, system=system, beliefs=beliefs, rows=rows)
    assert on_rows.proved == (shortfalls(network, tau, list(classes.values()), rows).max() <= 0)
    assert on_rows.vacuous == verdict.vacuous and verify.replay(on_rows)
    return verdict


CASES = {
    "true-conditionals": true_conditionals,
    "cautious-by-inference": cautious_by_inference,
    "other-classifiers": other_classifiers,
}
