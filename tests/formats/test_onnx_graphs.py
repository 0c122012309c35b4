"""Graphs, pipelines and trees in ONNX, against ONNX Runtime; and the checks on them, against plain Z3."""

import gzip
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper

import verify
from support.formats import Graph, run_onnx
from verify import InputError, limits
from verify.exact import Rational
from verify.formats.network_json import network_text, parse_network
from verify.formats.onnx.reader import parse_onnx
from verify.formats.onnx.tree import parse_tree
from verify.formats.onnx.writer import onnx_bytes
from verify.networks.evaluate import float_outputs, float_scores

ML = {"domain": "ai.onnx.ml"}
W = np.array([[1, -2, 0.5], [3, 0.25, -1]])


def assert_runs_alike(content, batch):
    network = parse_onnx(content)
    ours = float_outputs(network, np.reshape(batch, (-1, network.shape[0])).astype(np.float32).astype(float))
    np.testing.assert_allclose(ours.ravel(), run_onnx(content, batch).ravel(), atol=1e-4, rtol=1e-4)
    return network


def random_graph(seed, curved):
    """Every tensor has three columns, so that any two can be joined."""
    random, g = np.random.default_rng(seed), Graph(["rows", 2], opset=20)

    def numbers(*shape):
        return random.integers(-6, 7, shape) / 4

    steps = [
        lambda a, b: g.Relu(g.Gemm(a, numbers(3, 3), numbers(3))),
        lambda a, b: g.MatMul(g.Concat(a, b, axis=1), numbers(6, 3)),
        lambda a, b: g.Concat(g.Slice(a, [1], [3], [1]), g.ReduceMax(b, [1]), axis=1),
        lambda a, b: g.Gather(a, random.integers(0, 3, 3), axis=1),
        lambda a, b: g.Sub(a, g.ReduceMean(b, [1])),
        lambda a, b: g.Sum(g.Relu(a), g.Relu(g.Neg(a)), b),
        lambda a, b: g.Clip(a, *numbers(2)),
        lambda a, b: g.Max(a, b, numbers(3)),
        lambda a, b: g.Min(a, b),
        lambda a, b: g.Abs(g.Add(g.Mul(a, numbers(3)), numbers(3))),
        lambda a, b: g.PRelu(a, numbers(3)),
    ]
    curves = [
        lambda a, b: g.Add(getattr(g, random.choice(["Tanh", "Gelu", "Elu", "Selu", "Softplus"]))(a), b),
        lambda a, b: g.Mul(g.Sigmoid(a), a),
        lambda a, b: g.Gelu(a, approximate="tanh"),
        lambda a, b: g.BatchNormalization(a, *numbers(3, 3), abs(numbers(3)) + 1),
    ]
    tensors = [g.MatMul(g.Sub("x", numbers(2)), numbers(2, 3)), g.Concat("x", g.ReduceSum("x", [1]), axis=1)]
    for step in random.choice(steps + curves * 2 * curved, 5):
        tensors.append(step(tensors[-1], random.choice(tensors)))
    g.MatMul(g.Add(tensors[-1], random.choice(tensors)), numbers(3, 1))
    return g


@pytest.mark.parametrize("seed", range(30))
def test_random_graphs_run_as_in_onnx_runtime_and_are_stored_whole(seed):
    graph, batch = random_graph(seed, curved=seed % 2), np.random.default_rng(seed).normal(size=(20, 2))
    np.random.default_rng(seed).shuffle(order := np.arange(len(graph.nodes)))
    output, graph.nodes = graph.nodes[-1].output[0], [graph.nodes[at] for at in order]
    network = assert_runs_alike(graph.content(output), batch)
    for copy in (
        parse_network(network_text(network)),
        assert_runs_alike(onnx_bytes(network_32(network)), batch),
    ):
        np.testing.assert_allclose(float_scores(copy, batch), float_scores(network, batch), atol=1e-4)


