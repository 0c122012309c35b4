from itertools import product

import gmpy2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import verify
from support import EXPORTS
from verify import InputError, Layer, Network
from verify.exact import Box, Rational
from verify.exact.arrays import exact_array
from verify.formats.domains import resolve_box
from verify.formats.fuzzy_file import parse_fuzzy, parse_term_file
from verify.formats.loading import rounding_notes
from verify.formats.models import model_from_json, model_to_json
from verify.networks.assembly import Scale, assemble
from verify.networks.evaluate import enclose_scores
from verify.networks.rounding import bound_text, score_drift

PLAIN = Network((Layer.of([[1, 2]]),))
PIPELINE = EXPORTS / "wine_sklearn_relu_pipeline_13-10-3.onnx"
FUZZY = """logic rpl-product
input x0 range [0, 1] scale [0, 1]
input x1 range [0, 0.3] scale [0, 1]
let h = (1/2 * x0 (+) 1/4) (-) x1
output y0 scale [0, 2] = h
"""
TERM = "input a\ninput b\noutput y = relu(a - b) * a\n"


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=5))
def test_floats_become_the_rationals_that_they_store(values):
    assert list(exact_array(np.array(values))) == [Rational(*value.as_integer_ratio()) for value in values]


@pytest.mark.parametrize(
    ("box", "expected"),
    [
        ("-1:1/3", [["-1", "1/3"]] * 2),
        ("0:0.1, 2:2", [["0", "0.1"], ["2", "2"]]),
        ((-0.1, 1), [["-0.1", "1"]] * 2),
        (np.array([[0, 4.1], [2, 3]]), [["0", "4.1"], ["2", "3"]]),
        (Box.unit(2), [["0", "1"]] * 2),
    ],
)
def test_boxes(box, expected):
    assert resolve_box(box, PLAIN).to_json() == expected


@pytest.mark.parametrize("box", ["1:0", "0:1,0:1,0:1", "0,1", "0:1:2", "a:b", "0:inf", "", "none.csv", 3, []])
def test_bad_boxes(box):
    with pytest.raises(InputError):
        resolve_box(box, PLAIN)


def test_a_scaler_needs_a_box_which_rows_can_give():
    network = verify.load(PIPELINE)
    with pytest.raises(InputError, match=r"--box rows\.csv"):
        resolve_box(None, network)
    rows = np.loadtxt(EXPORTS / "wine_raw.csv", delimiter=",", skiprows=1)[:, :13]
    box = resolve_box(str(EXPORTS / "wine_raw.csv"), network)
    assert ([rows.min(axis=0), rows.max(axis=0)] == np.array(box, dtype=float).T).all()


def test_formulas_bring_their_ranges():
    formula, term = parse_fuzzy(FUZZY), parse_term_file(TERM)
    assert resolve_box(None, PLAIN, formula) == formula.box
    with pytest.raises(InputError, match=r"'x1'.*beyond the formula's range"):
        resolve_box(None, term, formula)
    assert resolve_box("-5:5", term)[0].low == -5
    with pytest.raises(InputError, match=r"'x1'.*beyond the formula's range"):
        resolve_box("0:1", PLAIN, formula)
    with pytest.raises(InputError, match="2 inputs, and the other has 13"):
        resolve_box("0:1", PLAIN, verify.load(PIPELINE))


def test_a_head_is_supplied_but_never_replaced():
    assert verify.load(PLAIN, head="sigmoid").head == "sigmoid"
    assert verify.load(PIPELINE, head="softmax").head == "softmax"
    with pytest.raises(InputError, match="already ends in softmax"):
        verify.load(PIPELINE, head="sigmoid")


def test_info(cli, tmp_path):
    run = cli("info", PIPELINE, "--names", EXPORTS / "wine_raw.csv")
    assert all(word in run.out for word in ("13-10-3", "scaler", "relu", "softmax", "proline"))
    (tmp_path / "model.fuzzy").write_text(FUZZY)
    facts = cli("info", tmp_path / "model.fuzzy", "--json").json
    assert (facts["kind"], facts["degree"], facts["inputs"]) == ("formula", 1, ["x0", "x1"])
    assert verify.info(parse_term_file(TERM)).to_json()["degree"] == 2


def test_eval_of_formulas_and_terms(cli, tmp_path):
    (model := tmp_path / "model.fuzzy").write_text(FUZZY)
    (rows := tmp_path / "rows.csv").write_text("\ufeffx1,x0\r\n0.3,1\r\n0,0\r\n")
    assert cli("eval", model, rows, "--json").json["outputs"] == [[0.9], [0.5]]
    rows.write_text("1,0.3\n1,0.30000000000000000001\n")
    run = cli("eval", model, rows)
    assert run.status == 2 and "line 2: x1" in run.err
    term = model_from_json(model_to_json(parse_term_file(TERM)))
    assert verify.evaluate(term, [0.5, 0.25]).outputs == 0.125


