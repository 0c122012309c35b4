"""Networks as JSON, with every number exact."""

import json
import math
import re
from dataclasses import replace
from difflib import get_close_matches
from itertools import groupby
from typing import Any

import numpy as np

from verify.core import deadline
from verify.core.verdict import Json
from verify.domains.domain import Feature
from verify.errors import InputError, located, unknown_name
from verify.exact import Box, Interval, Rational, number_text, parse_number
from verify.exact.arrays import Exact, Floats, scattered
from verify.formats.table import is_number
from verify.networks.assembly import check_cells, check_size
from verify.networks.network import Layer, Network, Scaler
from verify.networks.operators import Head, Mixed, Operator, side_by_side

_NETWORK_KEYS = ("layers", "head", "scaler", "inputs", "outputs", "ranges", "classes", "notes", "features")
_FEATURE_KEYS = {
    "name": str,
    "categories": list,
    "inputs": list,
    "integer": bool,
    "missing": bool,
    "ignores_unknown": bool,
}
_PARAMETER_KEYS = {kind.parameter_name for kind in Operator.table.values()} - {""}
_LAYER_KEYS = ("weights", "columns", "places", "bias", "activation", *_PARAMETER_KEYS, "rounding")
_FINAL_ONLY = (Head.SOFTMAX, Head.LOG_SOFTMAX)
_is_short_fraction = re.compile(r"-?[1-9][0-9]{0,99}/[1-9][0-9]{0,99}").fullmatch


def _float_text(value: float) -> str:
    """Most trained weights have no short decimal, and need not become a rational to be written."""
    numerator, denominator = value.as_integer_ratio()
    return f"{numerator}/{denominator}" if denominator > 1024 else number_text(Rational(value))


_texts, _float_texts = np.frompyfunc(number_text, 1, 1), np.frompyfunc(_float_text, 1, 1)


def network_to_json(network: Network) -> Json:
    scaler = network.scaler
    content = {
        "inputs": list(network.input_names or ()),
        "outputs": list(network.output_names or ()),
        "features": features_to_json(network),
        "ranges": network.ranges and network.ranges.to_json(),
        "scaler": scaler and {key: _texts(values).tolist() for key, values in vars(scaler).items()},
        "layers": [_layer_to_json(layer) for layer in network.layers],
        "head": network.head and str(network.head),
        "notes": list(network.notes),
    }
    classes = {} if network.classes is None else {"classes": list(network.classes)}
    return {key: value for key, value in content.items() if value} | classes


def network_text(network: Network) -> str:
    """The content of a file, with a line for each neuron."""

    def show(value: Any, indent: str) -> str:
        inner = indent + "  "
        if isinstance(value, dict):
            items, ends = [f'"{key}": {show(item, inner)}' for key, item in value.items()], "{}"
        elif isinstance(value, list) and value and isinstance(value[0], list | dict):
            items, ends = [show(item, inner) for item in value], "[]"
        else:
            return json.dumps(value, ensure_ascii=False)
        return f"{ends[0]}\n{inner}" + f",\n{inner}".join(items) + f"\n{indent}{ends[1]}"

    return show(network_to_json(network), "") + "\n"


def parse_network(text: str) -> Network:
    try:
        # Numbers stay text, to be read exactly once their place is known.
        content = json.loads(
            text, parse_float=str, parse_int=str, parse_constant=str, object_pairs_hook=_without_repeats
        )
    except json.JSONDecodeError as error:
        raise InputError(f"line {error.lineno}, column {error.colno}: not valid JSON: {error.msg}") from None
    except RecursionError:
        raise InputError("not a network: its lists are nested too deeply") from None
    return network_from_json(content)


def network_from_json(content: Any) -> Network:
    if not isinstance(content, dict) or not isinstance(content.get("layers"), list) or not content["layers"]:
        raise InputError('not a network: expected {"layers": [{"weights": ..., "bias": ..., ...}, ...]}')
    _check_keys(content, _NETWORK_KEYS)
    entries, head = list(content["layers"]), content.get("head")
    if (
        isinstance(last := entries[-1], dict)
        and (final := str(last.get("activation")).lower()) in _FINAL_ONLY
    ):
        if head not in (None, final):
            raise InputError(f"the last layer ends in {final}, but the head is {str(head)[:40]}")
        entries[-1], head = last | {"activation": "linear"}, final
    if head is not None and head not in tuple(Head):
        raise unknown_name("head", str(head), map(str, Head))
    layers, weights, cells = [], 0, 0
    for number, entry in enumerate(entries, start=1):
        with located(f"layer {number}"):
            if number < len(entries) and isinstance(entry, dict) and "activation" not in entry:
                raise InputError('a hidden layer needs an "activation", which may be "linear"')
            layers.append(_layer_from_json(entry, weights))
        weights += layers[-1].nonzeros
        check_cells(cells := cells + math.prod(layers[-1].shape))
    network = Network(
        tuple(layers),
        head and Head(head),
        input_names=_strings(content, "inputs"),
        output_names=_strings(content, "outputs"),
        notes=_strings(content, "notes") or (),
        ranges=_ranges_from_json(content.get("ranges")),
        classes=_strings(content, "classes"),
    )
    network = with_features(network, content.get("features"))
    if content.get("scaler") is None:
        return network
    with located("scaler"):
        return replace(network, scaler=_scaler_from_json(content["scaler"], network.shape[0]))


