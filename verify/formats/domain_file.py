"""A domain as JSON, which people write and edit, and how it fits a model."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from verify.core import files
from verify.domains.cells import CategoryFinder
from verify.domains.columns import find_names
from verify.domains.domain import Domain, Feature
from verify.errors import InputError, located, unknown_name
from verify.exact import ZERO, Interval, Rational, as_typed, number_text

_NUMBER_KEYS, _CATEGORY_KEYS = ("range", "integer", "missing"), ("categories", "only")
_NEVER = Interval(ZERO, ZERO)


class Declared(NamedTuple):
    """A domain as the user states it, apart from any model."""

    features: tuple[Feature, ...]
    allowed: Mapping[str, Sequence[str]]
    """For each categorical feature."""
    inputs: tuple[str, ...]
    """In the order of a model that doesn't name them."""

    def fit(self, inputs: Sequence[str], own: Sequence[Feature] = ()) -> Domain:
        """For a model with these inputs, which may encode its `own` features."""
        pairs = self._with_own(own) if own else self._with_inputs(inputs)
        features, never = [], set[str | None]()
        for stated, feature in pairs:
            with located(f"feature {stated.name!r}"):
                feature, unset = _narrowed(feature, stated, self.allowed.get(stated.name, stated.categories))
            features.append(feature)
            never.update(unset)
        whole = Domain(features, inputs)
        for feature in whole.features:
            if feature.range and feature.range.width < 0:
                raise InputError(f"feature {feature.name!r}: no whole number lies in its range")
        return whole.within([_NEVER if name in never else side for name, side in zip(inputs, whole)])

    def _with_own(self, own: Sequence[Feature]) -> list[tuple[Feature, Feature]]:
        places = find_names([each.name for each in self.features], [each.name for each in own], "feature")
        stated = dict(zip(places, self.features))
        for place, feature in enumerate(own):
            if place not in stated and not (feature.range or feature.categories):
                raise InputError(f"it gives no range for the model's feature {feature.name!r}")
        return [(stated.get(place, feature), feature) for place, feature in enumerate(own)]

    def _with_inputs(self, inputs: Sequence[str]) -> list[tuple[Feature, Feature]]:
        places = find_names(self.inputs, inputs, "input")
        if lacking := sorted(set(range(len(inputs))) - set(places)):
            raise InputError(f"no feature holds the model's input {inputs[lacking[0]]!r}")
        spelt: dict[str | None, str] = {name: inputs[place] for name, place in zip(self.inputs, places)}
        features = [each.held_by(tuple(map(spelt.get, each.input_names))) for each in self.features]
        return list(zip(self.features, features))


def _narrowed(feature: Feature, stated: Feature, allowed: Sequence[str]) -> tuple[Feature, list[str | None]]:
    """A model's feature as it is stated, and its inputs that are then never set."""
    if bool(feature.categories) != bool(stated.categories):
        raise InputError(f"the model takes {'a category' if feature.categories else 'a number'} there")
    if not feature.categories:
        if stated.missing and not feature.missing:
            raise InputError("the model doesn't impute it, so it can't be missing")
        number = replace(feature, range=stated.range, integer=stated.integer or feature.integer)
        return number, [] if stated.missing else list(feature.input_names[1:])
    places = list(map(CategoryFinder(feature.categories), allowed))
    if None in places:
        raise unknown_name("category", allowed[places.index(None)], feature.categories)
    kept = set(places)
    unset = [name for place, name in enumerate(feature.input_names) if place not in kept]
    if None in unset:  # no side can exclude the category that has no input
        categories, inputs = zip(*(each for each in zip(feature.categories, feature.inputs) if each[1]))
        feature = replace(feature, categories=categories, inputs=inputs)
    return feature, unset


def read_declared(source: Any) -> Declared:
    """From a file's name, a dictionary or a `Domain`."""
    if isinstance(source, Domain):
        return _declared(domain_content(source))
    if not isinstance(source, str | os.PathLike):
        with located("domain"):
            return _declared(source)
    text = files.read_text(source)
    with located(source):
        return parse_declared(text)


