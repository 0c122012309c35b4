"""Check a property or a rule on the network itself."""

import os
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from verify import deadline
from verify.api.loading import BoxSource, Model, ModelSource, Names, load, resolve_box, rounding_notes
from verify.api.vnnlib import network_on, query_notes, query_question, read_query, result_text
from verify.checks.questions import answer
from verify.encoders.questions.cases import hull, split_cases
from verify.encoders.questions.question import Question, output_stage, signals_at
from verify.errors import InputError, unknown_name
from verify.exact import Box, Number
from verify.formats import files
from verify.formats.vnnlib import Query
from verify.networks.condition import AllOf, AnyOf, Comparison, Condition, comparisons
from verify.networks.network import Network
from verify.text import counted
from verify.verdict import Verdict

ENGINES = ("auto", "z3")


class _Asked(NamedTuple):
    question: Question
    box: Box | None
    notes: tuple[str, ...]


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
    query = None

    def run() -> Verdict:
        nonlocal query
        query = _query_of(property)
        read = partial(load, head=head, names=names, activation=activation)
        asked = _ask(read, network, other, query or property, rule, box, tau)
        if result:
            files.check_writable(result)
        return Verdict.decide(
            lambda: answer(asked.question, engine=engine),
            None,
            claim=asked.question.claim,
            box=asked.box,
            notes=asked.notes,
        )

    with deadline.limit(timeout):
        verdict = Verdict.decide(run, None)
        timed_out = not deadline.remaining()
    if result:
        files.write(result, result_text(query, verdict, timed_out))
    return verdict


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
    from verify.encoders.questions import encode_question

    read = partial(load, head=head, names=names, activation=activation)
    return encode_question(
        _ask(read, network, other, _query_of(property) or property, rule, box, tau).question
    )


def _query_of(property: object) -> Query | None:
    return read_query(property) if isinstance(property, str | os.PathLike) else None


def _ask(
    read: Callable[[ModelSource], Model],
    network: ModelSource,
    other: ModelSource | None,
    property: object,
    rule: str | None,
    box: BoxSource,
    tau: Number | None,
) -> _Asked:
    if (property is None) == (rule is None):
        raise InputError("give one thing to check: a VNN-LIB file, or --rule '(B|A)'")
    if tau is not None and rule is None:
        raise InputError("--tau goes with --rule")
    models = [read(source) for source in (network, other) if source is not None]
    if isinstance(property, Query):
        question, notes = query_question(property, models, box), query_notes(property)
        covered = hull(question.cases)
        if covered is None:
            return _Asked(
                question, None, (*notes, "the proof is vacuous: the assertions contradict each other")
            )
        if len({case.box for case in question.cases}) > 1:
            notes += ("the property covers several boxes within this one",)
    elif other is not None:
        raise InputError("only a VNN-LIB query can speak of two networks")
    else:
        (model,), notes = models, ()
        scaler = model.scaler if isinstance(model, Network) and tau is not None and box is None else None
        covered = scaler.unit_preimage() if scaler else resolve_box(box, model)
        if rule is None:
            question = _condition_question(network_on(model, covered), property, covered)
        else:
            from verify.api.rules import rule_question

            question = rule_question(network_on(model, covered), rule, covered, tau)
            notes = (
                () if question.cases else ("the proof is vacuous: on this box the rule holds of any network",)
            )
    for each, own in zip(question.networks, question.wiring):
        notes += rounding_notes(Box(covered[index] for index in own), each)
    return _Asked(question, covered, tuple(dict.fromkeys(notes)))


def _condition_question(network: Network, violation: object, box: Box) -> Question:
    if not isinstance(violation, Comparison | AllOf | AnyOf):
        raise InputError(
            f"a property is a VNN-LIB file, its text or a Condition, not {type(violation).__name__}"
        )
    for part in comparisons(violation):
        for terms, count, what in (
            (part.inputs, len(box), "input"),
            (part.scores, network.shape[-1], "output"),
        ):
            if not all(index in range(count) and factor for index, factor in terms):
                raise InputError(f"a comparison needs non-zero coefficients of the {counted(count, what)}")
    signals = signals_at(0, network, output_stage(network))
    return Question.on_same_inputs(
        [network], signals, split_cases(violation, network.inputs, box), "the property holds"
    )
