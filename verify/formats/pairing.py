"""Put a second model's inputs and outputs in the order of the first, by name."""

from dataclasses import replace

from verify.core.text import counted
from verify.domains.names import conflict, is_numbering, places_by_name
from verify.errors import InputError
from verify.exact import Box
from verify.formats.models import Model, input_names, output_names
from verify.networks.network import Network, Scaler


def pair_inputs(first: Model, second: Model) -> Model:
    order = _order("input", "x", input_names(first), input_names(second))
    if order == sorted(order):
        return second
    if not isinstance(second, Network):
        return replace(second, inputs=tuple(second.inputs[place] for place in order))
    layer, *others = second.layers
    return replace(
        second,
        layers=(layer.but(weights=layer.weights[:, order]), *others),
        scaler=second.scaler and Scaler(second.scaler.factor[order], second.scaler.offset[order]),
        input_names=tuple(second.inputs[place] for place in order),
        ranges=second.ranges and Box(second.ranges[place] for place in order),
    )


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
