"""Pose one rule, or many, to a network."""

from contextlib import nullcontext
from functools import partial
from typing import Any

from verify.checks.properties.commands.vnnlib import (
    network_on,
)
from verify.checks.properties.problem.encoding import encode_question
from verify.checks.properties.problem.statements import RuleBatch
from verify.checks.properties.search.classification import RuleClassification, classify_rows
from verify.checks.properties.search.rules import decide_rules, summed_up
from verify.core.command import option
from verify.core.problem import Posed
from verify.core.verdict import Verdict
from verify.domains.inference import inferred
from verify.errors import InputError, located
from verify.exact import Box, Number, as_typed
from verify.extraction.logistic import covered_box
from verify.formats.domains import BoxSource, named_coverage, resolve_domain
from verify.formats.loading import (
    ModelSource,
    Reading,
    RowSource,
    load_rows,
    own_features,
    require_classes,
    rounding_notes,
)
from verify.formats.models import Model, input_names
from verify.formats.rule_file import RuleFile, RuleSource, read_rules
from verify.networks.network import Network

RULES = option("--rules", "FILE", "or many: a file with one to a line, a set that `rules` wrote, or a tree")


def with_rules(
    network: ModelSource, rules: RuleSource, box: BoxSource, reading: Reading
) -> tuple[Model, RuleFile, Reading]:
    """A file's own domain names the model's inputs, and is the one to cover unless another is given."""
    read = read_rules(rules)
    model, rest = read.load(network, reading)
    if box is not None and reading.get("domain") is None:
        rest = rest | {"domain": None}
    return model, read, rest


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
    is_stated = box is not None or reading.get("data") is not None or reading.get("domain") is not None
    if tau is not None and isinstance(model, Network) and not is_stated:
        domain: Box = covered_box(model)
        coverage, rows = named_coverage(domain, model, reading), None
    else:
        covered = resolve_domain(box, [model], reading, or_unit=tau is not None)
        domain, coverage, rows = covered.domain, covered.coverage, covered.rows
    network = network_on(model, domain)
    listed = [("", rule)] if rule is not None else read_rules(rules).listed(network, domain)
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


def classify_by_rules(
    network: ModelSource, rows: RowSource, rules: RuleSource, reading: Reading
) -> RuleClassification:
    """Rules that state no domain, and are given none, apply to every row."""
    read = read_rules(rules)
    if read.domain is not None and reading.get("domain") is not None:
        raise InputError("the rules carry the domain that they were proved on; leave out --domain")
    model, rest = read.load(network, reading if reading.get("data") is not None else reading | {"data": rows})
    require_classes(model)
    is_stated = rest.get("domain") is not None or reading.get("data") is not None
    domain = resolve_domain(None, [model], rest).domain if is_stated else None
    table = load_rows(
        rows if reading.get("data") is not None else rest["data"], model, rest.get("ignore"), domain
    )
    domain = domain or inferred(table, input_names(model), own_features(model))
    read_as = network_on(model, domain)
    return classify_rows(read_as, domain, read.listed(read_as, domain), table)
