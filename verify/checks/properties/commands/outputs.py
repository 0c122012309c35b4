"""Bound an output, and pose the claims about pairs of inputs that `check` takes."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any, TypeAlias, Unpack

from verify.checks.properties.commands.vnnlib import network_on
from verify.checks.properties.problem.encoding import encode_pairs, encode_range
from verify.checks.properties.problem.outputs import OutputProblem, OutputRange, PairClaim
from verify.checks.properties.problem.rules import spellings_of
from verify.checks.properties.search.changes import decide_pairs
from verify.checks.properties.search.extremes import RangeVerdict, enclose
from verify.checks.properties.search.reachability import ENGINES
from verify.core.command import BOX, READING, WHERE, command, engine_option, option, switch
from verify.core.problem import Posed
from verify.core.verdict import Verdict
from verify.domains.domain import Domain
from verify.errors import InputError
from verify.exact import Number, as_typed, brief
from verify.formats.domains import BoxSource, Covered, resolve_domain
from verify.formats.loading import ModelSource, Reading, load, require_classes, rounding_notes
from verify.formats.models import Model
from verify.networks.network import Network

Features: TypeAlias = str | Sequence[str]

OUTPUT = (
    option("--output", "NAME", "the output or class; of two classes, by default the second", deciding=True),
    option("--of", "NAME", "the same, for encode, where --output is the file"),
    switch("--scores", "mean the values before the head"),
)


@command(
    "how far does an output go, or how much can some features change it?",
    (
        option("network", "NET", "a network, or formulas or terms of degree at most 1"),
        option("--effect", "F,G", "bound the change that these features alone can make"),
        option(
            "--gap", "G", "between a bound and a found value; default: 0.001 of their size", deciding=True
        ),
        *OUTPUT,
        WHERE,
        BOX,
        *READING,
        engine_option(*ENGINES),
    ),
    group="ask",
    example="net.onnx --data rows.csv --effect sex",
).deciding(RangeVerdict)
def bound(
    network: ModelSource,
    *,
    effect: Features | None = None,
    gap: Number | None = None,
    output: str | None = None,
    of: str | None = None,
    scores: bool = False,
    where: str | None = None,
    box: BoxSource = None,
    engine: str = "auto",
    timeout: float | None = None,
    **reading: Unpack[Reading],
) -> Posed[OutputRange, RangeVerdict]:
    """Enclose an output's least and greatest value, each between a proved bound and a value that is attained.

    With `effect`, enclose its greatest change between two inputs that differ only in those features.
    The verdict is proved once each bound is within `gap` of its value. At a time-out, it still has both.
    """
    exact_gap = None if gap is None else as_typed(gap)
    if exact_gap is not None and exact_gap < 0:
        raise InputError(f"the gap can't be negative, and is {brief(exact_gap)}")
    model, covered = _covered(load(network, **reading), box, reading)
    features = [] if effect is None else _features(effect, model, covered.domain)
    problem = OutputRange(model, covered.domain, where, features, _one_of(output, of), bool(scores))
    _require_meaning(problem)
    search = partial(enclose, rows=covered.rows, gap=exact_gap, engine=engine)
    return _posed(problem, search, encode_range, covered)


def pose_pairs(
    given: Model,
    relation: str,
    features: Features,
    *,
    epsilon: Number | None,
    output: str | None,
    of: str | None,
    scores: bool,
    where: str | None,
    box: BoxSource,
    engine: str,
    reading: Reading,
) -> Posed[PairClaim, Verdict]:
    model, covered = _covered(given, box, reading)
    named, limit = _features(features, model, covered.domain), None if epsilon is None else as_typed(epsilon)
    claim = PairClaim(model, covered.domain, where, named, _one_of(output, of), bool(scores), relation, limit)
    if not claim.is_about_classes:
        _require_meaning(claim)
    elif model.classes == ():
        raise InputError(
            "the model is a regressor, and has no class; --epsilon says how much its output may change"
        )
    else:
        require_classes(model)
    return _posed(claim, partial(decide_pairs, rows=covered.rows, engine=engine), encode_pairs, covered)


def _covered(model: Model, box: BoxSource, reading: Reading) -> tuple[Network, Covered]:
    covered = resolve_domain(box, [model], reading)
    return network_on(model, covered.domain), covered


def _posed(problem: OutputProblem, search: Any, encode: Any, covered: Covered) -> Posed[Any, Any]:
    return Posed(
        problem,
        search,
        encode,
        covered.domain,
        covered.coverage,
        rounding_notes(covered.domain, problem.network),
    )


def _one_of(output: object, of: object) -> str | None:
    if output is not None and of is not None:
        raise InputError("--output and --of are the same option; give one")
    return next((str(name) for name in (output, of) if name is not None), None)


def _features(given: Features, network: Network, domain: Domain) -> list[str]:
    """A name may also be spelt as in a rule, or as in a table's header."""
    known, (places, refused) = [each.name for each in domain.features], spellings_of(network)
    numbers = {own[0]: each.name for each, own in zip(domain.features, domain.places) if each.range}

    def meant(name: str) -> str:
        if name in known or (name := name.strip()) in known:
            return name
        if name in refused:
            raise InputError(refused[name])
        exported = re.sub(r"\W", "_", name)
        return exported if exported in known else numbers.get(places.get(name, -1), name)

    listed = ([given] if given in known else given.split(",")) if isinstance(given, str) else list(given)
    if not listed:
        raise InputError("the list of features is empty")
    return list(dict.fromkeys(meant(str(name)) for name in listed))


def _require_meaning(problem: OutputProblem) -> None:
    network = problem.network
    if network.head is None and network.shape[-1] > 1 and network.classes != () and not problem.scores:
        raise InputError(
            "the model has several outputs and no head, and a logit can rise while its probability falls; "
            "give --head, or --scores for the outputs as they are"
        )
