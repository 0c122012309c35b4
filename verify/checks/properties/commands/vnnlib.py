"""Put a VNN-LIB query to the user's models, and write the answer as a harness expects it."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, pairwise
from pathlib import Path

from verify.checks.properties.problem.cases import hull, split_cases
from verify.checks.properties.problem.rewriting import substitute, within
from verify.checks.properties.problem.statements import Property
from verify.checks.properties.proof.witness import QuestionWitness
from verify.core import deadline, files
from verify.core.text import counted
from verify.core.verdict import Status, Verdict
from verify.errors import InputError, located
from verify.exact import ONE, Box, Rational
from verify.formats import linear
from verify.formats.domains import BoxSource, resolve_box
from verify.formats.linear import CONSTANT, INPUT, SIGNAL, Linear
from verify.formats.loading import Columns
from verify.formats.models import Model, model_to_json
from verify.formats.vnnlib import DeclaredNetwork, Query, parse_vnnlib
from verify.formats.vnnlib_result import RESULT_WORDS, assignment_lines, result_word
from verify.networks.condition import AllOf, Comparison, Condition
from verify.networks.network import Network
from verify.networks.operators import Head


def read_query(source: object) -> Query | None:
    """From a file, or from text, which unlike a file's name has a declaration in it. Otherwise None."""
    if not isinstance(source, str | os.PathLike):
        return None
    if isinstance(source, str) and "(declare-" in source:
        return parse_vnnlib(source)
    text = files.read_text(source)
    with located(source):
        return parse_vnnlib(text)


def query_property(query: Query, given: Sequence[Model], box: BoxSource, ignore: Columns = None) -> Property:
    models = _assign(query, given)
    names = [name for each in query.networks for name in query.element_names(each.input)]
    sides = (
        None
        if box is None
        else Box(side for model in models for side in resolve_box(box, model, ignore=ignore))
    )
    condition, covered = _on_own_outputs(query, models), None
    if not all(isinstance(model, Network) for model in models):
        covered = hull(split_cases(AllOf((*within(sides or ()), condition)), names))
    ends = pairwise(accumulate((len(model.inputs) for model in models), initial=0))
    networks = [network_on(model, covered and Box(covered[a:b])) for model, (a, b) in zip(models, ends)]
    return Property(networks, names, condition, sides, query.integers)


def _columns(model: Model) -> list[Linear]:
    """The columns of the model's file, in its outputs. A binary classifier's file has 1 − p and p."""
    if not isinstance(model, Network) or not model.classes:
        return [{(SIGNAL, index): ONE} for index in range(len(model.outputs))]
    if model.head is not Head.SIGMOID:
        raise InputError("a query can only index a binary classifier's two columns if they are probabilities")
    return [{CONSTANT: ONE, (SIGNAL, 0): -ONE}, {(SIGNAL, 0): ONE}]


def _on_own_outputs(query: Query, models: Sequence[Model]) -> Condition:
    """The query's condition, whose indices follow the files' tensors, on the outputs that were read."""
    if not any(isinstance(model, Network) and model.classes for model in models):
        return query.condition
    starts = accumulate((len(model.outputs) for model in models), initial=0)
    columns = [
        {(kind, index + start * (kind == SIGNAL)): factor for (kind, index), factor in column.items()}
        for model, start in zip(models, starts)
        for column in _columns(model)
    ]

    def rewrite(part: Comparison) -> Condition:
        inputs: Linear = {(INPUT, index): factor for index, factor in part.inputs}
        total = linear.add([inputs, *(linear.scale(columns[index], factor) for index, factor in part.scores)])
        return linear.compare(total, "<" if part.strict else "<=", {CONSTANT: part.bound})

    return substitute(query.condition, rewrite)


def _column_values(network: Network, outputs: Sequence[Rational]) -> Sequence[Rational]:
    return [1 - outputs[0], *outputs] if network.classes else outputs


def network_on(model: Model, box: Box | None) -> Network:
    """The model, or for formulas and terms a network that equals them on the box."""
    if isinstance(model, Network):
        return model
    from verify.encoders.normal_form.layering import as_network

    return as_network(model, resolve_box(box, model))


