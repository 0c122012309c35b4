from dataclasses import replace

import pytest

import verify
from support import DATA, EXPORTS
from support.queries import tampered
from verify import InputError, Layer, Network
from verify.exact.arrays import exact_array
from verify.extraction.sufficient import Extraction
from verify.formats.cl_writer import conditional_text
from verify.networks.network import Scaler

# The scores are 3 − length, length − 2 and width − 2.
FLOWERS = Network(
    (Layer.of([[-1, 0], [1, 0], [0, 1]], [3, -2, -2]),),
    input_names=("petal length (cm)", 'odd "width", | ;'),
    output_names=("setosa", "iris-virginica", "Top"),
)
SPLIT = DATA / "soundness" / "ambiguous_input.json"


@pytest.mark.parametrize(
    ("rule", "holds"),
    [
        ('(setosa | "petal length (cm)" <= 2.5)', True),  # a tie goes to the first class
        ('(iris-virginica | "petal length" >= 2.5)', False),
        ("(iris-virginica | petal length > 2.5)", True),
        ("(setosa | petal_length_cm ≤ 2.500000000001)", False),
        ('(!"Top" | "odd ""width"", | ;" < 2)', True),
        ("(setosa; iris-virginica | Top)", True),
        ("(Bottom | x0 != 1, 1 <= x0 <= 1)", True),
        ("(!iris-virginica | setosa)", True),
        ("(setosa >= 1 - x1/2 | !(2*x0-x1 > 4)) // a comment", True),
        ("(setosa > 1 - x1/2 | !(2*x0-x1 > 4))", False),
    ],
)
def test_names_and_connectives(rule, holds):
    verdict = verify.check(FLOWERS, rule=rule, box=[(0, 7), (0, 2)])
    assert bool(verdict) is holds
    assert verify.replay(verdict).proved


def test_under_sigmoid_outputs_a_class_is_above_one_half():
    network = verify.load(FLOWERS, head="sigmoid")
    assert verify.check(network, rule="(setosa, iris-virginica | 2 < x0 < 3)", box=(0, 7)).proved
    assert verify.check(network, rule="(setosa | x0 <= 3)", box=(0, 7)).counterexample.point[0] == 3


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("(setsoa | Top)", "column 2: unknown name 'setsoa'; did you mean 'setosa'"),
        ('(setosa | "petal lenght" < 1)', "did you mean 'petal length'"),
        ("(setosa | x0)", "is a number"),
        ("(setosa | x0 * x1 < 1)", "not linear"),
        ("(setosa | x0 <)", "must end in a name or a number"),
        ("(setosa | x0 x1 < 1)", "expected an operator"),
        ("setosa", "expected '\\('"),
        ("(setosa | Top) x", "expected the end"),
    ],
)
def test_bad_rules_name_their_fault(rule, message):
    with pytest.raises(InputError, match=message):
        verify.check(FLOWERS, rule=rule, box=(0, 1))


@pytest.mark.parametrize(
    ("rule", "holds"),
    [
        ("(y0 | x0)", True),
        ("(y0 | x0; !x0)", True),
        ("(y0 | Top)", False),  # System Z infers it by cases, but x0 may be ambiguous
        ("(y0 | h1_0; h1_1)", True),
        ("(!h1_1 | h1_0)", True),
        ("(h1_0 | !h1_1)", False),
        ("(h1_0; !h1_0 | Top)", False),
        ("(h1_0 | h1_0, y0)", True),
        ("(y0 | [2*h1_0 + 3*h1_1 >= 2])", True),
        ("(y0 | ![2*h1_0 + 3*h1_1 >= 4])", False),
        ("(h1_0 | x0 >= 0.62118244650969)", True),  # (24 + ln(7/3)) / 40 lies between the two
        ("(h1_0 | x0 >= 0.62118244650967)", False),
    ],
)
def test_atoms_of_an_extracted_base(rule, holds):
    verdict = verify.check(SPLIT, rule=rule, tau=0.3, timeout=30)
    assert bool(verdict) is holds
    assert verify.replay(verdict).proved


def test_atoms_of_a_scaled_network_cover_raw_units():
    network = replace(verify.load(SPLIT), scaler=Scaler(exact_array(["-1/10"]), exact_array([2])))
    assert verify.check(network, rule="(x0 <= 13, h1_0 | x0)", tau=0.3).proved
    assert str(verify.check(network, rule="(y0 | Top)", tau=0.3).box) == "[10, 20]"


@pytest.mark.parametrize(
    "name",
    [
        "iris_torch_sigmoid_float64_4-6-4-3_dynamo",
        "iris_sklearn_logistic_softmax_4-6-3",
        "wine_torch_tanh_13-6-3_legacy",
    ],
)
def test_extracted_conditionals_hold_and_their_opposites_do_not(name):
    network = verify.load(EXPORTS / f"{name}.onnx")
    for conditional in Extraction.of(network, "0.3").base.conditionals[-2:]:
        assert verify.check(network, rule=conditional_text(conditional), tau=0.3).proved
    opposite = replace(conditional, consequent=~conditional.consequent)
    assert verify.check(network, rule=conditional_text(opposite), tau=0.3).refuted


def test_the_command(cli):
    network, rows = EXPORTS / "iris_keras_relu_softmax_4-8-6-3.onnx", EXPORTS / "iris.csv"
    run = cli("check", network, "--names", rows, "--rule", '(y0 | "petal length" <= 0.25)', "--json")
    row = [[float(value) for value in run.json["counterexample"]["input"]]]
    assert run.status == 1
    assert row[0][2] <= 0.25
    (outputs,) = verify.evaluate(network, row).to_json()["outputs"]
    assert outputs[0] < max(outputs)
    assert cli("check", network).status == 2


def test_a_log_probability_is_never_taken_for_a_probability():
    network = verify.load(Network((Layer.of([[4], [-4]], [-2, 2]),)), head="log_softmax")
    assert verify.check(network, rule="(y0 >= 0 | Top)", box=(0, 1)).refuted
    with pytest.raises(InputError, match="can't be compared"):
        verify.check(network, rule="(y0 >= 0 | Top)", tau=0.2)
    assert verify.check(network, rule="(y0 | x0)", tau=0.2).proved
    assert max(verify.check(network, rule="(y1 | x0)", tau=0.2).counterexample.outputs[0]) < 0


@pytest.mark.parametrize("rule", ["(setosa | x0 <= 2.6)", "(nobody | Top)"])
def test_a_certificate_proves_only_its_own_rule(rule, tmp_path):
    verdict = verify.check(FLOWERS, rule="(setosa | x0 <= 2)", box=[(0, 7), (0, 2)])
    path = tampered(verdict, tmp_path / "saved.json", lambda saved: saved["question"].update(rule=rule))
    assert verify.replay(path).refuted


def test_a_counterexample_is_short_even_if_the_coarsest_grid_misses_the_box():
    verdict = verify.check(FLOWERS, rule="(setosa | Top)", box=[(4.3, 7.9), (2.1, 3.9)])
    assert all(value.denominator <= 2 for value in verdict.counterexample.point)


def test_an_overflow_proves_nothing():
    first = Layer.of([[1, 0], [0, 1]], [0, "-1.4"], "relu")
    growth = [Layer.of([[factor, 0], [0, 1]]) for factor in [1e56] * 5 + [1e28]]
    network = verify.load(Network((first, *growth, Layer.of([[1e-308, 0], [0, 100]]))), head="sigmoid")
    assert not verify.check(network, rule="(y0 + y1 <= 1.6 | y0 <= 0.9)", box=(1, 1.5)).proved
