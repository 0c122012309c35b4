import numpy as np
import pytest

from verify import InputError
from verify.exact import Rational
from verify.formats.fuzzy_file import model_text, parse_fuzzy, parse_term_file
from verify.fuzzy.evaluate import exact_scores, float_scores
from verify.fuzzy.formula import atom
from verify.fuzzy.model import Input, Output, SymbolicModel

FUZZY = """
# ReLU(x0/2 - x1 + 1/4)
logic rpl-product
head sigmoid
input x0
input "petal # (cm)" range [-1, 1] scale [-2, 2]
let h = (1/2 * x0 (+) 1/4) (-) "petal # (cm)"  # a neuron
let alias = h
output y0 scale [-4, 4] = alias
output y1 = y0 ⊕ y0
"""
TERM = "input x range [-3, 3]\nlet h = relu(1 - 2*x)\noutput y = h * h - x"


@pytest.mark.parametrize(
    ("parse", "text", "point", "scores"),
    [(parse_fuzzy, FUZZY, [1, -1], [0, 1]), (parse_term_file, TERM, [-1], [10])],
)
def test_files_evaluate_and_write_back(parse, text, point, scores):
    model = parse(text)
    assert list(exact_scores(model, list(map(Rational, point)))) == scores
    assert float_scores(model, np.array([point], float)).tolist() == [scores]
    again = parse(model_text(model))
    assert vars(again) == vars(model)


def test_clashing_names_are_kept_apart():
    body = atom("t1") + atom("t1")
    model = SymbolicModel((Input("t1"),), (Output("t1", body), Output("t1", ~body)), definitions={"t1": body})
    assert [output.body for output in parse_fuzzy(model_text(model)).outputs] == [body, ~body]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("input x", "no `output`"),
        ("input x\noutput y = z", "line 2: column 12: unknown name 'z'"),
        ("input x\noutput y = y", "unknown name 'y'"),
        ("input x\nlet x = 1", "defined twice"),
        ("inptu x", "did you mean 'input'"),
        ("input x range [0, 2]", "must contain its range"),
        ("input x range [1, 0]", "ends before it starts"),
        ("input x range [0, 0] scale [0, 0]", "no width"),
        ("input x range [0,5, 1]", "expected ']'"),
        ("input petal length", "expected the end"),
        ("head relu", "unknown head"),
        ("logic rpl\nlogic lpi", "more than one"),
        ("logic fuzzy\noutput y = 1", "unknown logic"),
        (
            "logic rpl\ninput x\noutput y = 1/2 * x (+) x",
            "line 1: not in the logic rpl, since there is the product",
        ),
        ("logic rpl-product\ninput x\noutput y = 1/2 => x", "product implication"),
        ("logic lpi\ninput x\noutput y = x (+) 1/3 * x", "a constant other than"),
        ("logic lpi\ninput x\noutput y = 1/2 => x", "an atom under the product implication"),
        ("logic lpi-constants\ninput x\noutput y = ~(1/2 * x)", "an atom under the product"),
        ("logic lukasiewicz\ninput x\noutput y = 1/2 | x", "the constant 1/2"),
        ("logic product\ninput x\noutput y = ~x", "a Łukasiewicz connective"),
    ],
)
def test_errors_name_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        parse_fuzzy(text)


@pytest.mark.parametrize("line", ["logic rpl", "input x scale [0, 1]"])
def test_terms_have_no_logic_and_no_scales(line):
    with pytest.raises(InputError, match=r"\.term file has no"):
        parse_term_file(line)