def float_types(query: Query) -> str:
    """The floating-point types that the query declares, whose rounding no verdict models."""
    types = {tensor.element_type for each in query.networks for tensor in (each.input, each.output)}
    return ", ".join(sorted(types - {"real", "Real", "int", "Int"}))


def remove_old_answer(result: files.FileName, inputs: Iterable[object]) -> None:
    """So that no failure, and no kill, leaves an earlier query's answer to be read as this one's."""
    path = Path(result)
    with suppress(OSError):  # writing the new answer reports it
        named = (Path(each) for each in inputs if isinstance(each, str | os.PathLike))
        if path.is_file() and not any(map(path.samefile, filter(os.path.isfile, named))):
            with path.open("rb") as file:
                is_answer = file.readline(20).decode(errors="replace").strip() in RESULT_WORDS
            if is_answer:
                path.resolve().unlink()


def result_text(query: Query | None, verdict: Verdict, *, timed_out: bool, real: bool) -> str:
    """Without a query there are no variables to assign, so the word stands alone.

    A proof for the reals doesn't answer a query in floats, unless `real` says to take it so.
    """
    if verdict.proved and query and float_types(query) and not real:
        return result_word(Status.UNKNOWN, query.version, timed_out=False) + "\n"
    lines = [result_word(verdict.status, query.version if query else 1, timed_out)]
    if query and isinstance(witness := verdict.counterexample, QuestionWitness):
        inputs = (witness.question.inputs_of(number, witness.point) for number in range(len(query.networks)))
        outputs = map(_column_values, witness.question.networks, witness.outputs)
        lines += assignment_lines(query, [values for pair in zip(inputs, outputs) for values in pair])
    return "\n".join(lines) + "\n"


def _assign(query: Query, given: Sequence[Model]) -> list[Model]:
    """A model for each declared network. One that is `equal-to` another needs none of its own."""
    own = [each.name for each in query.networks if each.equal_to is None]
    if len(given) not in (len(own), len(query.networks)):
        raise InputError(f"the query needs {counted(len(own), 'network file')}, but {len(given)} were given")
    assigned = dict(zip(own if len(given) == len(own) else (each.name for each in query.networks), given))
    for each in query.networks:
        if each.equal_to:
            original = assigned[each.equal_to]
            if not _same(assigned.setdefault(each.name, original), original):
                raise InputError(f"{each.name} is declared equal to {each.equal_to}, but their files differ")
        _check_sizes(each, assigned[each.name], query.version)
    return [assigned[each.name] for each in query.networks]


def _same(first: Model, second: Model) -> bool:
    return first is second or model_to_json(first) == model_to_json(second)


def _check_sizes(declared: DeclaredNetwork, model: Model, version: int) -> None:
    """VNN-LIB 1.0 declares one output at a time, and may leave out the last ones."""
    inputs, outputs = len(model.inputs), len(_columns(model))
    too_few = declared.output.size < outputs and version > 1
    if declared.input.size != inputs or declared.output.size > outputs or too_few:
        raise InputError(
            f"the query gives {declared.name} {counted(declared.input.size, 'input')} and "
            f"{counted(declared.output.size, 'output')}, but the model has {inputs} and {outputs}"
        )


def answer_query(
    verdict: Verdict, query: Query | None, result: files.FileName | None, *, real: bool
) -> Verdict:
    """Write the `result` file, and say what a verdict about the reals leaves open of a query in floats."""
    if query and (floats := float_types(query)):
        notes = [f"the query declares {floats}, whose rounding this verdict doesn't cover"]
        if result and verdict.proved and not real:
            notes.append(f"so {result} says unknown; --real makes that unsat")
        verdict = replace(
            verdict, claim=f"{verdict.claim}, in real arithmetic", notes=(*verdict.notes, *notes)
        )
    if result:
        files.write(result, result_text(query, verdict, timed_out=not deadline.remaining(), real=real))
    return verdict
