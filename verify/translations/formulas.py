"""Networks and terms to formulas of linear size. docs/translations.md gives the constructions.

Each signal is its *scale* times the value of a formula P ⊖ M, where P joins the positive parts of its
argument by ⊕ and M the negative ones. The scale is so large that neither ⊕ ever truncates. All outputs
get one scale, so that their formulas compare as the scores do.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import gmpy2

from verify.core import deadline
from verify.core.graph import building
from verify.domains.domain import Domain
from verify.errors import InputError, unknown_name
from verify.exact import ONE, UNIT, ZERO, Box, Interval, Rational
from verify.formats.models import input_names, output_names
from verify.fuzzy.connectives import Connective
from verify.fuzzy.formula import Formula, atom, strong_or
from verify.fuzzy.model import Input, Output, SymbolicModel, features_in
from verify.fuzzy.term import Term
from verify.networks.network import Network
from verify.translations.constants import HalfConstants, set_bits
from verify.translations.signals import Affine, Quantity, Signals

_Scales = dict[Quantity, Rational]
_Multiples = list[tuple[Rational, Formula]]


class Logic(NamedTuple):
    multiplies_atoms: bool
    has_rationals: bool


LOGICS = {
    "rpl-product": Logic(multiplies_atoms=True, has_rationals=True),
    "rpl": Logic(multiplies_atoms=False, has_rationals=True),
    "lpi": Logic(multiplies_atoms=True, has_rationals=False),
    "lpi-constants": Logic(multiplies_atoms=False, has_rationals=False),
}


@building()
def to_formulas(model: Network | SymbolicModel[Term], box: Box, logic: str) -> SymbolicModel[Formula]:
    if logic not in LOGICS:
        raise unknown_name("logic", logic, LOGICS)
    signals = Signals.of(model, box)
    multiplies_atoms, has_rationals = LOGICS[logic]
    if not multiplies_atoms and any(signal.factors for signal in signals.inner):
        raise InputError(f"the logic {logic} holds only models of degree 1; choose rpl-product or lpi")
    scales = _product_scales(signals) if multiplies_atoms else _integer_scales(signals)
    number = partial(Formula, Connective.CONSTANT, ()) if has_rationals else HalfConstants()
    writer = _Writer(scales, number, multiplies_atoms)

    def scale(signal: Quantity, base: Rational) -> Interval:
        return Interval(base, base + scales[signal])

    inputs, outputs = input_names(model), output_names(model)
    crisp = {inputs[place] for place in Domain.of(box, inputs).flags}

    def leaf(name: str, signal: Quantity) -> Formula:
        """A crisp atom a is not scaled, and c ⊗ a is c times it."""
        if name not in crisp or (signal.high and scales[signal] == ONE):
            return atom(name)
        return Formula(Connective.STRONG_AND, (number(signal.high / scales[signal]), atom(name)))

    formulas = writer.write(signals, [leaf(name, x.signal) for name, x in zip(inputs, signals.inputs)])
    return SymbolicModel(
        tuple(
            Input(name, side, UNIT if name in crisp else scale(*x))
            for name, side, x in zip(inputs, box, signals.inputs)
        ),
        tuple(Output(name, formulas[y.signal], scale(*y)) for name, y in zip(outputs, signals.outputs)),
        head=model.head and str(model.head),
        logic=logic,
        features=features_in(box, inputs),
        definitions={signal.name: formulas[signal] for signal in signals.inner if signal.name},
    )


def _product_scales(signals: Signals) -> _Scales:
    """From the inputs forwards: powers of two that put every coefficient into [0, 1]."""
    scales = {signal: signal.high or ONE for signal, _ in signals.inputs}
    for signal in signals.inner:
        if signal.argument is None:
            scales[signal] = scales[signal.factors[0]] * scales[signal.factors[1]]
        else:
            coefficients = (abs(weight) * scales[source] for weight, source in signal.argument.parts)
            scales[signal] = _doubled_to(max([signal.gain, *coefficients]) or ONE)
    outputs = [signal for signal, _ in signals.outputs]
    return scales | dict.fromkeys(outputs, max(map(scales.__getitem__, outputs)))


def _integer_scales(signals: Signals) -> _Scales:
    """From the outputs backwards: scales that make every coefficient an integer."""
    outputs = [signal for signal, _ in signals.outputs]
    scales = dict.fromkeys(outputs, _doubled_to(max(ONE, *(signal.gain for signal in outputs))))
    denominators: dict[Quantity, set[int]] = defaultdict(set)
    for signal in [*reversed(signals.inner), *(signal for signal, _ in signals.inputs)]:
        deadline.check()
        common = Rational(gmpy2.lcm(1, *denominators.pop(signal, ())))
        scale = scales.setdefault(
            signal, common * _doubled_to(max(signal.gain, signal.high, common) / common)
        )
        for weight, source in signal.argument.parts if signal.argument else ():
            denominators[source].add((weight / scale).denominator)
    return scales


def _doubled_to(least: Rational) -> Rational:
    """The least power of two that is at least this."""
    power = Rational(2) ** (least.numerator.bit_length() - least.denominator.bit_length())
    return power if power >= least else 2 * power


class _Writer:
    def __init__(self, scales: _Scales, number: Callable[[Rational], Formula], by_product: bool) -> None:
        self._scales, self._number, self._by_product = scales, number, by_product
        self._doublings: dict[Formula, list[Formula]] = {}
        self._formulas: dict[Quantity, Formula] = {}

    def write(self, signals: Signals, leaves: Sequence[Formula]) -> dict[Quantity, Formula]:
        formulas = self._formulas
        formulas |= {signal: leaf for leaf, (signal, _) in zip(leaves, signals.inputs)}
        for signal in signals.inner:
            deadline.check()
            if signal.argument is None:
                formulas[signal] = formulas[signal.factors[0]] * formulas[signal.factors[1]]
            else:
                formulas[signal] = self._relu(signal.argument, self._scales[signal])
        return formulas

    def _relu(self, argument: Affine, scale: Rational) -> Formula:
        positive, negative = (self._summands(argument, sign / scale) for sign in (ONE, -ONE))
        return strong_or(positive) - strong_or(negative) if negative else strong_or(positive)

    def _summands(self, argument: Affine, factor: Rational) -> list[Formula]:
        """For the positive parts of factor · argument."""
        scales, formulas, is_upright = self._scales, self._formulas, factor > ZERO
        multiples = [
            (factor * weight * scales[source], formulas[source])
            for weight, source in argument.parts
            if (weight >= ZERO) is is_upright
        ]
        summands = self._products(multiples) if self._by_product else self._doubled(multiples)
        offset = factor * argument.offset
        return [*summands, self._number(offset)] if offset > ZERO else summands

    def _products(self, multiples: _Multiples) -> list[Formula]:
        number, times = self._number, Connective.PRODUCT
        return [
            each if weight == ONE else Formula(times, (number(weight), each)) for weight, each in multiples
        ]

    def _doubled(self, multiples: _Multiples) -> list[Formula]:
        """For each n·φ some of φ, φ ⊕ φ, and so on, which all multiples of φ share."""
        summands = []
        for weight, formula in multiples:
            doublings, count = self._doublings.setdefault(formula, [formula]), int(weight)
            while len(doublings) < count.bit_length():
                doublings.append(doublings[-1] + doublings[-1])
            summands += [doublings[bit] for bit in set_bits(count)]
        return summands