def features_to_json(network: Network) -> list[Json]:
    entries = (
        vars(each) | {"ignores_unknown": each.name in network.ignores_unknown}
        for each in network.features or ()
    )
    return [{key: kind(entry[key]) for key, kind in _FEATURE_KEYS.items() if entry[key]} for entry in entries]


def with_features(network: Network, entries: Any) -> Network:
    if entries is None:
        return network
    with located("features"):
        if not isinstance(entries, list) or not all(isinstance(it, dict) and "name" in it for it in entries):
            raise InputError('expected a list of objects, each with a "name"')
        features = tuple(map(_feature_from_json, entries))
        ignoring = tuple(entry["name"] for entry in entries if entry.get("ignores_unknown"))
        return replace(network, features=features, ignores_unknown=ignoring)


def _feature_from_json(entry: Json) -> Feature:
    for key, value in entry.items():
        if key not in _FEATURE_KEYS:
            raise unknown_name("key", key, _FEATURE_KEYS)
        if not isinstance(value, _FEATURE_KEYS[key]):
            raise InputError(f'"{key}" must be a {_FEATURE_KEYS[key].__name__}')
    categories, inputs = _strings(entry, "categories") or (), tuple(entry.get("inputs", ()))
    integer, missing = entry.get("integer", False), entry.get("missing", False)
    if categories and (integer or missing):
        raise InputError(f"{entry['name']!r} is either a category or a number")
    count = len(categories) or 1 + missing
    if inputs and (len(inputs) != count or not all(isinstance(name, str | None) for name in inputs)):
        raise InputError(f"{entry['name']!r} needs the names of {count} inputs")
    return Feature(entry["name"], None, integer, missing, categories, inputs)


def _ranges_from_json(ranges: Any) -> Box | None:
    if ranges is None:
        return None
    with located("ranges"):
        if not isinstance(ranges, list) or any(
            not isinstance(each, list) or len(each) != 2 for each in ranges
        ):
            raise InputError("expected a pair [low, high] for each input")
        return Box(Interval(*map(_number, pair)) for pair in ranges)


def _layer_to_json(layer: Layer) -> Json:
    content = _weights_to_json(layer) | {"bias": _texts(layer.bias).tolist()}
    if isinstance(layer.activation, Mixed):
        runs = groupby(layer.operators)
        content["activation"] = [{"neurons": len(list(run)), **_operator_to_json(own)} for own, run in runs]
    else:
        content |= _operator_to_json(layer.activation)
    if layer.rounding:
        content["rounding"] = number_text(layer.rounding)
    return content


def _weights_to_json(layer: Layer) -> Json:
    if rows := layer.sparse_rows:
        places, numbers = [at.tolist() for at, _ in rows], [list(map(number_text, own)) for _, own in rows]
        return {"columns": layer.shape[1], "places": places, "weights": numbers}
    weights: Any = _float_texts(layer.float_weights) if layer.floats_are_exact else _texts(layer.weights)
    return {"weights": weights.tolist()}


def _operator_to_json(operator: Operator) -> Json:
    given = {} if operator.parameter is None else {operator.parameter_name: number_text(operator.parameter)}
    return {"activation": operator.name, **given}


def _layer_from_json(content: Any, weights_before: int) -> Layer:
    if not isinstance(content, dict) or not isinstance(rows := content.get("weights"), list) or not rows:
        raise InputError('expected "weights", with one list of numbers per neuron')
    _check_keys(content, _LAYER_KEYS)
    lists = [row for row in rows if isinstance(row, list)]
    check_cells(sum(map(len, lists)))
    check_size(weights_before + sum(len(row) - row.count("0") - row.count(0) for row in lists))
    weights = [_numbers(row, f"weights, row {number}") for number, row in enumerate(rows, start=1)]
    matrix = _sparse(content, weights) if content.keys() & {"columns", "places"} else _dense(weights)
    bias = _numbers([0] * len(rows) if content.get("bias") is None else content["bias"], "bias")
    activation = _activation_from_json(content, len(rows))
    return Layer(matrix, bias, activation, abs(_number(content.get("rounding", 0))))


