"""A decision tree as rules about a network, one to a leaf."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

from verify.core import files
from verify.core.text import counted
from verify.domains.columns import find_names
from verify.domains.domain import MISSING, Domain, Feature
from verify.domains.names import is_numbering
from verify.errors import InputError, located, unknown_name
from verify.exact import UNIT, Rational, number_text
from verify.formats.live.tree import fitted_tree
from verify.formats.onnx.tree import Allowed, DecisionTree, End, parse_tree
from verify.formats.rule import rule_name
from verify.networks.network import Network


def read_tree(source: object) -> DecisionTree:
    """From an ONNX file, an ONNX model, or a fitted tree or Pipeline."""
    if isinstance(source, str | os.PathLike):
        content = files.read_bytes(source)
        with located(source):
            return parse_tree(content, Path(source).parent)
    if hasattr(source, "SerializeToString"):
        return parse_tree(source.SerializeToString())
    return fitted_tree(source)


def leaf_rules(tree: DecisionTree, network: Network, domain: Domain) -> list[tuple[str, str]]:
    """Each after its place. Within the domain, a premise holds exactly where the tree goes to its leaf."""
    with located("the tree"):
        features = dict(zip((each.name for each in tree.features), _matched(tree, network, domain)))
        rules = []
        for number, (label, conditions) in enumerate(tree.leaves, start=1):
            parts = [part for name, allowed in conditions.items() for part in _texts(features[name], allowed)]
            rules.append((f"leaf {number}", f"({_class(label, network)} | {', '.join(parts) or 'Top'})"))
    return rules


def _matched(tree: DecisionTree, network: Network, domain: Domain) -> list[Feature]:
    """By name if both have names, else in order. A tree may test one dummy of a group."""
    typed = {each.name: each for each in domain.features}
    dummies = (name for each in domain.features if each.categories for name in each.input_names if name)
    known = {name: Feature(name, UNIT, integer=True) for name in dummies} | typed
    if tree.are_named and network.input_names and not is_numbering(network.inputs, "x"):
        places = find_names([each.name for each in tree.features], names := list(known), "feature")
        return [known[names[place]] for place in places]
    columns = [each.name for each in network.features] if network.features else network.inputs
    if len(columns) != len(tree.features) or not set(columns) <= set(known):
        raise InputError(
            f"it has {counted(len(tree.features), 'feature')} and the model has {len(columns)}; "
            "fit it to the model's own columns"
        )
    return [known[name] for name in columns]


def _class(label: str, network: Network) -> str:
    """A network that doesn't name its classes has them by number, as a tree fitted to its answers does."""
    names = network.classes or network.outputs
    if label in names:
        return rule_name(label)
    texts = [f"!{rule_name(names[0])}", rule_name(names[0])] if len(names) == 1 else list(names)
    numbered = {f"class_{place}": text for place, text in enumerate(texts)}
    numbered |= {"False": texts[0], "True": texts[1]} if len(texts) == 2 else {}
    if label in numbered and (len(names) == 1 or is_numbering(names, "y")):
        return numbered[label]
    raise unknown_name("class", label, names)


def _texts(feature: Feature, allowed: Allowed) -> Iterator[str]:
    name = rule_name(feature.name)
    if bool(allowed.categories) != bool(feature.categories):
        kind = "a category" if feature.categories else "a number"
        raise InputError(f"the model takes {feature.name!r} as {kind}, and the tree doesn't")
    if feature.categories:
        inside = [rule_name(each) for each in feature.categories if each in allowed.categories]
        others = [rule_name(each) for each in feature.categories if each not in allowed.categories]
        listed, signs = (others, ("!=", "not in")) if len(others) < len(inside) else (inside, ("=", "in"))
        if not inside:
            yield "Bottom"
        elif len(listed) == 1 and others:
            yield f"{name} {signs[0]} {listed[0]}"
        elif others:
            yield f"{name} {signs[1]} {{{', '.join(listed)}}}"
        return
    low, high = _whole(allowed) if feature.integer else (allowed.low, allowed.high)
    below = f"{number_text(low.value)} <{'=' * low.is_included} " if low else ""
    above = f" <{'=' * high.is_included} {number_text(high.value)}" if high else ""
    if low and not high:
        below, above = "", f" >{'=' * low.is_included} {number_text(low.value)}"
    text = below + name + above
    yield f"({text}; {name} = {MISSING})" if allowed.missing and feature.missing else text


def _whole(allowed: Allowed) -> tuple[End | None, End | None]:
    def inward(end: End | None, sign: int) -> End | None:
        if end is None:
            return None
        value = sign * end.value
        return End(sign * Rational(math.ceil(value) if end.is_included else math.floor(value) + 1), True)

    return inward(allowed.low, 1), inward(allowed.high, -1)
