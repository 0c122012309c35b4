"""The typed domain that a table's rows span."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from verify.domains.domain import Domain, Feature
from verify.domains.rows import Rows
from verify.errors import InputError
from verify.exact import UNIT


def inferred(rows: Rows, inputs: Sequence[str], own: Sequence[Feature] = ()) -> Domain:
    """Ranges, integers and groups of dummies. `own` are the features of a model that encodes its columns."""
    features = spanned(rows, inputs, own or [Feature(name) for name in inputs], typed=True)
    groups = {group.inputs[0]: group for group in _groups(rows, inputs, features, [1])}
    held = {name for group in groups.values() for name in group.inputs[1:]}
    return Domain([groups.get(each.name, each) for each in features if each.name not in held], inputs)


def spanned(
    rows: Rows, inputs: Sequence[str], features: Sequence[Feature], *, typed: bool = False
) -> list[Feature]:
    """Each number ranges over the rows that have it. If `typed`, one that they give as an integer is one."""
    places = {name: place for place, name in enumerate(inputs)}

    def ranged(feature: Feature) -> Feature:
        place, *flag = (places[str(name)] for name in feature.input_names)
        is_present = rows.floats[:, flag].sum(axis=1) == 0
        if not is_present.any():
            raise InputError(f"no row has a value for {feature.name!r}, so it has no range; use --domain")
        is_integer = feature.integer or (typed and place in rows.whole)
        return replace(feature, range=rows.range(place, is_present), integer=is_integer)

    return [feature if feature.categories else ranged(feature) for feature in features]


def possible_groups(rows: Rows, domain: Domain) -> list[Feature]:
    """Flags of which at most one is set, as `get_dummies(drop_first=True)` makes them. That may be chance."""
    return list(_groups(rows, domain.names, domain.features, [0, 1]))


def _groups(
    rows: Rows, inputs: Sequence[str], features: Sequence[Feature], allowed: Sequence[int]
) -> Iterator[Feature]:
    """Flags that share a prefix, of which each row sets an `allowed` number."""
    places = {name: place for place, name in enumerate(inputs)}
    flags = {each.name for each in features if _is_flag(rows, each, places)}
    by_prefix = defaultdict(list)
    for name in filter(flags.__contains__, inputs):
        for separator in re.finditer(r"(?<=.)[_=](?=.)", name):
            by_prefix[name[: separator.start()]].append(name)
    taken = {each.name for each in features}
    # The longest prefix comes first, so that `job_type_a` is no category of `job`.
    for prefix in sorted(by_prefix.keys() - taken, key=lambda prefix: (-len(prefix), prefix)):
        members = tuple(filter(flags.__contains__, by_prefix[prefix]))
        categories = tuple(name[len(prefix) + 1 :] for name in members)
        counts = rows.floats[:, [places[name] for name in members]].sum(axis=1)
        if len(set(categories)) == len(members) > 1 and np.isin(counts, allowed).all():
            flags -= set(members)
            yield Feature(prefix, categories=categories, inputs=members)


def _is_flag(rows: Rows, feature: Feature, places: dict[str, int]) -> bool:
    if feature.input_names != (feature.name,) or not feature.range or not all(map(UNIT.holds, feature.range)):
        return False
    place = places[feature.name]
    return bool(np.all((rows.signs(place, UNIT.low) == 0) | (rows.signs(place, UNIT.high) == 0)))
