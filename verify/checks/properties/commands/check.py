"""Check a property or a rule on the network itself."""

import argparse
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

from verify.checks.properties.commands.vnnlib import (
    answer_query,
    network_on,
    query_property,
    read_query,
    remove_old_answer,
)
from verify.checks.properties.problem.cases import hull, is_bound
from verify.checks.properties.problem.encoding import encode_question
from verify.checks.properties.problem.question import Question
from verify.checks.properties.problem.rewriting import conjuncts
from verify.checks.properties.problem.rules import read_rule
from verify.checks.properties.problem.statements import Property, Rule
from verify.checks.properties.search.reachability import ENGINES
from verify.checks.properties.search.vacuity import decide_statement
from verify.core import files
from verify.core.command import BOX, READING, command, engine_option, option, switch, tau_option
from verify.core.problem import Posed
from verify.core.verdict import Coverage, Verdict
from verify.errors import InputError
from verify.exact import Box, Number, as_typed
from verify.extraction.logistic import covered_box
from verify.formats.domains import BoxSource, named_coverage, resolve_domain
from verify.formats.loading import ModelSource, Reading, load, require_classes, rounding_notes
from verify.formats.models import Model
from verify.formats.vnnlib import Query
from verify.networks.condition import AllOf, AnyOf, Comparison, Condition, condition_text
from verify.networks.network import Network

_SHOWN_CHARACTERS = 400


class _SecondNetworkAndProperty(argparse.Action):
    """Of two files after the network, the first is a second network."""

    def __call__(self, parser: argparse.ArgumentParser, namespace: Any, values: Any, _: Any = None) -> None:
        if len(values) > 2:
            parser.error("too many files: give one or two networks, then the property")
        namespace.other, namespace.property = [None, None, *values][-2:]


@command(
    "does a rule or a VNN-LIB property hold for every input?",
    (
        option("network", "NET", "a network, or formulas or terms of degree at most 1"),
        option(
            "property",
            "PROPERTY.vnnlib",
            "what must never happen; a query on two networks follows the second one's file",
            nargs="*",
            action=_SecondNetworkAndProperty,
        ),
        option("--rule", "'(B|A)'", "instead of a property: B holds wherever A does"),
        tau_option(required=False),
        BOX,
        *READING,
        option("--result", "FILE", "write VNN-LIB's sat or unsat, and the counterexample", deciding=True),
        switch("--real", "let a proof for the reals answer a float32 query with unsat", deciding=True),
        engine_option(*ENGINES),
    ),
    group="ask",
    example="""net.onnx --names rows.csv --rule '(y0 | "petal length" <= 0.2)'""",
).deciding(Verdict)
def check(
    network: ModelSource,
    property: files.FileName | Condition | None = None,
    *,
    rule: str | None = None,
    other: ModelSource | None = None,
    box: BoxSource = None,
    tau: Number | None = None,
    result: files.FileName | None = None,
    real: bool = False,
    engine: str = "auto",
    timeout: float | None = None,
    **reading: Unpack[Reading],
) -> Posed[Property | Rule, Verdict]:
    """Prove a property or a rule for every input of its box, or find an input that breaks it.

    `property` says what must never happen: a VNN-LIB file, its text, or a `Condition` on the inputs and
    the outputs after the head. `other` is a query's second network. `result` is a file for VNN-LIB's answer,
    which for a query in floats is `unsat` only with `real`, since proofs are about real arithmetic.

    `rule` is a conditional such as `(setosa | "petal length" <= 2.5)`. With `tau`, it may name any atom of
    the extracted base. `network` may also be formulas or terms of degree at most 1.
    """
    if result:
        remove_old_answer(result, [network, other, property, box, reading.get("names")])
    models = [load(source, **reading) for source in (network, other) if source is not None]
    query = read_query(property)
    statement, coverage = _statement(models, query or property, rule, box, tau, reading)
    if result:
        files.check_writable(result)
    covered = statement.box if query is None else hull(statement.shown.cases)

    def finish(verdict: Verdict) -> Verdict:
        if isinstance(statement, Property):
            verdict = replace(verdict, claim=f"no input has {_violation_text(statement, query, covered)}")
        return answer_query(verdict, query, result, real=real)

    search, notes = partial(decide_statement, engine=engine), _notes(statement.shown, covered, query)
    return Posed(
        statement, search, lambda each: encode_question(each.question), covered, coverage, notes, finish
    )


def _statement(
    models: list[Model],
    property: object,
    rule: str | None,
    box: BoxSource,
    tau: Number | None,
    reading: Reading,
) -> tuple[Property | Rule, Coverage | None]:
    if (property is None) == (rule is None):
        raise InputError("give one thing to check: a VNN-LIB file, or --rule '(B|A)'")
    if tau is not None and rule is None:
        raise InputError("--tau goes with --rule")
    if isinstance(property, Query):
        return query_property(property, models, box, reading.get("ignore")), None
    model, *others = models
    if others:
        raise InputError("only a VNN-LIB query can speak of two networks")
    if tau is not None and box is None and isinstance(model, Network):
        covered = covered_box(model)
        coverage = named_coverage(covered, model, reading)
    else:
        covered, coverage = resolve_domain(box, [model], reading, or_unit=tau is not None)
    network = network_on(model, covered)
    if rule is not None:
        level = None if tau is None else as_typed(tau)
        if read_rule(network, rule, level).names_a_class:
            require_classes(network)
        return Rule([network], covered, rule, level), coverage
    if not isinstance(property, Comparison | AllOf | AnyOf):
        raise InputError("a property is a VNN-LIB file, its text or a Condition")
    return Property([network], network.inputs, property, covered), coverage


def _violation_text(statement: Property, query: Query | None, covered: Box | None) -> str:
    """In the user's own variables, without the bounds that the verdict's box shows."""
    condition, inputs, outputs = statement.violation, statement.input_names, [*statement.networks[0].outputs]
    if query:
        condition = query.condition
        outputs = [name for each in query.networks for name in query.element_names(each.output)]
    parts = conjuncts([condition])
    beyond_box = [part for part in parts if not (covered and is_bound(part) and not part.strict)]
    text = condition_text(AllOf(tuple(beyond_box or parts)), inputs, outputs)
    return text[:_SHOWN_CHARACTERS] + "…" * (len(text) > _SHOWN_CHARACTERS)


def _notes(question: Question, covered: Box | None, query: Query | None) -> tuple[str, ...]:
    notes: tuple[str, ...] = ()
    if covered:
        for network, own in zip(question.networks, question.wiring):
            notes += rounding_notes(Box(covered[index] for index in own), network)
    if query and any(case.box != covered for case in question.cases):
        notes += ("the property covers several boxes within this one",)
    return tuple(dict.fromkeys(notes))
