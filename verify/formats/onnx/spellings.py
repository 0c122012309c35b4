"""Find the activations that exporters spell as a product of a value and a gate on that value.

The product is multiplied out into a polynomial in the value and its gate, so their order is free.
"""

import math
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from verify.exact import ONE, ZERO, Rational
from verify.formats.onnx.flow import Flow, Ledger, paired
from verify.networks.assembly import Scale
from verify.networks.operators import SIGMOID, TANH, Gelu, GeluTanh, Silu
from verify.networks.values import Sparse, Values

Gate = tuple[Any, tuple[tuple[int, Rational], ...]]
"""A function, and its argument's coefficient for each power of the value."""
Polynomial = dict[tuple[int, Gate | None], Rational]

_DEEPEST = 10
_FLOAT32 = 2.0**-23
_ROOT = math.sqrt(2 / math.pi)
_GELUS = {"Erf": (Gelu(), {1: math.sqrt(0.5)}), TANH: (GeluTanh(), {1: _ROOT, 3: _ROOT * 0.044715})}
_PRODUCT = "it multiplies two values that depend on the input, as a gate, LayerNorm or attention does"


def product(left: Flow, right: Flow) -> Flow:
    flow, *factors = paired(left, right)
    result = flow.ledger.put_off(flow.width, _PRODUCT, "Mul", *factors)
    for base in (each for factor in factors for each in islice(_unscaled(factor), _DEEPEST)):
        if activated := _activation(_expand(result, base, flow.ledger, _DEEPEST), base):
            return flow.holding(activated)
    return flow.holding(result)


def power(flow: Flow, exponent: Any) -> Flow:
    count = int(np.max(exponent))
    factors = [flow.values] * count if count in (2, 3) and np.ndim(exponent) < 2 else []
    operator = "Mul" if factors and np.all(exponent == count) else ""
    return flow.holding(flow.ledger.put_off(flow.width, _PRODUCT, operator, *factors))


def erf(flow: Flow) -> Flow:
    return flow.holding(flow.ledger.put_off(flow.width, "it is supported only in a GELU", "Erf", flow.values))


def _unscaled(values: Values) -> Iterator[Values]:
    yield values
    while isinstance(values.step, Scale):
        yield (values := values.args[0])


def _activation(terms: Polynomial | None, base: Values) -> Values | None:
    gates = [gate for power, gate in terms or () if gate and power == 1]
    if not terms or len(gates) != 1:
        return None
    (function, powers), gain = gates[0], terms[1, gates[0]]
    argument = dict(powers)
    if function == SIGMOID and len(terms) == 1 and argument.keys() == {1}:
        stretched = base.then(Scale.of(base.width, argument[1]))
        return stretched.then(Silu()).then(Scale.of(base.width, gain / argument[1]))
    gelu, usual = _GELUS.get(function, (None, {}))
    is_usual = argument.keys() == usual.keys() and all(
        abs(argument[power] / usual[power] - 1) < _FLOAT32 for power in usual
    )
    if gelu and is_usual and terms == {(1, None): gain, (1, gates[0]): gain}:
        return base.then(gelu).then(Scale.of(base.width, 2 * gain))
    return None


def _expand(values: Values, base: Values, ledger: Ledger, depth: int) -> Polynomial | None:
    """None unless each of the values is the same polynomial in the base's value in its own place."""
    if values is base:
        return {(1, None): ONE}
    unread, step = ledger.unread.get(values), values.step
    operator, operands = (unread.operator, unread.operands) if unread else (step, values.args)
    parts = [_expand(each, base, ledger, depth - 1) or {} for each in operands] if depth else []
    if not parts or not all(parts):
        return None
    if isinstance(step, Scale):
        if step.rounding or len(set(step.factor)) > 1 or len(set(step.offset)) > 1:
            return None
        return _sum([(step.factor[0], parts[0]), (step.offset[0], {(0, None): ONE})])
    if isinstance(step, Sparse):
        return _sum(list(zip(step.signs, parts))) if step.signs else None
    if operator == "Mul":
        return _product(parts)
    if operator in (SIGMOID, *_GELUS) and not any(gate for _, gate in parts[0]):
        return {(0, (operator, tuple(sorted((power, it) for (power, _), it in parts[0].items())))): ONE}
    return None


def _sum(parts: list[tuple[Any, Polynomial]]) -> Polynomial:
    total: Polynomial = {}
    for factor, terms in parts:
        for key, weight in terms.items():
            total[key] = total.get(key, ZERO) + factor * weight
    return {key: weight for key, weight in total.items() if weight}


def _product(factors: list[Polynomial]) -> Polynomial | None:
    if sum(any(gate for _, gate in each) for each in factors) > 1:
        return None
    if sum(max(power for power, _ in each) for each in factors) > 3:
        return None
    total, *others = factors
    for other in others:
        total = _sum(
            [
                (weight, {(power + own, gate or own_gate): it for (own, own_gate), it in total.items()})
                for (power, gate), weight in other.items()
            ]
        )
    return total
