"""Every operator of the table: its floats and bounds against its exact value, and that against MPFR."""

import gmpy2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import verify
from verify.checks.properties.proof.duality import BallLayer
from verify.checks.soundness.proof.failure import RIVAL
from verify.exact import Interval, Rational
from verify.exact.arrays import exact_array
from verify.exact.floats import FUNCTION_ERROR, log_above_one
from verify.networks.network import Layer, Network
from verify.networks.operators import Operator, Smooth

DEFINITIONS = {
    "linear": lambda z, _: z,
    "relu": lambda z, _: max(z, 0),
    "leaky_relu": lambda z, slope: z if z > 0 else slope * z,
    "sigmoid": lambda z, _: 1 / (1 + gmpy2.exp(-z)),
    "tanh": lambda z, _: gmpy2.tanh(z),
    "softplus": lambda z, _: gmpy2.log1p(gmpy2.exp(z)),
    "huber": lambda z, _: z * z / 2 if abs(z) <= 1 else abs(z) - Rational(1, 2),
    "elu": lambda z, alpha: z if z > 0 else alpha * gmpy2.expm1(z),
    "silu": lambda z, _: z / (1 + gmpy2.exp(-z)),
    "gelu": lambda z, _: z * gmpy2.erfc(-z / gmpy2.sqrt(2)) / 2,
    "gelu_tanh": lambda z, _: (
        z / (1 + gmpy2.exp(-gmpy2.sqrt(8 / gmpy2.const_pi()) * (z + Rational(44715, 10**6) * z**3)))
    ),
}
PARAMETERS = {"": [None], "slope": ["1/10", "-1/3", 2], "alpha": [1, "1/3", 2]}
OPERATORS = [
    kind(parameter) for kind in Operator.table.values() for parameter in PARAMETERS[kind.parameter_name]
]
NUMBERS = st.floats(-8, 8) | st.floats(-1e-9, 1e-9) | st.floats(-1e12, 1e12)
POINTS = np.concatenate([np.linspace(-45, 45, 701), 10.0 ** np.arange(-320, 30, 7)])


def at(operator, z):
    return operator.enclose(Interval(z, z), 300)


def probes(operator, slope, low, high):
    """A grid, and the points where a line of this slope would touch."""
    contacts = [operator.contact(np.array([slope]), np.array([side]), low, high)[0] for side in (0, 1)]
    return list(map(Rational, np.clip([*np.linspace(*low, *high, 7), 0, *contacts], low, high).tolist()))


@pytest.mark.parametrize("operator", OPERATORS, ids=repr)
def test_the_exact_value_is_the_definition(operator):
    for z in exact_array(POINTS[:701:7]):
        with gmpy2.context(precision=400):
            true = Rational(DEFINITIONS[operator.name](z, operator.parameter))
        low, high = at(operator, z)
        assert low - Rational(2) ** -390 <= true <= high + Rational(2) ** -390 and high - low < 2**-280
        assert operator.value(np.array([float(z)]))[0] == pytest.approx(float(true), abs=1e-12)


@pytest.mark.parametrize("operator", [*OPERATORS, RIVAL], ids=lambda each: type(each).__name__)
@settings(max_examples=100)
@given(NUMBERS, NUMBERS, NUMBERS, st.floats(-0.5, 1.5))
@np.errstate(all="ignore")
def test_the_bounds_hold_the_exact_value(operator, first, second, gain, slope):
    low, high = (np.array([end]) for end in sorted((first, second)))
    lower_slope, lower, upper_slope, upper = (Rational(part[0]) for part in operator.lines(low, high))
    least, most = (Rational(end[0]) for end in operator.image(low, high))
    flattest, steepest = (Rational(end[0]) for end in operator.slope_bounds(low, high))
    points = probes(operator, float(lower_slope), low, high)
    start, whole = at(operator, points[0]), operator.enclose(Interval(points[0], points[6]), 200)
    for z in points:
        value, run = at(operator, z), z - points[0]
        assert max(least, lower_slope * z + lower) <= value.high
        assert value.low <= min(most, upper_slope * z + upper)
        assert whole.low <= value.high and value.low <= whole.high
        assert value.low - start.high <= operator.steepest * run >= start.low - value.high
        if operator is not RIVAL:  # whose corner no slope bounds are asked of
            assert flattest * run <= value.high - start.low and value.low - start.high <= steepest * run

    # Both the engine's and the checker's bound on gain · f(z) − multiplier · z are true, and tight.
    arguments = np.array([gain]), np.array([gain * slope]), low, high
    lowest = min(
        Rational(gain) * end - Rational(gain * slope) * z
        for z in probes(operator, slope, low, high)
        for end in at(operator, z)
    )
    for bounder in (operator, BallLayer(Layer.of([[1]], [0], operator), 0)):
        gap = lowest - Rational(bounder.least(*arguments)[0])
        assert -(2.0**-250) * abs(gain) <= gap <= 1e-6 * (abs(gain) + 1e-100) * (1 + abs(first) + abs(second))


@pytest.mark.parametrize("operator", [each for each in OPERATORS if isinstance(each, Smooth)], ids=repr)
def test_tangents_keep_within_half_their_stated_error(operator):
    step = Rational(2) ** -100
    for z, value, slope in zip(*map(exact_array, (POINTS, *operator.tangent(POINTS)))):
        here, next_ = at(operator, z).low, at(operator, z + step).low
        assert abs(value - here) < FUNCTION_ERROR / 2 * (1 + abs(z))
        assert abs(slope - (next_ - here) / step) < FUNCTION_ERROR / 2 * max(1, operator.steepest)


def test_logarithms_keep_within_half_their_stated_error():
    points = 1 + np.abs(POINTS)
    with gmpy2.context(precision=200):
        for point, value in zip(points.tolist(), log_above_one(points).tolist()):
            assert abs(value - gmpy2.log(point)) < FUNCTION_ERROR / 2 * (1 + value)


def test_an_operator_that_lacks_a_method_is_an_error_that_names_it():
    class Mish(Smooth):
        pass

    with pytest.raises(TypeError, match=r"Mish.*tangent"):
        Mish()


def test_softplus_serves_every_command_that_needs_no_formula(tmp_path):
    network = Network((Layer.of([[1], [-1]], activation="softplus"), Layer.of([[1, 1]])))
    verify.info(network, output=(path := tmp_path / "softplus.json"))
    for bound, status in (("1.386", "proved"), ("1.387", "refuted")):  # the least value is 2 ln 2
        verdict = verify.check(path, rule=f"(y0 >= {bound} | Top)", box=(-3, 2))
        assert verdict.status == status and verify.replay(verdict, model=path).proved
    absolute = Network((Layer.of([[1], [-1]], activation="relu"), Layer.of([[1, 1]])))
    assert verify.equiv(path, absolute, box=(-3, 2)).refuted
    assert verify.equiv(path, absolute, box=(-3, 2), epsilon=1.4).proved
    with pytest.raises(verify.InputError, match="curved"):
        verify.translate(path)
