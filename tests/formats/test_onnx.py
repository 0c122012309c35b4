import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import verify
from support import EXPORTS
from support.differential.formats import CASES
from support.formats import Graph, run_onnx
from verify import InputError, Layer, Network, limits
from verify.exact import Rational
from verify.formats.onnx.reader import parse_onnx
from verify.formats.onnx.writer import onnx_bytes, rounded_to_floats

W = np.array([[1, -2, 0.5], [3, 0.25, -1]])
SQUARE = np.array([[1.0, 2], [-3, 4]])


def assert_read_as_it_runs(graph, batch):
    content = graph.content()
    network = parse_onnx(content)
    outputs = verify.evaluate(network, np.reshape(batch, (-1, network.shape[0]))).outputs
    np.testing.assert_allclose(outputs.ravel(), run_onnx(content, batch).ravel(), atol=1e-5)
    return network


@pytest.mark.parametrize("path", sorted(EXPORTS.glob("*.onnx")), ids=lambda path: path.stem)
def test_exports_match_their_frameworks(path, cli):
    data = "wine_raw" if path.stem.startswith("wine_sklearn") else path.stem.split("_")[0]
    outputs = np.array(cli("eval", path, EXPORTS / f"{data}.csv", "--json").json["outputs"])
    expected = np.loadtxt(path.with_suffix(".expected.csv"), delimiter=",", skiprows=1, ndmin=2)
    expected = expected[:, 1:] if "binary" in path.stem else expected
    np.testing.assert_allclose(outputs[:10], expected, atol=1e-4, rtol=0)


def test_every_public_network_loads_and_the_first_of_each_set_runs_alike(corpus):
    for folder in sorted({path.parent for path in (corpus / "networks").rglob("*.onnx")}):
        first, *others = sorted(folder.glob("*.onnx"))
        assert all(verify.load(path).layers for path in others)
        network, graph = verify.load(first), onnx.load(first).graph
        [source] = [each for each in graph.input if each.name not in {t.name for t in graph.initializer}]
        point = np.random.default_rng(0).random(
            [size.dim_value or 1 for size in source.type.tensor_type.shape.dim]
        )
        expected = run_onnx(first.read_bytes(), point).ravel()
        np.testing.assert_allclose(verify.evaluate(network, point.ravel()).outputs[0], expected, atol=1e-3)


@pytest.mark.parametrize("case", CASES)
def test_random_graphs_agree_with_onnx_runtime(case):
    for seed in range(60):
        CASES[case](seed)


def test_reading_an_export_does_not_import_onnx():
    code = "import sys, verify; verify.load(sys.argv[1]); sys.exit('onnx' in sys.modules)"
    path = EXPORTS / "digits_torch_relu_flatten_64-128-64-10_dynamo.onnx"
    assert subprocess.run([sys.executable, "-c", code, path]).returncode == 0


def test_sub_and_div_become_an_exact_scaler():
    graph = Graph(["rows", 2])
    graph.MatMul(graph.Div(graph.Sub("x", [1.0, 2]), 3.0), W)
    scaler = assert_read_as_it_runs(graph, [[5, 7]]).scaler
    assert list(scaler.factor) == [Rational(1, 3)] * 2
    assert list(scaler.offset) == [Rational(-1, 3), Rational(-2, 3)]


def test_subtracting_zero_or_multiplying_by_zero_is_no_scaler():
    for operator, operand in (("Sub", [0.0, 0]), ("Mul", [0.0, 2])):
        graph = Graph([1, 2])
        graph.MatMul(getattr(graph, operator)("x", operand), W)
        assert assert_read_as_it_runs(graph, [[5, 7]]).scaler is None


@pytest.mark.parametrize("shape", [[2], [2, 1], [1, 2, 1]])
def test_weights_first(shape):
    graph = Graph(shape)
    graph.Relu(graph.MatMul(W.T, "x"))
    assert assert_read_as_it_runs(graph, np.reshape([5, 7], shape)).shape == (2, 3)


def test_a_vector_of_weights_and_a_squeezed_output():
    graph = Graph([4, 2])
    graph.Sigmoid(graph.Squeeze(graph.Unsqueeze(graph.MatMul("x", [0.5, -1]), [1]), [1]))
    assert assert_read_as_it_runs(graph, np.arange(8).reshape(4, 2)).shape == (2, 1)


def test_weights_listed_as_inputs():
    graph = Graph([1, 2])
    graph.MatMul("x", W)
    graph.inputs.insert(0, "c0")
    assert verify.load(graph.model()).shape == (2, 3)