def test_eval_does_not_trust_floats_that_cancel():
    rows = np.linspace(0.1, 1, 50)[:, np.newaxis]
    for shift in ("0", "1e30", "1e400"):
        text = f"input a\nlet b = a + {shift}\noutput y = b - {shift}\n"
        assert (verify.evaluate(parse_term_file(text), rows).outputs == rows).all()


def test_eval_writes_all_rows_but_shows_a_screenful(cli, tmp_path):
    (rows := tmp_path / "rows.csv").write_text((EXPORTS / "wine_raw.csv").read_text())
    run = cli("eval", PIPELINE, rows, "-o", tmp_path / "out.csv")
    assert "50 rows in all" in run.out and len(run.out.splitlines()) < 25
    written = np.loadtxt(tmp_path / "out.csv", delimiter=",", skiprows=1)
    assert (written == verify.evaluate(PIPELINE, rows).outputs).all()
    assert "over an input" in cli("eval", PIPELINE, rows, "-o", rows).err


def test_eval_refuses_to_overflow():
    with pytest.raises(InputError, match="row 1: an output is beyond"):
        verify.evaluate(PLAIN, [[1, 1], [1e308, 1e308]])


@pytest.mark.parametrize("seed", range(12))
def test_the_batch_norm_bound_holds_and_is_not_far_off(seed):
    rng = np.random.default_rng(seed)
    read, precise = ([Scale.of(2, [3.0, -5.0], 100)] for _ in range(2))
    for activation in ("relu", "leaky_relu", "linear") if seed % 2 else ("tanh", "sigmoid", "linear"):
        gain, shift, mean = exact_array(rng.normal(size=(3, 2)) * 10.0 ** rng.integers(-2, 4))
        variance = exact_array(rng.uniform(0.1, 5, 2))
        with gmpy2.context(precision=300):
            factor = gain / [Rational(gmpy2.sqrt(each)) for each in variance]
        rounded, true = (
            Scale.batch_norm(2, gain, shift, mean, variance, 0),
            Scale(factor, shift - factor * mean),
        )
        layer = Layer.of(rng.normal(size=(2, 2)), rng.normal(size=2))
        activate = Layer.of([[1]], [0], activation, -3).activation
        read += [rounded, layer, rounded, activate]
        precise += [true, layer, true, activate]
    network, reference = assemble(read, 2), assemble(precise, 2)
    for ours, theirs in zip(network.folded.layers, reference.folded.layers):
        error = max(abs(ours.weights - theirs.weights).max(), abs(ours.bias - theirs.bias).max())
        assert error <= ours.rounding <= 10**6 * error
    box = resolve_box("-50:50", network)
    for corner in product(*box):
        for a, b in zip(enclose_scores(network, corner, 300), enclose_scores(reference, corner, 300)):
            assert abs(a.low - b.low) <= score_drift(network, box)


def test_the_drift_bound_is_attained():
    def chain(shift):
        return Network(
            tuple(Layer.of([[2 + shift]], [1 + shift], "relu").but(rounding=Rational(1)) for _ in range(3))
        )

    [ours], [worst] = (enclose_scores(chain(shift), [Rational(1)]) for shift in (0, 1))
    assert score_drift(chain(0), Box.unit(1)) == worst.low - ours.low


def test_only_rounded_networks_get_the_note():
    legacy, dynamo = (verify.load(*EXPORTS.glob(f"*batchnorm*_{name}.onnx")) for name in ("legacy", "dynamo"))
    [note] = rounding_notes(Box.unit(30), legacy, dynamo)
    assert "BatchNorm" in note and 0 < score_drift(legacy, Box.unit(30)) < 1e-10
    assert bound_text(Rational(1001, 10**6)) == "1.1e-3"


def test_models_that_order_their_names_differently_are_paired_by_name():
    left = parse_fuzzy("input a\ninput b\noutput cat = a\noutput dog = b")
    assert verify.equiv(left, parse_fuzzy("input b\ninput a\noutput dog = b\noutput cat = a"))
    assert not verify.equiv(left, parse_fuzzy("input b\ninput a\noutput cat = b\noutput dog = a"))
    assert not verify.equiv(left, parse_fuzzy("input a\ninput b\noutput dog = a\noutput cat = b"))
    assert verify.equiv(left, parse_fuzzy("input x0\ninput x1\noutput y0 = x0\noutput y1 = x1"))
    with pytest.raises(verify.InputError, match="'a' against 'p'"):
        verify.equiv(left, parse_fuzzy("input p\ninput q\noutput cat = p\noutput dog = q"))
