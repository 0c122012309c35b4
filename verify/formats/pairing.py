"""Put a second model's inputs and outputs in the order of the first, by name."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from verify.core.text import counted
from verify.domains.domain import Feature
from verify.domains.names import conflict, is_numbering, places_by_name
from verify.errors import InputError
from verify.exact import UNIT, Box
from verify.formats.models import Model, input_names, output_names
from verify.networks.network import Network, Scaler


def is_nameless(model: Model) -> bool:
    """Whether only the order of its inputs counts."""
    if isinstance(model, Network) and not model.input_names:
        return True
    return is_numbering([each.name for each in model.features or ()] or input_names(model), "x")


def pair_inputs(first: Model, second: Model) -> Model:
    if isinstance(first, Network) and isinstance(second, Network) and first.features and second.features:
        return _encoded_like(first, second)
    ours, theirs = input_names(first), input_names(second)
    is_by_order = any(each.features and is_nameless(each) for each in (first, second)) and len(ours) == len(
        theirs
    )
    order = list(range(len(ours))) if is_by_order else _order("input", "x", ours, theirs)
    if order == sorted(order):
        return second
    if not isinstance(second, Network):
        return replace(second, inputs=tuple(second.inputs[place] for place in order))
    return _reordered(
        second, order, second.features and _sorted(second.features, [theirs[at] for at in order])
    )


def _reordered(network: Network, order: list[int], features: tuple[Feature, ...] | None) -> Network:
    layer, *others = network.layers
    return replace(
        network,
        layers=(layer.but(weights=layer.weights[:, order]), *others),
        scaler=network.scaler and Scaler(network.scaler.factor[order], network.scaler.offset[order]),
        input_names=tuple(network.inputs[place] for place in order),
        ranges=network.ranges and Box(network.ranges[place] for place in order),
        features=features,
    )


def _sorted(features: Sequence[Feature], inputs: Sequence[str]) -> tuple[Feature, ...]:
    places: dict[str | None, int] = {name: place for place, name in enumerate(inputs)}

    def in_order(feature: Feature) -> Feature:
        pairs = sorted(zip(feature.input_names, feature.categories), key=lambda pair: places.get(pair[0], -1))
        return (
            replace(feature, categories=tuple(each for _, each in pairs)).held_by(
                tuple(name for name, _ in pairs)
            )
            if pairs
            else feature
        )

    return tuple(
        sorted(
            map(in_order, features), key=lambda each: max(places.get(name, -1) for name in each.input_names)
        )
    )


def _encoded_like(first: Model, second: Network) -> Network:
    """The second model on the inputs of the first, whose encoding of the same columns may differ."""
    ours, theirs = first.features or (), second.features or ()
    names = [tuple(each.name for each in features) for features in (ours, theirs)]
    is_by_order = (is_nameless(first) or is_nameless(second)) and len(ours) == len(theirs)
    order = range(len(ours)) if is_by_order else _order("feature", "x", *names)
    features = tuple(_like(feature, theirs[place]) for feature, place in zip(ours, order))
    if [each.input_names for each in features] == [each.input_names for each in theirs]:
        return second
    inputs = tuple(name for each in features for name in each.input_names if name is not None)
    layer, *others = second.folded.layers
    columns: dict[str | None, Any] = dict(zip(second.inputs, layer.weights.T)) | {None: layer.bias * 0}
    weights, bias = [], layer.bias
    for feature, place in zip(features, order):
        held = dict(zip(theirs[place].categories, theirs[place].input_names))
        own = [columns[name] for name in (map(held.get, feature.categories) if held else feature.input_names)]
        # A category without an input is what remains of the others, so it goes into the bias.
        rest = own[feature.input_names.index(None)] if None in feature.input_names else columns[None]
        weights += [column - rest for column, name in zip(own, feature.input_names) if name is not None]
        bias = bias + rest
    merged = layer.but(
        weights=np.transpose(weights), bias=bias, rounding=layer.rounding * (len(features) + 1)
    )
    sides = dict(zip(second.inputs, second.ranges or ()))
    ranges = second.ranges and Box(sides.get(name, UNIT) for name in inputs)
    return replace(
        second, layers=(merged, *others), scaler=None, input_names=inputs, features=features, ranges=ranges
    )


def _like(ours: Feature, theirs: Feature) -> Feature:
    """Their feature, with an input for each of ours."""
    if odd := sorted(set(ours.categories) ^ set(theirs.categories)):
        raise InputError(f"only one of the models has the category {odd[0]!r} of {ours.name!r}")
    if ours.missing != theirs.missing:
        raise InputError(f"only one of the models imputes {ours.name!r}")
    if not ours.categories:
        return theirs
    held = dict(zip(theirs.categories, theirs.input_names))
    inputs = (
        own and (held[name] or f"{theirs.name}={name}")
        for name, own in zip(ours.categories, ours.input_names)
    )
    return replace(theirs, categories=ours.categories).held_by(tuple(inputs))


def pair_outputs(first: Model, second: Model) -> Model:
    """This keeps each output's value, but not which class wins a tie."""
    order = _order("output", "y", output_names(first), output_names(second))
    labels = [model.classes for model in (first, second) if isinstance(model, Network) and model.classes]
    if len(labels) == 2:
        _order("class", "y", *labels)
    if order == sorted(order):
        return second
    if not isinstance(second, Network):
        return replace(second, outputs=tuple(second.outputs[place] for place in order))
    *others, layer = second.layers
    return replace(
        second,
        layers=(*others, layer.but(weights=layer.weights[order], bias=layer.bias[order])),
        output_names=tuple(second.outputs[place] for place in order),
    )


def _order(what: str, letter: str, ours: tuple[str, ...], theirs: tuple[str, ...]) -> list[int]:
    """A model without names goes by position."""
    if len(ours) != len(theirs):
        raise InputError(f"one model has {counted(len(ours), what)}, and the other has {len(theirs)}")
    if places := places_by_name(ours, theirs):
        return places
    if is_numbering(ours, letter) or is_numbering(theirs, letter):
        return list(range(len(ours)))
    raise conflict(what, ours, theirs, "two models are paired by name, so give them the same names")
