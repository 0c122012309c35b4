"""Rescale a sigmoid network so that every neuron lies in [0, 1], and name its neurons."""

from dataclasses import replace
from itertools import chain, islice

from verify.domains.domain import Domain
from verify.errors import InputError
from verify.exact import HALF, UNIT, ZERO, Box, Interval, Number, Rational, as_typed, brief
from verify.formats.cl_writer import plain_names
from verify.networks.network import Layer, Network
from verify.networks.operators import LINEAR, SIGMOID, Head
from verify.networks.stages import has_softmax, sigmoid_stages, stage_curves

Names = tuple[tuple[str, ...], ...]
"""One name per neuron, layer by layer: the inputs first, the outputs last."""


def tolerance(tau: Number) -> Rational:
    """τ as the user typed it."""
    try:
        value = as_typed(tau)
    except InputError as error:
        raise InputError(f"tau: {error}") from None
    if not 0 <= value < HALF:
        raise InputError(f"tau must be at least 0 and below 0.5, not {brief(value)}")
    return value


def covered_box(network: Network, within: Box | None = None) -> Box:
    """The inputs that scale into [0, 1], in the user's units. A missing number has no state, so is none."""
    box = network.scaler.unit_preimage() if network.scaler else Box.unit(network.shape[0])
    if within is None and not network.features:
        return box
    if within is not None and len(within) != len(box):
        raise InputError("the domain is not one of this network")
    if isinstance(within, Domain) and (within.is_typed or not network.features):
        features, names = within.features, within.names
    else:
        features, names = network.features or Domain.of(box, network.inputs).features, network.inputs
    sides: dict[str | None, Interval] = dict(zip(names, box))
    for feature in features:
        flags = feature.input_names if feature.categories else feature.input_names[1:]
        if any(sides.get(name, UNIT) != UNIT for name in flags):
            raise InputError(
                f"the model scales the one-hot inputs of {feature.name!r}, so they are not 0 and 1, as "
                "a belief base needs; scale only the numeric columns"
            )
        sides |= {name: Interval(ZERO, ZERO) for name in flags if feature.missing}
    ranged = [
        each if each.categories else replace(each, range=each.range or sides[each.input_names[0]])
        for each in features
    ]
    domain = Domain(ranged, names, sides.values()).within(within or box)
    for name, side in zip(names, domain):
        if side.width < 0:
            raise InputError(
                f"a belief base covers the inputs that scale into [0, 1], and no value of {name!r} does"
            )
    return domain


def to_logistic(network: Network) -> Network:
    """The same network on scaled inputs, with logistic hidden layers and a sigmoid or softmax head.

    A tanh neuron t becomes the logistic neuron (t + 1)/2, since tanh(z) = 2σ(2z) − 1.
    """
    stages, layers, parents = sigmoid_stages(network), [], UNIT
    for stage, curve in zip(stages, stage_curves(network)):
        weights, bias, span = stage.weights, stage.bias, curve.span if curve else UNIT
        if parents != UNIT:
            weights, bias = parents.width * weights, bias + parents.low * weights.sum(axis=1)
        if span != UNIT:
            weights, bias = span.width * weights, span.width * bias
        layers.append(Layer(weights, bias, LINEAR if stage is stages[-1] else SIGMOID))
        parents = span
    head = Head.SOFTMAX if has_softmax(network) else Head.SIGMOID
    names = network.inputs if network.features else network.input_names
    return Network(tuple(layers), head, None, names, network.output_names, classes=network.classes)


def name_neurons(logistic: Network) -> Names:
    """The user's names for inputs and outputs. Hidden neurons are h1_0, h1_1, ..., h2_0, ..."""
    hidden = (
        tuple(f"h{depth}_{index}" for index in range(width))
        for depth, width in enumerate(logistic.shape[1:-1], start=1)
    )
    return (logistic.inputs, *hidden, logistic.outputs)


def name_atoms(names: Names) -> Names:
    """The same names, made distinct and fit for any reader of `.cl`. In a clash, the user's name stays."""
    by_priority = (names[0], names[-1], *names[1:-1])
    plain = iter(plain_names(chain(*by_priority)))
    inputs, outputs, *hidden = (tuple(islice(plain, len(layer))) for layer in by_priority)
    return (inputs, *hidden, outputs)
