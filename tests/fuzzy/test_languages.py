import random
import sys
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import fuzzy
from verify import InputError, Undecided, limits
from verify.core.graph import postorder
from verify.exact import Rational
from verify.formats.fuzzy_syntax import parse_formula, parse_term
from verify.fuzzy.connectives import Connective
from verify.fuzzy.evaluate import float_values, value
from verify.fuzzy.formula import Formula, atom
from verify.fuzzy.fragments import describe
from verify.fuzzy.primitives import expand
from verify.fuzzy.term import number, relu, term_sum, variable

p, q, r = map(atom, "pqr")
x, y = map(variable, "xy")

valuations = st.fixed_dictionaries(
    dict.fromkeys(fuzzy.ATOMS, st.integers(0, 12).map(lambda n: Rational(n, 12)))
)
terms = st.recursive(
    st.sampled_from([x, y, variable("relu"), *map(number, [-2, -1, 1, "1/3", "-7/3"])]),
    lambda parts: (
        parts.map(relu)
        | st.builds(lambda a, b: a * b, parts, parts)
        | st.lists(parts, min_size=2, max_size=5).map(term_sum)
    ),
    max_leaves=10,
)


@settings(max_examples=60)
@given(fuzzy.trees(fuzzy.EVERYTHING), valuations)
def test_printing_parsing_and_expanding_change_nothing(tree, valuation):
    formula = parse_formula(fuzzy.text(tree))
    assert parse_formula(formula.text()) is parse_formula(formula.text("unicode")) is formula
    expected = fuzzy.value(tree, valuation)
    assert value(formula, valuation) == value(expand(formula), valuation) == expected
    assert {node.op.value for node in postorder([expand(formula)])} <= {"atom", "constant", "->", "*", "=>"}


@settings(max_examples=60)
@given(terms)
def test_terms_parse_back(term):
    assert parse_term(term.text()) is parse_term(term.text("unicode")) is term


@settings(max_examples=20)
@given(fuzzy.trees(fuzzy.PRODUCT), valuations)
def test_product_logic_expands_to_its_own_primitives(tree, valuation):
    expanded = expand(parse_formula(fuzzy.text(tree)), "product")
    assert value(expanded, valuation) == fuzzy.value(tree, valuation)
    assert {node.op.value for node in postorder([expanded])} <= {"atom", "constant", "*", "=>"}


def test_floats_agree_with_exact_values():
    points = list(fuzzy.grid(2))
    columns = {name: np.array([float(point[name]) for point in points]) for name in fuzzy.ATOMS}
    for op in fuzzy.MEANINGS:
        tree = (op, "p", ("~", ("*", Fraction(3, 4), "q")), *(["r"] if op in fuzzy.CHAINS else []))
        [found] = float_values([parse_formula(fuzzy.text(tree))], columns)
        assert found == pytest.approx([float(fuzzy.value(tree, point)) for point in points])


@pytest.mark.parametrize(
    ("text", "formula"),
    [
        ("~p * q (*) r (+) p & q | r -> p <-> q", ((((((~p * q) @ r) + p) & q) | r) >> p).iff(q)),
        ("p (-) q (+) r (-) p", p - q + r - p),
        ("p -> q => r -> p", p >> q.product_implies(r >> p)),
        ("p * q * r", p * q * r),
        ("p(*)q(*)r(*)p(*)q(*)r(*)p", Formula(Connective.STRONG_AND, (p, q, r, p, q, r, p))),
        ("¬p ⊙ q →L ½ →P (p ⊖ q)", (~p * q) >> parse_formula("1/2").product_implies(p - q)),
        ("q→P", q >> atom("P")),
        ("1e-1 (+) p # a comment", 0.1 + p),
        ('let t = p & "q"\nt\n -> t', (p & q) >> (p & q)),
    ],
)
def test_binding(text, formula):
    assert parse_formula(text) is formula