@pytest.mark.parametrize("element", ["FLOAT", "DOUBLE", "FLOAT16", "BFLOAT16"])
def test_tensors_outside_raw_data(element):
    graph = Graph([1, 2])
    graph.MatMul("x", "w")
    graph.tensors.append(helper.make_tensor("w", getattr(TensorProto, element), W.shape, W.ravel().tolist()))
    assert not graph.tensors[0].raw_data
    assert (parse_onnx(graph.content()).layers[0].weights == W.T).all()


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_weights_are_the_stored_numbers_even_if_subnormal(dtype):
    stored = np.array([[np.finfo(dtype).smallest_subnormal], [0.1], [np.finfo(dtype).max]], dtype)
    graph = Graph([1, 3], dtype=dtype)
    graph.MatMul("x", stored)
    exact = [Rational(*value.as_integer_ratio()) for value in stored.ravel()]
    assert list(parse_onnx(graph.content()).layers[0].weights[0]) == exact


def test_constant_subgraphs_are_computed_in_their_own_types():
    graph = Graph([1, 2])
    narrowed = graph.Cast(graph.Cast(W / 3, to=TensorProto.FLOAT16), to=TensorProto.FLOAT)
    graph.MatMul(graph.Div("x", graph.Sqrt(graph.Constant(value_floats=[2.0, 3.0]))), narrowed)
    assert (assert_read_as_it_runs(graph, [[5, 7]]).layers[0].weights == (W.T / 3).astype(np.float16)).all()


def test_a_known_condition_picks_its_branch():
    def branch(operator):
        nodes = [helper.make_node(operator, ["matmul0"], [operator])]
        return helper.make_graph(nodes, operator, [], [onnx.ValueInfoProto(name=operator)])

    graph = Graph([1, 2])
    graph.MatMul("x", W)
    graph.If(np.array(False), then_branch=branch("Sigmoid"), else_branch=branch("Tanh"))
    assert parse_onnx(graph.content()).head == "tanh"


def test_local_functions_are_expanded():
    graph = Graph([1, 2])
    graph.Squash(graph.MatMul("x", W), domain="local")
    model = graph.model()
    model.opset_import.append(helper.make_opsetid("local", 1))
    body = [helper.make_node("Tanh", ["a"], ["b"])]
    model.functions.append(
        helper.make_function("local", "Squash", ["a"], ["b"], body, model.opset_import[:1])
    )
    assert parse_onnx(model.SerializeToString()).head == "tanh"


def test_softmax_axis_depends_on_the_opset():
    def softmax(opset):
        graph = Graph([1, 2], opset)
        graph.Softmax(graph.Reshape(graph.MatMul("x", W), [1, 3, 1]))
        return graph

    assert assert_read_as_it_runs(softmax(12), [[1, 2]]).head == "softmax"
    with pytest.raises(InputError, match=r"softmax2.*all 3 values"):
        parse_onnx(softmax(13).content())


STATISTICS = np.ones((4, 2))
REFUSED = {
    "gate": lambda g: g.Mul(g.Sigmoid(g.MatMul("x", SQUARE)), "x"),
    "square": lambda g: g.Pow("x", 2.0),
    "attention": lambda g: g.MatMul(g.Transpose("x"), "x"),
    "layer norm": lambda g: g.LayerNormalization("x", np.ones(2)),
    "nearly a GELU": lambda g: g.Mul("x", g.Add(g.Erf(g.Div("x", 1.4142)), 1.0)),
    "a GELU with another offset": lambda g: g.Mul("x", g.Add(g.Erf(g.Div("x", 2**0.5)), 2.0)),
    "steep ELU": lambda g: g.Elu("x", alpha=3.0),
    "encoder of a computed value": lambda g: g.OneHotEncoder(
        g.Relu("x"), cats_int64s=[0], domain="ai.onnx.ml"
    ),
    "step gate": lambda g: g.Mul(g.Cast(g.Greater("x", 0.0), to=TensorProto.FLOAT), "x"),
    "input as bias": lambda g: g.Gemm(SQUARE[:1].repeat(3, 0), SQUARE, "x"),
    "other activation": lambda g: g.Softsign("x"),
    "other domain": lambda g: g.Relu("x", domain="com.example"),
    "unknown attribute": lambda g: g.Add("x", 1.0, axis=0),
    "cast to integers": lambda g: g.Cast("x", to=TensorProto.INT64),
    "cast to half": lambda g: g.Cast("x", to=TensorProto.FLOAT16),
    "division by the input": lambda g: g.Div(1.0, "x"),
    "division by zero": lambda g: g.Div("x", [1.0, 0]),
    "logarithm": lambda g: g.Log("x"),
    "softmax over rows": lambda g: g.Softmax("x", axis=0),
    "layer after softmax": lambda g: g.MatMul(g.Softmax("x"), W),
    "training dropout": lambda g: g.Dropout("x", 0.5, True),
    "training dropout at the default ratio": lambda g: g.Dropout("x", "", True),
    "training batch norm": lambda g: g.BatchNormalization("x", *STATISTICS, training_mode=1),
    "negative variance": lambda g: g.BatchNormalization("x", *-STATISTICS),
    "NaN weight": lambda g: g.MatMul("x", W * np.nan),
    "infinite bias": lambda g: g.Add("x", np.inf),
    "wrong shape": lambda g: g.MatMul("x", W.T),
    "random constant": lambda g: g.RandomNormal(shape=[2]),
    "huge constant": lambda g: g.ConstantOfShape([10**6, 10**6]),
    "only a label": lambda g: g.ArgMax(g.MatMul("x", W), axis=1),
}


