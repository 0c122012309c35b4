"""Check a property or a rule on the network itself."""

from dataclasses import replace
from typing import Unpack

from verify.checks.properties.commands.vnnlib import (
    float_types,
    network_on,
    query_property,
    read_query,
    remove_old_answer,
    result_text,
)
from verify.checks.properties.problem.cases import hull, is_bound
from verify.checks.properties.problem.encoding import encode_question
from verify.checks.properties.problem.question import Question
from verify.checks.properties.problem.rewriting import conjuncts, within
from verify.checks.properties.problem.rules import read_rule
from verify.checks.properties.problem.statements import Property, Rule
from verify.checks.properties.search.answer import answer
from verify.checks.properties.search.reachability import ENGINES
from verify.checks.properties.search.vacuity import admits_no_input, is_never_met
from verify.core import deadline, files
from verify.core.verdict import Verdict
from verify.domains.rows import Coverage, Covering
from verify.errors import InputError, Undecided, unknown_name
from verify.exact import Box, Number, as_typed
from verify.extraction.logistic import covered_box
from verify.formats.domains import BoxSource, named_coverage, resolve_domain
from verify.formats.loading import ModelSource, Reading, load, require_classes, rounding_notes
from verify.formats.models import Model
from verify.formats.vnnlib import Query
from verify.networks.condition import AllOf, AnyOf, Comparison, Condition, condition_text
from verify.networks.network import Network

_SHOWN_CHARACTERS = 400


@files.protecting_inputs()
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
) -> Verdict:
    """Prove a property or a rule for every input of its box, or find an input that breaks it.

    `property` says what must never happen: a VNN-LIB file, its text, or a `Condition` on the inputs and
    the outputs after the head. `other` is a query's second network. `result` is a file for VNN-LIB's answer,
    which for a query in floats is `unsat` only with `real`, since proofs are about real arithmetic.

    `rule` is a conditional such as `(setosa | "petal length" <= 2.5)`. With `tau`, it may name any atom of
    the extracted base. `network` may also be formulas or terms of degree at most 1.
    """
    if result:
        remove_old_answer(result, [network, other, property, box, reading.get("names")])
    if engine not in ENGINES:
        raise unknown_name("engine", engine, ENGINES)

    def run() -> Verdict:
        models = _load(network, other, **reading)
        query = read_query(property)
        statement, coverage = _statement(models, query or property, rule, box, tau, reading)
        if result:
            files.check_writable(result)
        covered = statement.box if query is None else hull(statement.shown.cases)
        notes = _notes(statement.shown, covered, query)
        claim = statement.question.claim
        if isinstance(statement, Property):
            claim = f"no input has {_violation_text(statement, query, covered)}"
        if query and (floats := float_types(query)):
            claim += ", in real arithmetic"
            notes += (f"the query declares {floats}, whose rounding this verdict doesn't cover",)
        verdict = Verdict.decide(
            lambda: _decide(statement, engine), None, claim=claim, box=covered, notes=notes
        )
        if result:
            if verdict.proved and query and float_types(query) and not real:
                verdict = replace(
                    verdict, notes=(*verdict.notes, f"so {result} says unknown; --real makes that unsat")
                )
            files.write(result, result_text(query, verdict, timed_out=not deadline.remaining(), real=real))
        return Covering(**vars(verdict), coverage=coverage)

    return Verdict.decide(run, timeout)


def encode_check(
    network: ModelSource,
    property: files.FileName | Condition | None = None,
    *,
    rule: str | None = None,
    other: ModelSource | None = None,
    box: BoxSource = None,
    tau: Number | None = None,
    **reading: Unpack[Reading],
) -> str:
    """SMT-LIB that is unsatisfiable if the property or rule holds."""
    models = _load(network, other, **reading)
    statement, _ = _statement(models, read_query(property) or property, rule, box, tau, reading)
    return encode_question(statement.question)


def _decide(statement: Property | Rule, engine: str) -> Verdict:
    verdict = answer(statement, engine=engine)
    if not verdict.proved:
        return verdict
    try:
        vacuous = _is_vacuous(statement)
    except Undecided:
        doubt = "perhaps vacuous: the search neither found nor ruled out an input that meets the premise"
        return replace(verdict, vacuous=None, notes=(*verdict.notes, doubt))
    trivial = () if vacuous or statement.question.cases else ("the claim would hold of any network",)
    return replace(verdict, vacuous=vacuous, notes=(*verdict.notes, *trivial))


def _is_vacuous(statement: Property | Rule) -> bool:
    if isinstance(statement, Rule):
        rule = read_rule(statement.networks[0], statement.rule, statement.tau)
        return is_never_met(rule.question(rule.parsed.premise, statement.box))
    condition = AllOf((*within(statement.box or ()), statement.violation))
    likely = next((case.box for case in statement.shown.cases), None)
    return admits_no_input(condition, len(statement.input_names), likely)


def _load(*sources: ModelSource, **reading: Unpack[Reading]) -> list[Model]:
    return [load(source, **reading) for source in sources if source is not None]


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