def network_32(network):
    """ONNX Runtime has few activations in float64."""
    layers = [
        each.but(
            weights=each.float_weights.astype("f").astype("d"),
            bias=verify.exact.arrays.exact_array(each.float_bias.astype("f")),
        )
        for each in network.folded.layers
    ]
    return replace(network, layers=tuple(layers), scaler=None)


@pytest.mark.parametrize("seed", range(12))
def test_verdicts_on_random_graphs_are_those_of_plain_z3_and_replay(seed):
    network = parse_onnx(random_graph(seed, curved=seed % 2).content())
    grid = np.stack(np.meshgrid(*[np.linspace(-1, 1, 101)] * 2), axis=-1).reshape(-1, 2)
    top = float_scores(network, grid).max()
    for bound, status in ((top - 0.01, "refuted"), (top + 0.3, "proved")):
        question = {"rule": f"(y0 <= {bound:.4f} | Top)", "box": (-1, 1)}
        verdict = verify.check(network, **question)
        assert verdict.status == status and verify.replay(verdict).proved
        if network.is_piecewise_linear:
            assert verify.check(network, **question, engine="z3").status == status


def test_a_graph_is_translated_and_compared(tmp_path):
    first, second = (parse_onnx(random_graph(seed, curved=False).content()) for seed in (2, 4))
    for name in ("formula.fuzzy", "network.onnx"):
        assert verify.translate(first, box=(-1, 1), output=tmp_path / name).proved
        assert verify.replay(verify.equiv(first, tmp_path / name, box=(-1, 1))).proved
    assert verify.equiv(first, second, box=(-1, 1)).refuted


