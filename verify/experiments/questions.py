"""Checks that need more than a network, made into questions about a network alone."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from verify.checks.equivalence.commands import equiv
from verify.checks.nearby.commands import counterfactual, robust
from verify.checks.properties.commands.check import check
from verify.checks.prover.commands import prove
from verify.checks.reasoning.commands import query
from verify.checks.soundness.commands.soundness import soundness
from verify.core.verdict import Verdict
from verify.errors import InputError
from verify.exact import Box, Rational
from verify.experiments.families import rearranged, with_needle
from verify.explanations.commands import explain
from verify.extraction.commands import extract
from verify.extraction.logistic import covered_box
from verify.formats.domains import BoxSource, resolve_box
from verify.fuzzy.formula import atom
from verify.fuzzy.model import Output, SymbolicModel
from verify.fuzzy.term import relu, variable
from verify.networks.evaluate import float_scores
from verify.networks.network import Network
from verify.networks.operators import Head
from verify.translations.commands import translate

MAX_CORNER_INPUTS = 12


def round_trip(network: Network, *, logic: str, **options: Any) -> Verdict:
    """The network becomes a formula, and the formula a network again."""
    return _there_and_back(network, logic, "network", options)


def polynomial(network: Network, *, logic: str, **options: Any) -> Verdict:
    """Terms of degree 2, 3 and 4, built on the network's scores, become formulas and then terms again."""
    linear = translate(network, to="term", **options)
    if not linear.proved:
        return linear
    model = linear.model
    assert isinstance(model, SymbolicModel)
    first, last, x = model.outputs[0].body, model.outputs[-1].body, variable(model.inputs[0].name)
    quadratic = first * x - last
    cubic = relu(quadratic) * last + x
    terms = {"quadratic": quadratic, "cubic": cubic, "quartic": relu(cubic - quadratic) * first}
    outputs = tuple(Output(name, term) for name, term in terms.items())
    return _there_and_back(replace(model, outputs=outputs, head=None), logic, "term", options)


def _there_and_back(source: Any, logic: str, kind: str, options: dict[str, Any]) -> Verdict:
    there = translate(source, logic=logic, **options)
    if not there.proved:
        return there
    back = translate(there.model, to=kind, **options)
    return replace(back, seconds=there.seconds + back.seconds)


def rearrangement(network: Network, **options: Any) -> Verdict:
    """The network equals its permuted and rescaled twin."""
    return equiv(network, rearranged(network, seed=0), **options)


def needle(network: Network, *, box: BoxSource = None, **options: Any) -> Verdict:
    """The network equals itself plus a very narrow spike. It doesn't, and a checker must find where."""
    region = resolve_box(box, network)
    return equiv(network, with_needle(network, region[0]), box=region, **options)


def validity(network: Network, *, engine: str, box: BoxSource = None) -> Verdict:
    """Divisibility, an axiom of the logic, holds between the network's formula and its first input."""
    translation = translate(network, box=box)
    if not translation.proved:
        return translation
    assert isinstance(translation.model, SymbolicModel)
    y, x = translation.model.outputs[0].body, atom(translation.model.inputs[0].name)
    return replace(prove((y @ (y >> x)).iff(y & x), engine=engine), box=translation.box)


def direct_inference(network: Network, *, tau: str, system: str) -> Verdict:
    """Each conditional of the extracted base is inferred from that base."""
    base = extract(network, tau=tau).base
    return query(base, base.conditionals, system=system)


def soundness_on_corners(network: Network, *, tau: str) -> Verdict:
    """Z-classification is sound where no input is ambiguous: a theorem for one hidden layer only."""
    if network.shape[0] > MAX_CORNER_INPUTS:
        raise InputError(f"this check tries every corner, so it takes at most {MAX_CORNER_INPUTS} inputs")
    return soundness(network, tau=tau, rows=list(product(*covered_box(network))))


def robustness(network: Network, *, engine: str, box: BoxSource = None) -> Verdict:
    """The class at the centre of the box holds all over it."""
    region = resolve_box(box, network)
    scores = float_scores(network, np.array(_centre(region), dtype=float))
    best = int(scores.argmax())
    if network.classes == () or (len(scores) == 1 and not (network.head or network.classes)):
        raise InputError("the model has no classes; if its one output is a logit, give --head sigmoid")
    head = Head.SIGMOID if len(scores) == 1 else None
    bare = replace(network, head=head, input_names=None, output_names=None, classes=None)
    rule = f"({'!' if len(scores) == 1 and scores[0] <= 0 else ''}y{best} | Top)"
    return check(bare, rule=rule, box=region, engine=engine)


def simplification(network: Network, **options: Any) -> Verdict:
    """A formula with small fractions stays within 0.05 of the network."""
    return translate(network, simplify="0.05", **options)


def explanation(network: Network, *, box: BoxSource = None) -> Verdict:
    """The conditions that `explain` finds for the centre of the box guarantee its class."""
    region = resolve_box(box, network)
    return explain(network, [_centre(region)], row=0, box=region)


def nearest_change(network: Network, *, box: BoxSource = None) -> Verdict:
    """Some input has another class than the centre of the box, and `counterfactual` finds the nearest."""
    region = resolve_box(box, network)
    return counterfactual(network, [_centre(region)], row=0, box=region)


def radius(network: Network, *, box: BoxSource = None) -> Verdict:
    """`robust` finds how far the class at the centre of the box holds."""
    region = resolve_box(box, network)
    return robust(network, [_centre(region)], box=region)


def _centre(box: Box) -> list[Rational]:
    return [(low + high) / 2 for low, high in box]
