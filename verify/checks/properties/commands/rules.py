"""Pose one rule, or many, to a network."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any, TypeAlias

from verify.checks.properties.commands.vnnlib import (
    network_on,
)
from verify.checks.properties.problem.encoding import encode_question
from verify.checks.properties.problem.statements import RuleBatch
from verify.checks.properties.search.rules import decide_rules, summed_up
from verify.core import files
from verify.core.command import option
from verify.core.problem import Posed
from verify.core.verdict import Verdict
from verify.errors import InputError, located
from verify.exact import Box, Number, as_typed
from verify.extraction.logistic import covered_box
from verify.formats.domains import BoxSource, named_coverage, resolve_domain
from verify.formats.loading import Reading, require_classes, rounding_notes
from verify.formats.models import Model
from verify.formats.rule_file import read_rules
from verify.networks.network import Network

RuleSource: TypeAlias = files.FileName | Sequence[str]
RULES = option("--rules", "FILE", "or many rules, one to a line")


def _listed(rules: Any) -> Sequence[tuple[str | None, str]]:
    if isinstance(rules, str | os.PathLike):
        return read_rules(rules)
    if not (listed := [(f"rule {number}", str(rule)) for number, rule in enumerate(rules, start=1)]):
        raise InputError("the list of rules is empty")
    return listed


def pose_rules(
    model: Model,
    rule: str | None,
    rules: RuleSource | None,
    box: BoxSource,
    tau: Number | None,
    where: str | None,
    engine: str,
    reading: Reading,
) -> Posed[Any, Verdict]:
    """Each rule comes after its place in a batch, and a single one has none."""
    listed = [(None, rule)] if rule is not None else _listed(rules)
    is_stated = box is not None or reading.get("data") is not None or reading.get("domain") is not None
    if tau is not None and isinstance(model, Network) and not is_stated:
        domain: Box = covered_box(model)
        coverage, rows = named_coverage(domain, model, reading), None
    else:
        covered = resolve_domain(box, [model], reading, or_unit=tau is not None)
        domain, coverage, rows = covered.domain, covered.coverage, covered.rows
    network = network_on(model, domain)
    batch = RuleBatch(
        network, domain, [text for _, text in listed], None if tau is None else as_typed(tau), where
    )
    for (place, _), statement in zip(listed, batch.statements):
        with located(place) if place else nullcontext():
            if statement.read.names_a_class:
                require_classes(network)
    notes, coverage = rounding_notes(domain, network), None if rows is not None else coverage
    if listed[0][0]:
        return Posed(batch, partial(summed_up, rows=rows, engine=engine), None, domain, coverage, notes)
    return Posed(
        batch.statements[0],
        lambda rule: decide_rules([rule], rows, engine)[0],
        lambda rule: encode_question(rule.question),
        domain,
        coverage,
        notes,
    )