def _dense(weights: list[Exact]) -> Exact:
    for number, row in enumerate(weights, start=1):
        if len(row) != len(weights[0]):
            raise InputError(f"weights: row {number} has {len(row)} numbers, but row 1 has {len(weights[0])}")
    return np.array(weights)


def _sparse(content: Json, weights: list[Exact]) -> Exact | Floats:
    try:
        width, places = (
            int(str(content["columns"])),
            [[int(str(at)) for at in own] for own in content["places"]],
        )
    except (KeyError, TypeError, ValueError):
        raise InputError('expected a number of "columns", and a list of "places" for each neuron') from None
    check_cells(width * len(weights))
    if (
        width < 1
        or list(map(len, places)) != list(map(len, weights))
        or any(len(set(own)) < len(own) or not 0 <= min(own) <= max(own) < width for own in places if own)
    ):
        raise InputError(f"each weight needs a place of its own, from 0 to {width - 1}")
    return scattered(width, places, weights)


def _activation_from_json(content: Json, neurons: int) -> Operator:
    if not isinstance(runs := content.get("activation"), list):
        return _operator_from_json(content)
    if content.keys() & _PARAMETER_KEYS or not all(
        isinstance(run, dict) and run.keys() - _PARAMETER_KEYS == {"neurons", "activation"} for run in runs
    ):
        raise InputError('each entry of a list of activations has "neurons", "activation" and any parameter')
    counts = [_number(run["neurons"]) for run in runs]
    if sum(counts) != neurons or any(count < 1 or count.denominator > 1 for count in counts):
        raise InputError(f"the activations must be those of its {neurons} neurons")
    operators = map(_operator_from_json, runs)
    return side_by_side([each for own, count in zip(operators, counts) for each in own.each(int(count))])


def _operator_from_json(content: Json) -> Operator:
    name = content.get("activation", "linear")
    if name in _FINAL_ONLY:
        raise InputError(f"only the last layer can end in {name}")
    kind = Operator.kind_named(name)
    if stray := sorted(content.keys() & _PARAMETER_KEYS - {kind.parameter_name}):
        raise InputError(f"a {kind.name} layer has no {stray[0]}")
    return kind(
        _number(content.get(kind.parameter_name, kind.usual_parameter)) if kind.parameter_name else None
    )


def _scaler_from_json(content: Any, width: int) -> Scaler:
    if not isinstance(content, dict) or set(content) != {"factor", "offset"}:
        raise InputError('expected "factor" and "offset"')
    factor, offset = _numbers(content["factor"], "factor"), _numbers(content["offset"], "offset")
    if not len(factor) == len(offset) == width or not factor.all():
        raise InputError(f"expected {width} non-zero factors and {width} offsets")
    return Scaler(factor, offset)


def _numbers(values: Any, place: str) -> Exact:
    deadline.check()
    with located(place):
        if not isinstance(values, list):
            raise InputError("expected a list of numbers")
        return np.fromiter(map(_number, values), dtype=object, count=len(values))


def _number(value: Any) -> Rational:
    if isinstance(value, str) and _is_short_fraction(value):  # as nearly every saved weight is
        return Rational(value)
    if isinstance(value, list | dict):
        raise InputError("expected a number, not a list or an object")
    return parse_number(str(value))


def _strings(content: Json, key: str) -> tuple[str, ...] | None:
    if (values := content.get(key)) is None:
        return None
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise InputError(f'"{key}" must be a list of strings')
    return tuple(values)


def _check_keys(content: Json, known: tuple[str, ...]) -> None:
    """A misspelt key, or a foreign one with a number or a function's name, could change the function."""
    for key in sorted(content.keys() - {*known, "version", "metadata"}):
        value = content[key]
        is_remark = isinstance(value, str) and not (
            is_number(value) or value.lower() in (*Operator.table, *Head)
        )
        if not is_remark or get_close_matches(key.lower(), known, cutoff=0.75):
            raise unknown_name("key", key, known)


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    content: Json = {}
    for key, value in pairs:
        if key in content:
            raise InputError(f"the key {key[:80]!r} occurs twice")
        content[key] = value
    return content
