"""A model is read as its source computes it, or refused."""

import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from safetensors.numpy import save_file
from sklearn.neural_network import MLPClassifier, MLPRegressor, _base
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import verify
from support import EXPORTS
from support.formats import Graph, run_onnx, torch_module
from verify import InputError
from verify.formats.onnx import operators

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

FAULTS = Path(__file__).parents[1] / "data" / "faults"
W = np.array([[1, -2, 0.5], [3, 0.25, -1]])
X = np.random.default_rng(0).normal(3, 2, (30, 4))
SMALL = {"hidden_layer_sizes": (5,), "max_iter": 2, "random_state": 0}


@pytest.mark.parametrize(
    "name, outputs",
    [
        ("function_default", [[-1], [1]]),
        ("constant_softmax_opset11", [[-1, -1], [0.5, 0.5]]),
        ("cast_like", [[-1], [2]]),
    ],
)
def test_a_graph_is_read_as_a_runtime_runs_it(cli, name, outputs):
    assert cli("eval", FAULTS / f"{name}.onnx", FAULTS / "x.csv", "--json").json["outputs"] == outputs


@pytest.mark.parametrize(
    "name, cause",
    [
        ("batch_softmax.onnx", "batch|softmax"),
        ("batch_size.onnx", "batch"),
        ("tied.safetensors", "tied to '0.bias'"),
        ("parametrized.safetensors", "parametrizations"),
    ],
)
def test_what_is_no_chain_of_layers_is_refused(cli, name, cause):
    options = ("--activation", "relu") if name.endswith("safetensors") else ()
    run = cli("eval", FAULTS / name, FAULTS / "x.csv", *options)
    assert run.status == 2
    assert any(word in run.err.split(name)[1] for word in cause.split("|"))


@pytest.mark.parametrize(
    "mix",
    [
        lambda g, y: g.Softmax(g.Flatten(y, axis=0)),
        lambda g, y: g.Softmax(g.Reshape(y, [-1])),
        lambda g, y: g.Softmax(g.Reshape(y, [3, -1])),
        lambda g, y: g.Mul(y, g.Cast(g.Size(y), to=TensorProto.FLOAT)),
    ],
)
def test_rows_of_an_open_batch_must_not_affect_each_other(mix):
    graph = Graph(["rows", 2])
    mix(graph, graph.MatMul("x", W))
    with pytest.raises(InputError):
        verify.load(graph.model())


def test_an_open_batch_that_only_ever_takes_one_row():
    graph = Graph(["rows", 2])
    graph.MatMul(graph.Reshape("x", [1, 2]), W)
    assert verify.evaluate(graph.model(), [1, 0]).outputs.tolist() == [W[0].tolist()]


def test_a_misread_operator_is_caught_by_the_reference_evaluator(monkeypatch):
    graph = Graph([1, 2])
    graph.MatMul(graph.Neg("x"), W)
    assert verify.load(graph.model()).shape == (2, 3)
    monkeypatch.setitem(operators.OPERATORS, "Neg", lambda flow: flow)
    with pytest.raises(InputError, match="reference evaluator gives"):
        verify.load(graph.model())


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_the_rounding_of_narrow_floats_is_no_mismatch(dtype):
    graph = Graph(["rows", 2], dtype=dtype)
    graph.Neg(graph.Sub(graph.Add(graph.MatMul(graph.Mul("x", 3e4), W), 6e4), 6e4))
    assert verify.load(graph.model()).shape == (2, 3)


@pytest.mark.parametrize("opset", [7, 9, 11, 13, 15])
def test_old_operators_pass_the_cross_check(opset):
    graph = Graph(["rows", 2], opset)
    normal = graph.BatchNormalization(graph.Neg("x"), *np.arange(1.0, 9).reshape(4, 2), momentum=0.5)
    scores = graph.Reshape(graph.MatMul(graph.Dropout(normal), W), [0, 3, 1])
    graph.LogSoftmax(scores, axis=1)
    expected = run_onnx(graph.content(), [[1, 2]]).ravel()
    np.testing.assert_allclose(verify.evaluate(graph.model(), [1, 2]).outputs[0], expected, atol=1e-5)


def test_operands_that_were_once_attributes_pass_the_cross_check():
    graph = Graph(["rows", 2], opset=9)
    graph.MatMul(graph.Squeeze(graph.Unsqueeze(graph.Clip("x", min=0.0), axes=[1]), axes=[1]), W)
    assert verify.evaluate(graph.model(), [1, -1]).outputs.tolist() == [W[0].tolist()]


@pytest.mark.parametrize(
    "opset, build, cause",
    [
        (17, lambda g: g.Identity("x", scale=2.0), "no such attribute"),
        (17, lambda g: g.PRelu("x", alpha=0.5), "no such attribute"),
        (17, lambda g: g.Clip("x", min=0.0), "no such attribute"),
        (17, lambda g: g.Relu("x", domain="ai.onnx.ml"), "no such operator"),
        (6, lambda g: g.Dropout("x"), "training mode"),
        (999, lambda g: g.Relu("x"), "newer than"),
        (9, lambda g: g.Add("x", g.BatchNormalization(np.ones((1, 2)), *np.ones((4, 2)))), "opset 9"),
    ],
)
def test_what_an_opset_does_not_make_plain_is_refused(opset, build, cause):
    build(graph := Graph([1, 2], opset))
    with pytest.raises(InputError, match=cause):
        verify.load(graph.model())