@pytest.mark.parametrize("seed", range(30))
def test_random_convolutions_and_pools(seed):
    random, g = np.random.default_rng(seed), Graph(["rows", 2, *[6, 5][: (rank := 1 + seed % 2)]], opset=19)

    def layout(most_pad):
        padding = {"pads": random.integers(0, most_pad + 1, 2 * rank).tolist()}
        if seed % 5 == 0:
            return {"auto_pad": random.choice(["SAME_UPPER", "SAME_LOWER", "VALID"]), "strides": [2] * rank}
        return padding | {"strides": random.integers(1, 3, rank).tolist()}

    group, dilation = random.integers(1, 3), 1 + (seed % 5 == 1)
    kernels = random.normal(size=(4, 2 // group, *[2] * rank))
    image = g.Pad("x", [0, 0, *[1] * rank] * 2, mode=random.choice(["constant", "edge", "reflect"]))
    image = g.Conv(
        image, kernels, random.normal(size=4), group=group, dilations=[dilation] * rank, **layout(2)
    )
    pool = {"kernel_shape": [2] * rank, "ceil_mode": int(seed % 5 == 2), **layout(1)}
    if seed % 3:
        g.MaxPool(image, **pool) if seed % 3 == 1 else g.AveragePool(
            image, count_include_pad=seed // 3 % 2, **pool
        )
    else:
        g.Add(g.GlobalMaxPool(image), g.GlobalAveragePool(image))
    assert_runs_alike(g.content(), random.normal(size=(2, *g.shape[1:])))


def _gelu_tanh(g, z, cube):
    return g.Mul(
        g.Mul(z, 0.5), g.Add(g.Tanh(g.Mul(g.Add(z, g.Mul(cube, 0.044715)), (2 / np.pi) ** 0.5)), 1.0)
    )


@pytest.mark.parametrize(
    "name, spell",
    [
        ("gelu", lambda g, z: g.Mul(g.Mul(z, g.Add(g.Erf(g.Div(z, 2**0.5)), 1.0)), 0.5)),
        ("gelu", lambda g, z: g.Mul(z, g.Mul(0.5, g.Add(1.0, g.Erf(g.Mul(z, 0.5**0.5)))))),
        ("gelu_tanh", lambda g, z: _gelu_tanh(g, z, g.Pow(z, 3.0))),
        ("gelu_tanh", lambda g, z: _gelu_tanh(g, z, g.Mul(z, g.Mul(z, z)))),
        ("silu", lambda g, z: g.Mul(z, g.Sigmoid(g.Mul(z, 1.702)))),
    ],
)
def test_exporters_spellings(name, spell):
    graph = Graph(["rows", 2])
    graph.MatMul(spell(graph, graph.Gemm("x", W, [1.0, 0, -1])), W.T)
    network = assert_runs_alike(graph.content(), [[0.5, -0.25], [-1, 0.3]])
    assert [layer.activation for layer in network.layers] == [name, "linear"]


def test_several_inputs_are_taken_in_order_and_may_be_split():
    graph = Graph([1, 2])
    graph.inputs.append("second")
    graph.nodes.append(helper.make_node("Split", ["second"], ["left", "right"], axis=1))
    graph.Sub(graph.Mul("x", 10.0), "right")
    assert verify.evaluate(graph.model(), [1, 2, 3, 4]).outputs.tolist() == [[6, 16]]


def test_opset_6_broadcasts_by_its_attributes():
    graph = Graph([1, 2, 2], opset=6)
    shifted = graph.Dropout(graph.Add("x", [10.0, 20], broadcast=1, axis=1), is_test=1)
    graph.Gemm(graph.Flatten(shifted), np.eye(4), np.ones(4), broadcast=1)
    assert verify.evaluate(graph.model(), [1, 2, 3, 4]).outputs.tolist() == [[12, 13, 24, 25]]


def test_a_cycle_is_refused():
    graph = Graph([1, 2])
    graph.Relu(graph.Add("x", "relu1"))
    with pytest.raises(InputError, match="its own result"):
        parse_onnx(graph.content())


def test_only_weights_that_are_not_zero_count_towards_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "NETWORK_WEIGHTS", 100)
    graph = Graph([1, 30])
    graph.MatMul("x", np.eye(30))
    assert parse_network(network_text(parse_onnx(graph.content()))).shape == (30, 30)


@pytest.mark.parametrize(
    "head, decide, is_ours",
    [
        ("Identity", lambda g, p: g.ArgMax(p, axis=1), True),
        ("Softmax", lambda g, p: g.ArgMax(p, axis=-1), True),
        ("Sigmoid", lambda g, p: g.Greater(p, 0.5), True),
        ("Sigmoid", lambda g, p: g.Greater(p, 0.9), False),
        ("Sigmoid", lambda g, p: g.GreaterOrEqual(p, 0.5), False),
        ("Sigmoid", lambda g, p: g.Not(g.Greater(p, 0.5)), False),
        ("Sigmoid", lambda g, p: g.ArgMax(p, axis=1), False),
        ("Softmax", lambda g, p: g.Greater(p, 0.5), False),
        ("Identity", lambda g, p: g.ArgMin(p, axis=1), False),
        ("Identity", lambda g, p: g.ArgMax(p, axis=0), False),
        ("Identity", lambda g, p: g.ArgMax(p, axis=1, select_last_index=1), False),
        ("Identity", lambda g, p: g.ArgMax(g.Add(p, [1.0, 0, 0]), axis=1), False),
    ],
)
def test_a_graph_that_decides_its_class_in_another_way_is_refused(head, decide, is_ours):
    graph = Graph(["rows", 2])
    scores = getattr(graph, head)(graph.MatMul("x", W))
    content = graph.content(decide(graph, scores), scores)
    if is_ours:
        assert parse_onnx(content).shape == (2, 3)
    else:
        with pytest.raises(InputError, match="a rule of its own"):
            parse_onnx(content)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_logistic_regression_has_one_logit(dtype):
    g = Graph(["rows", 2], dtype=dtype)
    if dtype == np.float32:
        weights = {"coefficients": [-1.0, 2, 1, -2], "intercepts": [0.5, -0.5], "post_transform": "LOGISTIC"}
        label = g.LinearClassifier("x", classlabels_strings=["no", "yes"], **weights, **ML)
        g.nodes[-1].output.append(shares := "shares")
    else:
        scores = g.Add(g.MatMul("x", [[-1.0, 1], [2, -2]]), [0.5, -0.5])
        label = g.Gather(np.array(["no", "yes"], object), g.ArgMax(scores, axis=1))
        shares = g.Div(both := g.Sigmoid(scores), g.ReduceSum(g.Abs(both), [1]))
    network = parse_onnx(g.content(label, shares))
    assert (network.classes, network.head) == (("no", "yes"), "sigmoid")
    assert float_scores(network, np.array([[3.0, 1]])).tolist() == [[0.5]]


TABLE = {
    "dose": np.float32([[0.5], [np.nan], [-2], [3], [0.1]]),
    "ward": np.array([["b"], [""], ["a"], ["c"], ["a"]], object),
    "grade": np.array([[7], [3], [3], [7], [3]]),
    "visits": np.array([[1], [0], [5], [2], [9]]),
}


def pipeline(finish):
    """The columns go through their encoders in another order than the table's."""
    g = Graph([], opset=17)
    is_gap = g.LabelEncoder("ward", keys_strings=[""], values_int64s=[1], default_int64=0, **ML)
    ward = g.Where(g.Cast(is_gap, to=TensorProto.BOOL), np.array(["c"], object), "ward")
    ward = g.Reshape(
        g.Gather(g.OneHotEncoder(ward, cats_strings=list("abc"), **ML), [1, 2], axis=-1), [-1, 2]
    )
    grade = g.LabelEncoder("grade", keys_int64s=[3, 7], values_int64s=[1, 0], **ML)
    dose = g.Imputer("dose", imputed_value_floats=[1.5], replaced_value_float=np.nan, **ML)
    numbers = g.Concat(g.Cast("visits", to=TensorProto.FLOAT), dose, axis=1)
    scaled = g.Scaler(numbers, offset=[2.0, 0.3], scale=[0.5, -0.7], **ML)
    finish(g, g.Concat(ward, g.Reshape(g.Gather(W, grade), [-1, 3]), scaled, axis=1))
    model = g.model()
    model.opset_import[1].version = 2
    del model.graph.input[:]
    for name, column in TABLE.items():
        element = helper.np_dtype_to_tensor_dtype(column.dtype)
        model.graph.input.append(helper.make_tensor_value_info(name, element, [None, 1]))
    return model.SerializeToString()


def encoded(network, columns):
    parts = []
    for feature, cells in zip(network.features, columns, strict=True):
        if feature.categories:
            parts += [[(str(cell) or "missing") == name for cell in cells] for name in feature.categories]
        else:
            numbers = np.array([float(cell) if cell != "" else np.nan for cell in cells])
            parts += [np.nan_to_num(numbers), np.isnan(numbers)][: 1 + feature.missing]
    return np.array(parts, float).T


def test_a_pipeline_takes_the_columns_of_its_table():
    content = pipeline(lambda g, x: g.LinearRegressor(x, coefficients=np.arange(1.0, 8).tolist(), **ML))
    network = parse_onnx(content)
    assert " ".join(network.inputs) == (
        "dose dose=missing ward=a ward=b ward=c ward=missing grade=3 grade=7 visits"
    )
    assert [each.integer for each in network.features] == [False, False, False, True]
    assert network.ignores_unknown == ("ward",)
    assert network.scaler.factor.tolist() == [Rational(float(np.float32(-0.7))), *[1] * 7, 0.5]
    [theirs] = onnxruntime.InferenceSession(content).run(None, TABLE)
    rows = encoded(network, [column.ravel() for column in TABLE.values()])
    np.testing.assert_allclose(float_outputs(network, rows), theirs, atol=1e-5)
    again = parse_onnx(onnx_bytes(replace(network, classes=("no", "yes"))))
    assert (again.features, again.ignores_unknown, again.classes) == (
        network.features,
        ("ward",),
        ("no", "yes"),
    )


def test_a_column_is_not_taken_both_raw_and_encoded():
    with pytest.raises(InputError, match="also takes 'dose' in another way"):
        parse_onnx(pipeline(lambda g, x: g.Add(x, "dose")))


def test_a_misread_encoder_is_caught_by_the_reference_evaluator(monkeypatch):
    from verify.formats.onnx.columns import Columns

    places = Columns._places
    monkeypatch.setattr(Columns, "_places", lambda *arguments: places(*arguments)[::-1])
    with pytest.raises(InputError, match="reference evaluator"):
        parse_onnx(pipeline(lambda g, x: x))


def _tree(g, x):
    inner = {0: (6, 0.2, 1, 2), 1: (1, 0.5, 3, 4), 2: (5, 0.0, 5, 6)}
    features, values, below, above = zip(*(inner.get(node, (0, 0.0, 0, 0)) for node in range(7)))
    g.TreeEnsembleClassifier(
        x,
        nodes_nodeids=range(7),
        nodes_treeids=[0] * 7,
        nodes_modes=["BRANCH_LEQ"] * 3 + ["LEAF"] * 4,
        nodes_featureids=features,
        nodes_values=values,
        nodes_truenodeids=below,
        nodes_falsenodeids=above,
        class_nodeids=range(3, 7),
        class_treeids=[0] * 4,
        class_ids=range(4),
        class_weights=[1.0] * 4,
        classlabels_strings=list("pqrs"),
        **ML,
    )
    g.nodes[-1].output.append("shares")


def _admits(allowed, cell):
    if allowed.categories:
        return (str(cell) or "missing") in allowed.categories
    if cell != cell:
        return allowed.missing
    ends = ((allowed.low, 1), (allowed.high, -1))
    return all(
        (side * (Rational(cell) - end.value), end.is_included) > (0, False) for end, side in ends if end
    )


def test_a_tree_has_the_leaves_that_onnx_runtime_reaches_even_at_its_thresholds():
    tree, session = parse_tree(content := pipeline(_tree)), onnxruntime.InferenceSession(content)
    cut = float(tree.leaves[0].conditions["dose"].low.value)
    for dose in (cut, *np.nextafter(cut, [-1, 1]).tolist(), np.nan, -5.0, 5.0):
        table = TABLE | {"dose": np.full((5, 1), dose)}
        labels, _ = session.run(None, table | {"dose": table["dose"].astype(np.float32)})
        for row, label in enumerate(labels):
            assert [label] == [
                leaf.label
                for leaf in tree.leaves
                if all(_admits(own, table[name][row].item()) for name, own in leaf.conditions.items())
            ]
    with pytest.raises(InputError, match="rules, not a network"):
        parse_onnx(content)


def test_the_reported_graphs(corpus, cli):
    cases = {"clip": [-1, 1.5, 2], "skip": [2, 0.5, 3], "unsorted": [0, 1, 6], "clipping_scaler": [1, 3, 5]}
    for name, outputs in cases.items():
        run = cli("eval", corpus / "reports" / f"{name}.onnx", corpus / "reports" / "x.csv", "--json")
        assert np.ravel(run.json["outputs"]).tolist() == outputs


def test_public_graphs_run_as_in_onnx_runtime(corpus):
    sparse = next((corpus / "networks" / "tll_large" / "onnx").glob("*=24_*"))
    paths = [min(folder.glob("*.onnx")) for folder in (corpus / "graphs").glob("*/onnx")]
    for content in (gzip.decompress(sparse.read_bytes()), *(path.read_bytes() for path in paths)):
        graph = onnx.load_from_string(content).graph
        [source] = [each for each in graph.input if each.name not in {t.name for t in graph.initializer}]
        sizes = source.type.tensor_type.shape.dim
        assert_runs_alike(content, np.random.default_rng(0).random([size.dim_value or 1 for size in sizes]))