def parse_declared(text: str) -> Declared:
    try:
        content = json.loads(text, parse_float=str, parse_int=str, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise InputError(f"line {error.lineno}, column {error.colno}: not valid JSON: {error.msg}") from None
    except RecursionError:
        raise InputError("the JSON is nested too deeply") from None
    return _declared(content)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    _distinct([key for key, _ in pairs], "key")
    return dict(pairs)


def _distinct(names: Sequence[Any], what: str) -> None:
    last = {name: place for place, name in enumerate(names)}
    for name in (name for place, name in enumerate(names) if last[name] != place):
        raise InputError(f"the {what} {name!r} occurs twice")


def _declared(content: Any) -> Declared:
    if not isinstance(content, Mapping):
        raise InputError('a domain is {"features": [...]}')
    _check_keys(content, ("features", "inputs"))
    features, allowed = [], {}
    for number, entry in enumerate(_list(content, "features"), start=1):
        if not isinstance(entry, Mapping) or not isinstance(entry.get("name"), str) or not entry["name"]:
            raise InputError(f'feature {number} must be an object with a "name"')
        with located(f"feature {entry['name']!r}"):
            features.append(_feature(entry))
            if "only" in entry:
                allowed[entry["name"]] = _texts(entry, "only")
    _distinct([each.name for each in features], "feature")
    inputs = tuple(name for each in features for name in each.input_names if name is not None)
    _distinct(inputs, "input")
    order = _texts(content, "inputs") if "inputs" in content else inputs
    if sorted(order) != sorted(inputs):
        raise InputError('"inputs" must list each input of the features once')
    return Declared(tuple(features), allowed, order)


def _feature(entry: Mapping[str, Any]) -> Feature:
    _check_keys(entry, ("name", "inputs", *_NUMBER_KEYS, *_CATEGORY_KEYS))
    inputs = tuple(each and str(each) for each in _list(entry, "inputs")) if "inputs" in entry else ()
    if any(key in entry for key in _NUMBER_KEYS) == any(key in entry for key in _CATEGORY_KEYS):
        raise InputError('give either a "range" or "categories"')
    if "categories" in entry:
        feature = Feature(entry["name"], categories=_texts(entry, "categories"))
    else:
        if len(ends := _list(entry, "range")) != 2 or any(isinstance(end, bool) for end in ends):
            raise InputError('"range" must be two numbers, as in [0, 2.5]')
        if (side := Interval(*map(as_typed, ends))).width < 0:
            raise InputError(f"the range {side} is empty")
        feature = Feature(entry["name"], side, _truth(entry, "integer"), _truth(entry, "missing"))
    if inputs and (
        len(inputs) != len(feature.input_names) or not all(each or each is None for each in inputs)
    ):
        raise InputError(f'"inputs" must have {len(feature.input_names)} names')
    return replace(feature, inputs=inputs)


def _check_keys(entry: Mapping[str, Any], known: Sequence[str]) -> None:
    for key in (key for key in entry if key not in known):
        raise unknown_name("key", str(key), known)


def _list(entry: Mapping[str, Any], key: str) -> Sequence[Any]:
    if not isinstance(listed := entry.get(key), list | tuple) or not listed:
        raise InputError(f'"{key}" must be a list that is not empty')
    return listed


def _texts(entry: Mapping[str, Any], key: str) -> tuple[str, ...]:
    if any(each is None or isinstance(each, list | Mapping) for each in _list(entry, key)):
        raise InputError(f'"{key}" must be a list of texts')
    _distinct(texts := tuple(map(str, entry[key])), "name")
    return texts


def _truth(entry: Mapping[str, Any], key: str) -> bool:
    if not isinstance(truth := entry.get(key, False), bool):
        raise InputError(f'"{key}" must be true or false')
    return truth


def domain_content(domain: Domain, is_own: bool = False) -> dict[str, Any]:
    """What `fit` makes the same domain of. A model that encodes its `own` features knows their inputs."""
    entries = domain.described()["features"]
    for entry, feature in zip(entries, domain.features):
        if feature.range:
            entry["range"] = list(map(_bare, feature.range))
        elif not is_own and len(entry["categories"]) < len(feature.categories):
            entry |= {"categories": list(feature.categories), "only": entry["categories"]}
        entry.pop("inputs", None)
        if feature.inputs and not is_own:
            entry["inputs"] = list(feature.inputs)
    order = [place for own in domain.places for place in own if place is not None]
    return {"features": entries} | ({} if is_own or order == sorted(order) else {"inputs": domain.names})


def _bare(value: Rational) -> int | float | str:
    """A JSON number, if that spells the value exactly."""
    text = number_text(value)
    if abs(value) >= 2**53:
        return text
    return int(value) if value.denominator == 1 else float(value) if repr(float(value)) == text else text


def domain_file_text(domain: Domain, is_own: bool = False) -> str:
    """A feature to a line."""
    content = domain_content(domain, is_own)
    lines = ",\n".join(f"  {json.dumps(entry, ensure_ascii=False)}" for entry in content["features"])
    order = f', "inputs": {json.dumps(domain.names, ensure_ascii=False)}' * ("inputs" in content)
    return f'{{"features": [\n{lines}\n]{order}}}\n'
