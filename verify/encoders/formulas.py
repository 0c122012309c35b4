"""The plain encoding of formulas and terms: each connective is an unknown that equals its definition.

It is the reference for differential tests and the baseline for benchmarks, so it has no cleverness.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

from verify.core import deadline
from verify.core.graph import building, fold
from verify.core.smtlib import Script, all_of, any_of, linear, maximum, minimum, product, real, total
from verify.exact import Rational
from verify.fuzzy.connectives import JUMPS, Connective, Operation
from verify.fuzzy.evaluate import apply
from verify.fuzzy.model import Body, SymbolicModel

_Value = str | Rational
"""An expression, or the number itself where no name lies below, which keeps linear questions linear."""

_VALUES: Mapping[Connective | Operation, Callable[..., str]] = {
    Connective.NOT: lambda a: f"(- 1.0 {a})",
    Connective.PRODUCT: lambda a, b: product([a, b]),
    Connective.STRONG_AND: lambda *parts: maximum("0.0", f"(- {total(parts)} {real(len(parts) - 1)})"),
    Connective.STRONG_OR: lambda *parts: minimum("1.0", total(parts)),
    Connective.MINUS: lambda a, b: maximum("0.0", f"(- {a} {b})"),
    Connective.MIN: minimum,
    Connective.MAX: maximum,
    Connective.IMPLIES: lambda a, b: minimum("1.0", f"(+ (- 1.0 {a}) {b})"),
    Connective.IFF: lambda a, b: f"(- 1.0 {maximum(f'(- {a} {b})', f'(- {b} {a})')})",
    Operation.SUM: lambda *parts: total(parts),
    Operation.PRODUCT: lambda a, b: product([a, b]),
    Operation.RELU: lambda a: maximum("0.0", a),
}


def definition(op: Connective | Operation, result: str, arguments: Sequence[str]) -> str:
    """The condition that `result` is the operator's value at the arguments."""
    if op is Connective.PRODUCT_IMPLIES:
        a, b = arguments
        return f"(ite (<= {a} {b}) (= {result} 1.0) (= (* {a} {result}) {b}))"
    if op in JUMPS:
        a, b, otherwise = ("1.0", *arguments, "0.0") if op is Connective.DELTA else (*arguments, arguments[1])
        return f"(or (and (<= {a} {b}) (= {result} 1.0)) (and (> {a} {b}) (= {result} {otherwise})))"
    if op in (Connective.MIN, Connective.MAX) and len(arguments) > 2:
        bounds = [f"({'<=' if op is Connective.MIN else '>='} {result} {each})" for each in arguments]
        return all_of([*bounds, any_of(f"(= {result} {each})" for each in arguments)])
    return f"(= {result} {_VALUES[op](*arguments)})"


@building()
def encode_bodies(script: Script, roots: Sequence[Body], symbols: Mapping[str, str]) -> list[str]:
    """An expression for each root's value, given a symbol for each name."""

    def encode(node: Body, arguments: list[_Value]) -> _Value:
        if not arguments:
            return symbols[node.payload] if isinstance(node.payload, str) else node.payload
        if isinstance(node.op, Connective) and len(arguments) > 2:
            return reduce(lambda a, b: _applied(script, node.op, [a, b]), arguments)
        return _applied(script, node.op, arguments)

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


def _applied(script: Script, op: Connective | Operation, arguments: list[_Value]) -> _Value:
    deadline.check()
    unknown = [isinstance(argument, str) for argument in arguments]
    if not any(unknown):
        return apply(op, arguments)
    multiplies = op in (Connective.PRODUCT, Operation.PRODUCT) and all(unknown)
    if multiplies or (op is Connective.PRODUCT_IMPLIES and unknown[0]):
        script.logic = "QF_NRA"
    result = script.declare()
    script.require(definition(op, result, [_text(argument) for argument in arguments]))
    return result
