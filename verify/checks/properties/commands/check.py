"""Check a property or a rule on the network itself."""

import argparse
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

from verify.checks.properties.commands.outputs import OUTPUT, Features, pose_pairs
from verify.checks.properties.commands.rules import RULES, pose_rules, with_rules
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
from verify.checks.properties.problem.statements import Property, Statement
from verify.checks.properties.search.reachability import ENGINES
from verify.checks.properties.search.vacuity import decide_statement
from verify.core import files
from verify.core.command import BOX, READING, WHERE, command, engine_option, option, switch, tau_option
from verify.core.problem import Posed
from verify.core.verdict import Verdict
from verify.errors import InputError
from verify.exact import Box, Number
from verify.formats.domains import BoxSource, resolve_domain
from verify.formats.loading import ModelSource, Reading, load, rounding_notes
from verify.formats.models import Model
from verify.formats.rule_file import RuleSource
from verify.formats.vnnlib import Query
from verify.networks.condition import AllOf, AnyOf, Comparison, Condition, condition_text

_SHOWN_CHARACTERS = 400


class _SecondNetworkAndProperty(argparse.Action):
    """Of two files after the network, the first is a second network."""

    def __call__(self, parser: argparse.ArgumentParser, namespace: Any, values: Any, _: Any = None) -> None:
        if len(values) > 2:
            parser.error("too many files: give one or two networks, then the property")
        namespace.other, namespace.property = [None, None, *values][-2:]


@command(
    "does a rule or a property hold? Is an output monotone, or independent?",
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
        RULES,
        option("--increasing", "F", "or: the output never falls as this feature rises, all else equal"),
        option("--decreasing", "F", "or: it never rises"),
        option("--independent", "F,G", "or: the class stays the same when only these features change"),
        option("--epsilon", "E", "with --independent: the output changes by at most this"),
        *OUTPUT,
        WHERE,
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
    rules: RuleSource | None = None,
    increasing: str | None = None,
    decreasing: str | None = None,
    independent: Features | None = None,
    epsilon: Number | None = None,
    output: str | None = None,
    of: str | None = None,
    scores: bool = False,
    where: str | None = None,
    other: ModelSource | None = None,
    box: BoxSource = None,
    tau: Number | None = None,
    result: files.FileName | None = None,
    real: bool = False,
    engine: str = "auto",
    timeout: float | None = None,
    **reading: Unpack[Reading],
) -> Posed[Any, Verdict]:
    """Prove a property or a rule for every input of its box, or find an input that breaks it.

    `property` says what must never happen: a VNN-LIB file, its text, or a `Condition` on the inputs and
    the outputs after the head. `other` is a query's second network. `result` is a file for VNN-LIB's answer,
    which for a query in floats is `unsat` only with `real`, since proofs are about real arithmetic.

    `rule` is a conditional such as `(setosa | "petal length" <= 2.5)`. With `tau`, it may name any atom of
    the extracted base. `rules` are many, in a file or a list, and `where` is a premise that they all share.
    `network` may also be formulas or terms of degree at most 1.

    `increasing`, `decreasing` and `independent` name the features in which alone two inputs differ. They are
    about `output`, after the head unless `scores`; but without `epsilon`, independence is about the class.
    """
    if result:
        remove_old_answer(result, [network, other, property, box, reading.get("names")])
    if rules is not None:
        network, rules, reading = with_rules(network, rules, box, reading)
    models = [load(source, **reading) for source in (network, other) if source is not None]
    relations = {"increasing": increasing, "decreasing": decreasing, "independent": independent}
    pairs = [(relation, features) for relation, features in relations.items() if features is not None]
    if sum(each is not None for each in (property, rule, rules, *pairs)) != 1:
        raise InputError(
            "give one thing to check: a VNN-LIB file, --rule '(B|A)' or --rules FILE, "
            "or a feature as --increasing, --decreasing or --independent"
        )
    if not pairs and (scores or any(each is not None for each in (epsilon, output, of))):
        raise InputError(
            "--epsilon, --output and --scores go with --increasing, --decreasing or --independent"
        )
    query = read_query(property)
    if len(models) > 1 and query is None:
        raise InputError("only a VNN-LIB query can speak of two networks")
    if pairs and tau is None:
        about: Any = {"epsilon": epsilon, "output": output, "of": of, "scores": scores, "where": where}
        posed: Posed[Any, Verdict] = pose_pairs(
            models[0], *pairs[0], **about, box=box, engine=engine, reading=reading
        )
    elif property is None and not pairs:
        posed = pose_rules(models[0], rule, rules, box, tau, where, engine, reading)
    elif tau is not None or where is not None:
        raise InputError(f"--{'where' if tau is None else 'tau'} goes with --rule")
    else:
        posed = _pose_property(models, query or property, box, engine, reading)
    if result:
        files.check_writable(result)
    return replace(
        posed, finish=lambda verdict: answer_query(posed.finish(verdict), query, result, real=real)
    )


def _pose_property(
    models: list[Model], property: object, box: BoxSource, engine: str, reading: Reading
) -> Posed[Any, Verdict]:
    query, coverage = property if isinstance(property, Query) else None, None
    if query:
        statement = query_property(query, models, box, reading.get("ignore"))
        covered = hull(statement.shown.cases)
        covered = statement.domain.within(covered) if statement.domain and covered else covered
    elif isinstance(property, Comparison | AllOf | AnyOf):
        covered, coverage, *_ = resolve_domain(box, models, reading)
        network = network_on(models[0], covered)
        statement = Property([network], network.inputs, property, covered)
    else:
        raise InputError("a property is a VNN-LIB file, its text or a Condition")
    worded = partial(replace, claim=f"no input has {_violation_text(statement, query, covered)}")
    search, notes = partial(decide_statement, engine=engine), _notes(statement.shown, covered, query)
    return Posed(statement, search, _encode, covered, coverage, notes, worded)


def _encode(statement: Statement) -> str:
    return encode_question(statement.question)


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