@pytest.mark.parametrize("case", REFUSED)
def test_anything_else_is_refused_naming_the_node(case):
    graph = Graph([3, 2])
    with pytest.raises(InputError, match=f"node '{REFUSED[case](graph)}'"):
        parse_onnx(graph.content())


def test_rows_of_a_batch_must_be_treated_alike():
    graph = Graph([3, 2])
    graph.MatMul(graph.Add("x", [[1.0], [2], [3]]), W)
    with pytest.raises(InputError, match="rows of a batch differently"):
        parse_onnx(graph.content())


def test_second_outputs_are_refused():
    graph = Graph([1, 2])
    hidden = graph.Relu(graph.MatMul("x", SQUARE))
    with pytest.raises(InputError, match="several outputs"):
        parse_onnx(graph.content(hidden, graph.MatMul(hidden, W)))


def test_reordered_outputs_are_followed_but_not_after_a_softmax():
    graph = Graph([1, 2])
    graph.Gather(scores := graph.MatMul("x", W), [2, 1, 0], axis=1)
    assert_read_as_it_runs(graph, [[5, 7]])
    graph.Gather(graph.Softmax(scores), [2, 1, 0], axis=1)
    with pytest.raises(InputError, match="after the softmax"):
        parse_onnx(graph.content())


def test_only_one_minus_p_beside_p_is_a_binary_classifier():
    def joined(minuend, order):
        graph = Graph(["rows", 2])
        positive = graph.Sigmoid(graph.MatMul("x", W[:, :1]))
        pair = graph.Concat(*[graph.Sub(minuend, positive), positive][::order], axis=1)
        graph.ZipMap(pair, classlabels_strings=["no", "yes"], domain="ai.onnx.ml")
        return graph.content()

    assert parse_onnx(joined(1.0, 1)).outputs == ("yes",)
    for content in (joined(2.0, 1), joined(1.0, -1)):
        assert (parse_onnx(content).outputs, parse_onnx(content).classes) == (("no", "yes"), None)


def test_reused_weights_count_towards_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "NETWORK_WEIGHTS", 10)
    graph = Graph([1, 2])
    graph.MatMul(graph.MatMul(graph.MatMul("x", SQUARE), "c0"), "c0")
    with pytest.raises(InputError, match="limit of 10"):
        parse_onnx(graph.content())


@pytest.mark.parametrize("location", ["../weights.data", "absolute", "link.data", "missing.data"])
def test_side_files_come_only_from_the_models_folder(tmp_path, location):
    (folder := tmp_path / "model").mkdir()
    (outside := tmp_path / "weights.data").write_bytes(W.astype("<f4").tobytes())
    (folder / "link.data").symlink_to(outside)
    graph = Graph([1, 2])
    graph.MatMul("x", W)
    graph.tensors[0].ClearField("raw_data")
    graph.tensors[0].data_location = TensorProto.EXTERNAL
    graph.tensors[0].external_data.add(key="location", value=location.replace("absolute", str(outside)))
    with pytest.raises(InputError, match="is missing" if "missing" in location else "outside"):
        parse_onnx(graph.content(), folder)
    graph.tensors[0].external_data[0].value = outside.name
    assert parse_onnx(graph.content(), tmp_path).shape == (2, 3)


@pytest.mark.parametrize("length", [0, 1, 100, -5])
def test_truncated_files(length):
    with pytest.raises(InputError, match="not an ONNX model"):
        parse_onnx((EXPORTS / "iris_torch_relu_logits_4-8-3_legacy.onnx").read_bytes()[:length])


def test_an_export_is_written_back_exactly():
    network = verify.load(EXPORTS / "wine_sklearn_relu_pipeline_13-10-3.onnx", names=EXPORTS / "wine.csv")
    content = onnx_bytes(network)
    onnx.checker.check_model(content, full_check=True)
    again = parse_onnx(content)
    assert rounded_to_floats(network)[1] == 0
    assert (again.inputs, again.head) == (network.inputs, network.head)
    assert all((a.weights == b.weights).all() for a, b in zip(again.folded.layers, network.folded.layers))


def test_ranges_are_read_back():
    network = verify.load({"layers": [{"weights": [[1]]}], "ranges": [["-1/3", 2]]})
    content = onnx_bytes(network)
    assert parse_onnx(content).ranges == network.ranges
    with pytest.raises(InputError, match="'ranges'"):
        parse_onnx(content.replace(b"-1/3", b"nine"))


def test_the_writer_says_what_it_rounds():
    network = Network((Layer.of([["1/3"]], ["1/2"], "leaky_relu", "1/4"),))
    rounded, change = rounded_to_floats(network)
    assert change == Rational(1, 3) - Rational(1 / 3)
    assert parse_onnx(onnx_bytes(network)).layers[0].weights == rounded.layers[0].weights == Rational(1 / 3)
