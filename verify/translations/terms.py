"""Formulas and networks to terms, by reading the normal form back. The degree never rises."""

from verify.core import deadline
from verify.core.graph import building
from verify.encoders.normal_form.forms import CONSTANT, Form, flatten
from verify.encoders.normal_form.lowering import Lowering
from verify.encoders.normal_form.units import NormalForm, UnitKind
from verify.errors import InputError
from verify.exact import ONE, Box
from verify.formats.models import Model, input_names, output_names
from verify.fuzzy.model import Input, Output, SymbolicModel, features_in
from verify.fuzzy.term import Term, number, relu, term_sum, variable
from verify.networks.network import Network


@building()
def to_terms(model: Model, box: Box) -> SymbolicModel[Term]:
    if isinstance(model, Network) and not model.is_piecewise_linear:
        raise InputError(
            "no term equals a network with smooth hidden layers; `extract` takes sigmoid or tanh"
        )
    graph = NormalForm(box)
    results = [flatten(value) for value in Lowering(graph, model).results]
    inputs, outputs = input_names(model), output_names(model)
    terms = {index: variable(name) for index, name in enumerate(inputs, start=1)}
    for unit in graph.cone(set().union(*results)):
        kind, arguments, *_ = graph.units[unit]
        if kind is UnitKind.RESIDUUM:
            raise InputError(
                "this formula divides by an atom's value through =>, or jumps through Δ or ->G, "
                "which no term or network can do"
            )
        if arguments:
            first, *second = (_term(form, terms) for form in arguments)
            terms[unit] = relu(first) if kind is UnitKind.RELU else first * second[0] if second else first
    return SymbolicModel(
        tuple(map(Input, inputs, box)),
        tuple(Output(name, _term(form, terms)) for name, form in zip(outputs, results)),
        head=model.head and str(model.head),
        features=features_in(box, inputs),
    )


def _term(form: Form, terms: dict[int, Term]) -> Term:
    deadline.check()
    units = sorted(form.keys() - {CONSTANT})
    summands = [terms[unit] if form[unit] == ONE else number(form[unit]) * terms[unit] for unit in units]
    return term_sum([*summands, number(form[CONSTANT])] if CONSTANT in form else summands)
