"""Check a property or a rule on the network itself."""

import os
from functools import partial
from typing import Any, NamedTuple

from verify import deadline
from verify.api.loading import BoxSource, Model, ModelSource, Names, load, resolve_box, rounding_notes
from verify.api.vnnlib import network_on, query_notes, query_question, read_query, result_text
from verify.checks.properties import ENGINES
from verify.checks.questions import answer
from verify.encoders.questions import encode_question
from verify.encoders.questions.cases import hull, split_cases
from verify.encoders.questions.question import Question, output_stage, signals_at
from verify.errors import InputError, unknown_name
from verify.exact import Box, Number
from verify.formats import files
from verify.formats.vnnlib import Query
from verify.networks.condition import AllOf, AnyOf, Comparison, Condition, comparisons
from verify.networks.network import Network
from verify.verdict import Verdict


class _Asked(NamedTuple):
    question: Question
    box: Box | None
    notes: tuple[str, ...]
    query: Query | None = None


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
    engine: str = "auto",
    head: str | None = None,
    names: Names = None,
    activation: str | None = None,
    timeout: float | None = None,
) -> Verdict:
    """Prove a property or a rule for every input of its box, or find an input that breaks it.

    `property` says what must never happen: a VNN-LIB file, its text, or a `Condition` on the inputs and
    the outputs after the head. `other` is a query's second network. `result` is a file for VNN-LIB's answer.

    `rule` is a conditional such as `(setosa | "petal length" <= 2.5)`. With `tau`, it may name any atom of
    the extracted base. `network` may also be formulas or terms of degree at most 1.
    """
    if engine not in ENGINES:
        raise unknown_name("engine", engine, ENGINES)

    def run() -> Verdict:
        models = _load(network, other, head=head, names=names, activation=activation)
        question, covered, notes, query = _ask(models, property, rule, box, tau)
        if result:
            files.check_writable(result)
        search = partial(answer, question, engine=engine)
        verdict = Verdict.decide(search, None, claim=question.claim, box=covered, notes=notes)
        if result:
            files.write(result, result_text(query, verdict, timed_out=not deadline.remaining()))
        return verdict

    return Verdict.decide(run, timeout)


def encode_check(
    network: ModelSource,
    property: files.FileName | Condition | None = None,
    *,
    rule: str | None = None,
    other: ModelSource | None = None,
    box: BoxSource = None,
    tau: Number | None = None,
    head: str | None = None,
    names: Names = None,
    activation: str | None = None,
) -> str:
    """SMT-LIB that is unsatisfiable if the property or rule holds."""
    models = _load(network, other, head=head, names=names, activation=activation)
    return encode_question(_ask(models, property, rule, box, tau).question)


def _load(*sources: ModelSource, **options: Any) -> list[Model]:
    return [load(source, **options) for source in sources if source is not None]


def _ask(
    models: list[Model], property: object, rule: str | None, box: BoxSource, tau: Number | None
) -> _Asked:
    if (property is None) == (rule is None):
        raise InputError("give one thing to check: a VNN-LIB file, or --rule '(B|A)'")
    if tau is not None and rule is None:
        raise InputError("--tau goes with --rule")
    if isinstance(property, str | os.PathLike):
        return _ask_query(read_query(property), models, box)
    model, *others = models
    if others:
        raise InputError("only a VNN-LIB query can speak of two networks")
    scaler = model.scaler if isinstance(model, Network) and tau is not None and box is None else None
    covered = scaler.unit_preimage() if scaler else resolve_box(box, model)
    if rule is None:
        question = _condition_question(network_on(model, covered), property, covered)
    else:
        from verify.api.rules import rule_question

        question = rule_question(network_on(model, covered), rule, covered, tau)
    return _Asked(question, covered, rounding_notes(covered, model) + _vacuity(question))


def _ask_query(query: Query, models: list[Model], box: BoxSource) -> _Asked:
    question = query_question(query, models, box)
    covered, notes = hull(question.cases), query_notes(query) + _vacuity(question)
    if covered:
        for network, own in zip(question.networks, question.wiring):
            notes += rounding_notes(Box(covered[index] for index in own), network)
    if any(case.box != covered for case in question.cases):
        notes += ("the property covers several boxes within this one",)
    return _Asked(question, covered, tuple(dict.fromkeys(notes)), query)


def _vacuity(question: Question) -> tuple[str, ...]:
    return () if question.cases else ("the proof is vacuous: the claim would hold of any network",)


def _condition_question(network: Network, violation: object, box: Box) -> Question:
    if not isinstance(violation, Comparison | AllOf | AnyOf):
        raise InputError("a property is a VNN-LIB file, its text or a Condition")
    for part in comparisons(violation):
        for terms, names in ((part.inputs, network.inputs), (part.scores, network.outputs)):
            if not all(index in range(len(names)) and factor for index, factor in terms):
                raise InputError("a comparison has a zero coefficient, or an index that the network lacks")
    signals = signals_at(0, network, output_stage(network))
    cases = split_cases(violation, network.inputs, box)
    return Question.on_same_inputs([network], signals, cases, "the property holds")