def test_a_default_that_may_be_lost_between_functions_is_refused():
    model = onnx.load(FAULTS / "function_default.onnx")
    call = helper.make_node("Block", ["a"], ["b"], domain="local")
    call.attribute.add(name="k", ref_attr_name="j", type=onnx.AttributeProto.FLOAT)
    outer = helper.make_function("local", "Outer", ["a"], ["b"], [call], model.opset_import, ["j"])
    model.functions.append(outer)
    model.graph.node[1].op_type = "Outer"
    with pytest.raises(InputError, match="may or may not set 'k'"):
        verify.load(model)


def test_labels_belong_to_the_greatest_score():
    model = onnx.load(FAULTS / "binary_labels.onnx")
    next(node for node in model.graph.node if node.op_type == "ArgMax").op_type = "ArgMin"
    with pytest.raises(InputError, match="class labels"):
        verify.load(model)


@pytest.mark.parametrize(
    "path, classes",
    [
        (FAULTS / "binary_labels.onnx", ("benign", "malignant")),
        (FAULTS / "binary_01.onnx", ("class_0", "class_1")),
        (FAULTS / "regressor.onnx", ()),
        (EXPORTS / "iris_sklearn_logistic_multilabel_4-4-3.onnx", None),
        (EXPORTS / "cancer_torch_sigmoid_logits_30-10-1_dynamo.onnx", None),
    ],
)
def test_an_export_says_what_classes_it_has(path, classes):
    assert verify.load(path).classes == classes


def test_a_live_model_says_what_classes_it_has():
    assert verify.load(MLPRegressor(**SMALL).fit(X, X[:, :2])).classes == ()
    assert verify.load(MLPClassifier(**SMALL).fit(X, (X[:, 0] > 3) * 2 - 1)).classes == (
        "class_-1",
        "class_1",
    )
    assert verify.load(MLPClassifier(**SMALL).fit(X, X[:, :2] > 3)).classes is None


def test_a_live_model_is_compared_with_its_own_predictions(monkeypatch):
    rows = (X + 1e5).astype(np.float32)
    model = make_pipeline(StandardScaler(), MLPClassifier(**SMALL)).fit(rows, X[:, 0] > 3)
    assert verify.load(model).shape == (4, 5, 1)
    monkeypatch.setitem(_base.ACTIVATIONS, "relu", _base.ACTIVATIONS["tanh"])
    with pytest.raises(InputError, match="scikit-learn gives"):
        verify.load(model)


def test_a_replaced_method_is_refused():
    model = MLPRegressor(**SMALL).fit(X, X[:, 0])
    model.predict = lambda rows: np.minimum(MLPRegressor.predict(model, rows), 1e9)
    with pytest.raises(InputError, match="its own 'predict'"):
        verify.load(model)


@pytest.mark.parametrize("hooks", ["_global_forward_hooks", "_global_forward_pre_hooks"])
def test_a_global_hook_is_refused(monkeypatch, hooks):
    model = torch_module("Sequential", [torch_module("Linear", weight=W, bias=None, in_features=3)])
    assert verify.load(model).shape == (3, 2)
    monkeypatch.setitem(sys.modules, "torch.nn.modules.module", SimpleNamespace(**{hooks: {0: print}}))
    with pytest.raises(InputError, match="global forward hook"):
        verify.evaluate(model, [[0, 0, 0]])


def test_pytorch_itself_is_asked(monkeypatch):
    nn = pytest.importorskip("torch").nn
    model = nn.Sequential(nn.ReLU(inplace=True), nn.Linear(2, 3), nn.BatchNorm1d(3), nn.Tanh()).half().eval()
    assert verify.load(model).head == "tanh" and model[1].weight.element_size() == 2
    monkeypatch.setattr(nn.Tanh, "forward", lambda self, values: values)
    with pytest.raises(InputError, match="PyTorch gives"):
        verify.load(model)


@pytest.mark.parametrize(
    "name", ["1.weight_orig", "1.weight_v", "1.weight.raw", "1.weight_ih_l0", "1.embedding.weight"]
)
def test_a_matrix_that_is_no_plain_weight_is_refused(name):
    with pytest.raises(InputError, match="no weight or bias"):
        verify.load({"0.weight": W, name: np.ones((1, 2))}, activation="relu")


def test_a_stated_activation_must_be_the_one_given(tmp_path):
    path = tmp_path / "net.safetensors"
    save_file({"0.weight": W, "2.weight": np.ones((1, 2))}, path, {"format": "pt", "activation": "Tanh"})
    assert verify.load(path, activation="tanh").shape == (3, 2, 1)
    with pytest.raises(InputError, match="the file says 'Tanh'"):
        verify.load(path, activation="relu")


def test_a_bias_given_as_a_row_is_no_layer():
    network = verify.load([(W, np.array([[1.0, 2]]))], activation="relu")
    assert verify.evaluate(network, [0, 0, 0]).outputs.tolist() == [[1, 2]]
