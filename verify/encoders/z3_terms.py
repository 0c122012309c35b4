"""The plain encodings of `--engine z3`, as terms for a Z3 solver of the user's own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import z3

from verify.core.settings import standard_arithmetic
from verify.core.smtlib import Script
from verify.core.text import counted
from verify.encoders.domains import encode_domain
from verify.encoders.formulas import encode_scores
from verify.encoders.networks import encode_network
from verify.errors import InputError, Undecided
from verify.exact import Box
from verify.formats.bare_formulas import bare_model, is_bare, is_lone_word
from verify.formats.domains import BoxSource, resolve_domain
from verify.formats.loading import ModelSource, Reading, load, load_network
from verify.formats.models import Model, input_names, output_names
from verify.fuzzy.term import Term
from verify.networks.network import Network


@dataclass(frozen=True, eq=False)
class Z3Encoding:
    """Under the `constraints`, the `outputs` are the model's scores at the `inputs`, before any `head`.

    An input is `z3.Real(its name)`, so two encodings share those of one name. Every other unknown is fresh.
    """

    inputs: list[z3.ArithRef]
    outputs: list[z3.ArithRef]
    constraints: list[z3.BoolRef]
    named: dict[str, z3.ArithRef]
    """The inputs, the outputs and a network's hidden neurons (`h1_0`, and its sum `z1_0`), by name."""
    head: str | None = None


@standard_arithmetic()
def network_to_z3(
    network: ModelSource,
    *,
    box: BoxSource = None,
    inputs: Sequence[Any] | None = None,
    **reading: Unpack[Reading],
) -> Z3Encoding:
    """A piecewise-linear network. Its inputs are unbounded unless `box`, `domain` or `data` is given.

    `inputs` are real terms of your own, to take their place. The other options are `load`'s.
    """
    model = load_network(network, **reading)
    is_bounded = any(each is not None for each in (box, reading.get("domain"), reading.get("data")))
    return _encoded(model, resolve_domain(box, [model], reading).domain if is_bounded else None, inputs)


@standard_arithmetic()
def formula_to_z3(formula: ModelSource, *, inputs: Sequence[Any] | None = None) -> Z3Encoding:
    """A formula, its text, a term, or a file. Atoms lie in [0, 1], and a file's inputs in their ranges.

    The inputs of a bare formula are sorted by name, and those of a bare term are unbounded.
    """
    is_alone = is_bare(formula) or is_lone_word(formula)
    model = bare_model(formula, constant=True) if is_alone else load(formula)
    if isinstance(model, Network):
        raise InputError("this is a network, which `network_to_z3` takes")
    return _encoded(model, None if isinstance(formula, Term) else model.box, inputs)


def _encoded(model: Model, box: Box | None, own_inputs: Sequence[Any] | None) -> Z3Encoding:
    names = input_names(model)
    inputs = [z3.Real(name) for name in names] if own_inputs is None else list(own_inputs)
    if len(inputs) != len(names) or not all(map(z3.is_real, inputs)):
        raise InputError(f"the inputs must be {counted(len(names), 'Z3 term')} of the sort Real")
    script = Script()
    symbols = [script.declare("x", label=name) for name in names]
    if box:
        script.require(encode_domain(script, box, symbols))
    try:
        scores = (encode_network if isinstance(model, Network) else encode_scores)(script, model, symbols)  # type: ignore[arg-type]
    except Undecided as reason:
        raise InputError(str(reason)) from None
    results = [script.define(score, "y", label=name) for score, name in zip(scores, output_names(model))]

    sorts = {"Real": z3.RealSort(), "Int": z3.IntSort()}
    terms = {
        symbol: z3.FreshConst(sorts[sort], label or symbol)
        for symbol, (sort, label) in script.unknowns.items()
    }
    ties = []
    for symbol, term in zip(symbols, inputs):
        if z3.is_const(term) and not z3.is_rational_value(term) and not z3.is_algebraic_value(term):
            terms[symbol] = term
        else:
            ties.append(terms[symbol] == term)
    # Z3 parses text many times faster than Python builds terms.
    constraints = [*ties, *z3.parse_smt2_string(script.assertions(), decls=terms)]
    outputs = [terms[symbol] for symbol in results]
    named = {label: terms[symbol] for symbol, (_, label) in script.unknowns.items() if label}
    return Z3Encoding(
        inputs, outputs, constraints, named | dict(zip(names, inputs)), model.head and str(model.head)
    )
