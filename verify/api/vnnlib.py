"""Put a VNN-LIB query to the user's models, and write the answer as a harness expects it."""

import os
from collections.abc import Sequence
from itertools import accumulate, pairwise

from verify.api.boxes import BoxSource, resolve_box
from verify.api.loading import Columns
from verify.encoders.questions.cases import hull, split_cases
from verify.encoders.questions.rewriting import within
from verify.errors import InputError, located
from verify.evidence.queries import QuestionWitness
from verify.evidence.queries.statements import Property
from verify.exact import Box
from verify.formats import files
from verify.formats.models import Model, model_to_json
from verify.formats.vnnlib import Declaration, Query, parse_vnnlib
from verify.formats.vnnlib_result import assignment_lines, result_word
from verify.networks.condition import AllOf
from verify.networks.network import Network
from verify.text import counted
from verify.verdict import Verdict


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
    covered = None
    if not all(isinstance(model, Network) for model in models):
        covered = hull(split_cases(AllOf((*within(sides or ()), query.condition)), names))
    ends = pairwise(accumulate((len(model.inputs) for model in models), initial=0))
    networks = [network_on(model, covered and Box(covered[a:b])) for model, (a, b) in zip(models, ends)]
    return Property(networks, names, query.condition, sides)


def network_on(model: Model, box: Box | None) -> Network:
    """The model, or for formulas and terms a network that equals them on the box."""
    if isinstance(model, Network):
        return model
    from verify.encoders.layering import as_network

    return as_network(model, resolve_box(box, model))


def query_notes(query: Query) -> tuple[str, ...]:
    types = {tensor.element_type for each in query.networks for tensor in (each.input, each.output)}
    if floats := sorted(types - {"real", "Real"}):
        return (f"the query declares {', '.join(floats)}, but this verdict is about real arithmetic",)
    return ()


def result_text(query: Query | None, verdict: Verdict, timed_out: bool) -> str:
    """Without a query there are no variables to assign, so the word stands alone."""
    lines = [result_word(verdict.status, query.version if query else 1, timed_out)]
    if query and isinstance(witness := verdict.counterexample, QuestionWitness):
        inputs = (witness.question.inputs_of(number, witness.point) for number in range(len(query.networks)))
        lines += assignment_lines(query, [values for pair in zip(inputs, witness.outputs) for values in pair])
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


def _check_sizes(declared: Declaration, model: Model, version: int) -> None:
    """VNN-LIB 1.0 declares one output at a time, and may leave out the last ones."""
    inputs, outputs = len(model.inputs), len(model.outputs)
    too_few = declared.output.size < outputs and version > 1
    if declared.input.size != inputs or declared.output.size > outputs or too_few:
        raise InputError(
            f"the query gives {declared.name} {counted(declared.input.size, 'input')} and "
            f"{counted(declared.output.size, 'output')}, but the model has {inputs} and {outputs}"
        )