def test_terms_are_built_with_operators():
    assert parse_term("-x * y - 3 * relu(x)") is -x * y - 3 * relu(x)
    assert value((1 - x) ** 5, {"x": Rational(3)}) == -32


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no formula"),
        ("p &", "column 4: expected a name"),
        ("(p", r"expected '\)'"),
        ("p)", "closes nothing"),
        ("p + q", "column 3: expected one of"),
        ("3/2", "outside"),
        ("p (+) p (+) 3/2 * p (+) p (+) p", "outside"),
        ("1/0", "divides by zero"),
        ("1e999999999", "exponent"),
        ("p <-> q <-> r", "brackets"),
        ('"p', "unclosed"),
        ("let t = t\nt", "already in use"),
    ],
)
def test_errors_name_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        parse_formula(text)


def test_nesting_is_limited(monkeypatch):
    monkeypatch.setattr(limits, "NESTING", 10)
    with pytest.raises(InputError, match="nested deeper"):
        parse_formula("(" * 11 + "p" + ")" * 11)


def test_depth_does_not_overflow_the_stack():
    depth = 3 * sys.getrecursionlimit()
    formula = parse_formula("~(p -> " * depth + "q" + ")" * depth)
    assert parse_formula(str(formula)) is formula
    assert value(expand(formula), {"p": Rational(0), "q": Rational(0)}) == 0
    assert describe(formula).size == 2 * depth + 2


def test_shared_parts_print_once():
    formula = p
    for _ in range(200):
        formula = (0.5 * (0.5 * formula)) + (0.5 * formula) + ~formula
    assert all(len(formula.text(style)) < 30_000 for style in ("ascii", "unicode", "latex"))
    assert parse_formula(str(formula)) is formula


def test_shared_graphs_parse_back():
    for seed in range(30):
        generator, pool = random.Random(seed), [p, atom("t1")]
        for _ in range(40):
            a, b = generator.choice(pool[-3:]), generator.choice(pool)
            pool.append(
                generator.choice(
                    [~a, 0.5 * a, a + b, a >> b, Formula(Connective.STRONG_AND, (a, 0.5 * b, b))]
                )
            )
        assert parse_formula(str(pool[-1])) is pool[-1]


def test_any_name_stays_text():
    formula = atom('a|b "c" #\\\n') & atom("=x_{1}%")
    assert parse_formula(str(formula)) is formula
    assert formula.text("latex").endswith(r"\wedge \text{=x\_\{1\}\%}")
    assert (atom("x12") >> "1/3").text("latex") == r"x_{12} \to_L \frac{1}{3}"


@pytest.mark.parametrize(
    ("text", "fragment", "degree"),
    [
        ("p | ~p (+) 1", "Łukasiewicz", 1),
        ("p -> 1/3", "RPL", 1),
        ("1/3 * p (+) q", "RPL(⊙)≤1", 1),
        ("p * (q -> p * q)", "RPL(⊙)≤3", 3),
        ("1/2 * 1/2", "LΠ½≤0", 0),
        ("p -> 1/2 * 1/2", "LΠ½(⊙⁻,→P⁻)", 1),
        ("(1/2 => 1/2 * 1/2) * p * q", "LΠ½(→P⁻)≤2", 2),
        ("p * q => p & 0", "product logic", None),
        ("~p => 1/2", "LΠ½", None),
        ("p => 1/3", "LΠ½ with rational constants", None),
    ],
)
def test_least_fragment(text, fragment, degree):
    found = describe(parse_formula(text))
    assert (found.fragment, found.degree) == (fragment, degree)


def test_proto_neurons():
    assert describe(2 * relu(x - relu(y)) * 3).fragment == "proto-neuron"
    assert (describe(relu(x) * y**3).fragment, describe(relu(x) * y**3).degree) == ("ReLU-polynomial", 4)


def test_repeated_squaring_is_refused():
    formula = p
    for _ in range(64):
        formula *= formula
    with pytest.raises(InputError, match="degree"):
        describe(formula)
    with pytest.raises(Undecided, match="digits"):
        value(formula, {"p": Rational(1, 2)})
