"""The plain encoding of formulas and terms: each connective is an unknown that equals its definition.

It is the reference for differential tests and the baseline for benchmarks, so it has no cleverness.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

from verify import deadline
from verify.encoders.smtlib import Script, linear, maximum, minimum, product, real, total
from verify.exact import Rational
from verify.fuzzy.evaluate import apply
from verify.fuzzy.formula import Connective
from verify.fuzzy.model import Body, SymbolicModel
from verify.fuzzy.term import Operation
from verify.graph import fold

_Value = str | Rational
"""An expression, or the number itself where no name lies below, which keeps linear questions linear."""

_PIECEWISE_LINEAR: Mapping[Connective | Operation, Callable[..., str]] = {
    Connective.STRONG_AND: lambda a, b: maximum("0.0", f"(- (+ {a} {b}) 1.0)"),
    Connective.STRONG_OR: lambda a, b: minimum("1.0", f"(+ {a} {b})"),
    Connective.MIN: minimum,
    Connective.MAX: maximum,
    Connective.MINUS: lambda a, b: maximum("0.0", f"(- {a} {b})"),
    Connective.IMPLIES: lambda a, b: minimum("1.0", f"(+ (- 1.0 {a}) {b})"),
    Connective.IFF: lambda a, b: f"(- 1.0 {maximum(f'(- {a} {b})', f'(- {b} {a})')})",
    Connective.NOT: lambda a: f"(- 1.0 {a})",
    Operation.SUM: lambda *all_: total(all_),
    Operation.RELU: lambda a: maximum("0.0", a),
}


def encode_bodies(script: Script, roots: Sequence[Body], symbols: Mapping[str, str]) -> list[str]:
    """An expression for each root's value, given a symbol for each name."""

    def encode(node: Body, arguments: list[_Value]) -> _Value:
        if not arguments:
            return symbols[node.payload] if isinstance(node.payload, str) else node.payload
        deadline.check()
        if not any(isinstance(argument, str) for argument in arguments):
            return apply(node.op, arguments)
        return _define(script, node.op, arguments)

    found = fold(roots, encode)
    return [_text(found[root]) for root in roots]


def encode_scores(script: Script, model: SymbolicModel[Any], inputs: Sequence[str]) -> list[str]:
    """An expression for each score, given one for each input, all in the model's own units."""
    symbols = {
        each.name: script.define(linear([(1 / each.scale.width, x)], -each.scale.low / each.scale.width))
        for each, x in zip(model.inputs, inputs)
    }
    bodies = encode_bodies(script, [output.body for output in model.outputs], symbols)
    return [linear([(each.scale.width, body)], each.scale.low) for each, body in zip(model.outputs, bodies)]


def _text(value: _Value) -> str:
    return value if isinstance(value, str) else real(value)


def _define(script: Script, op: Connective | Operation, arguments: list[_Value]) -> str:
    texts = [_text(argument) for argument in arguments]
    if isinstance(op, Connective) and len(texts) > 2:
        return reduce(lambda a, b: script.define(_PIECEWISE_LINEAR[op](a, b)), texts)
    if op in _PIECEWISE_LINEAR:
        return script.define(_PIECEWISE_LINEAR[op](*texts))
    if op is not Connective.PRODUCT_IMPLIES:
        if all(isinstance(argument, str) for argument in arguments):
            script.logic = "QF_NRA"
        return script.define(product(texts))
    if isinstance(arguments[0], str):
        script.logic = "QF_NRA"
    a, b = texts
    quotient = script.declare()
    script.require(f"(ite (<= {a} {b}) (= {quotient} 1.0) (= (* {a} {quotient}) {b}))")
    return quotient
