import gzip
import json
import pickle
import zipfile

import numpy as np
import pytest
from safetensors.numpy import save_file

import verify
from support import EXPORTS
from verify import InputError
from verify.exact import Rational
from verify.formats.models import model_from_json, model_to_json
from verify.formats.network_json import network_text, parse_network
from verify.formats.nnet import parse_nnet

NNET = (
    "// tiny\n2,2,1,2,\n2,2,1,\n0,\n0,0,\n9,9,\n0,0,0,\n1,1,1,\n0.1,-2e-1,\n3,4,\n0.5,\n-1,\n1,-1,\n0.25,\n"
)


def one_layer(**changes):
    return json.dumps({"layers": [{"weights": [[1, 2]], "bias": [0]} | changes]})


def test_json_numbers_are_the_decimals_as_written():
    text = (
        '{"layers": [{"weights": [[0.1, "1/3", 1e-400, 12345678901234567890123]], "activation": "Softmax"}]}'
    )
    network = parse_network(text)
    expected = [Rational(1, 10), Rational(1, 3), Rational(1, 10**400), 12345678901234567890123]
    assert list(network.layers[0].weights[0]) == expected
    assert network.head == "softmax"


@pytest.mark.parametrize(
    "pattern", ["*batchnorm*legacy", "*standardscaler*", "*leakyrelu*", "*_softmax_4-6-3"]
)
def test_json_keeps_a_whole_network(pattern):
    network = verify.load(next(EXPORTS.glob(f"{pattern}.onnx")))
    for again in (parse_network(network_text(network)), model_from_json(model_to_json(network))):
        assert verify.info(again).to_json() == verify.info(network).to_json()
        for old, new in zip(network.layers, again.layers):
            assert (old.weights == new.weights).all() and (old.bias == new.bias).all()


BAD_JSON = {
    '{"layers": [}': "line 1, column 13",
    "[]": "not a network",
    '{"layers": [], "layers": []}': "occurs twice",
    '{"layers": [{"weights": [[1]]}, {"weights": [[1]]}]}': 'layer 1: a hidden layer needs an "activation"',
    '{"layers": [{"weights": [[1]], "activation": "relu"}, {"weights": [[1, 2]]}]}': "layer 2 takes 2 values",
    '{"layers": [{"weights": [[1]]}], "inputs": ["a", "b"]}': "2 input names for 1",
    '{"layers": [{"weights": [[1]]}], "scaler": {"factor": [0], "offset": [0]}}': "non-zero",
    '{"layers": [{"weights": [[1e999999999]]}]}': "exponent",
    one_layer(weights=[[1, 2], [3]]): "row 2 has 1 numbers",
    one_layer(weights=[[1, float("nan")]]): "layer 1: weights, row 1: 'NaN'",
    one_layer(weights=[[1, True]]): "not a finite number",
    one_layer(weights=[[]]): "must be a matrix",
    one_layer(bias=[1, 2]): "2 biases",
    one_layer(biases=[1]): "did you mean 'bias'",
    one_layer(activaton="relu"): "did you mean 'activation'",
    one_layer(activation="leaky_relu", alpha=0.2): "has no alpha",
    one_layer(activation="mish"): "unknown activation",
    one_layer(activation=None): "unknown activation",
}


@pytest.mark.parametrize("text", BAD_JSON)
def test_bad_json(text):
    with pytest.raises(InputError, match=BAD_JSON[text]):
        parse_network(text)


def test_json_may_have_remarks_but_not_any_depth():
    assert parse_network(one_layer(comment="the first layer")).shape == (2, 1)
    with pytest.raises(InputError, match="nested too deeply"):
        parse_network("[" * 200_000)


def test_nnet_is_exact_and_says_when_it_leaves_out_a_normalisation():
    plain, normalised = parse_nnet(NNET), parse_nnet(NNET.replace("1,1,1,", "9,9,1,"))
    assert list(plain.layers[0].weights[0]) == [Rational(1, 10), Rational(-1, 5)]
    assert verify.evaluate(normalised, [1, 1]).outputs == pytest.approx(0.4 - 6 + 0.25)
    assert not plain.notes
    assert "--raw-units" in str(verify.evaluate(normalised, [1, 1]))


def test_nnet_in_raw_units(tmp_path, cli):
    (path := tmp_path / "net.nnet").write_text(
        NNET.replace("0,0,0,", "1,2,100,").replace("1,1,1,", "9,3,10,")
    )
    assert cli("info", path, "--raw-units", "-o", tmp_path / "raw.json").status == 0
    assert verify.evaluate(tmp_path / "raw.json", [10, 5]).outputs == pytest.approx(
        100 + 10 * (0.4 - 6 + 0.25)
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (NNET.removesuffix("0.25,\n"), "ends where a bias of layer 2"),
        (NNET + "1,\n", "line 15: the file goes on"),
        (NNET.replace("3,4,", "3,"), "line 10: expected 2"),
        (NNET.replace("\n2,2,1,\n", "\n2,999999999,1,\n"), "limit"),
        (NNET.replace("\n2,2,1,\n", "\n2,1.5,1,\n"), "whole numbers"),
    ],
)
def test_bad_nnet(text, message):
    with pytest.raises(InputError, match=message):
        parse_nnet(text)


def test_nnet_files_match_their_onnx_twins_of_either_convention(corpus):
    folder, acas = corpus / "networks", "ACASXU_run2a_1_1_batch_2000"
    rows = np.random.default_rng(0).uniform(-0.5, 0.5, (20, 5))
    twin = verify.evaluate(next(folder.glob(f"acasxu/*/{acas}.onnx")), rows)
    np.testing.assert_allclose(verify.evaluate(folder / "nnet" / f"{acas}.nnet", rows), twin, atol=1e-5)
    rows = (rows + 0.5) * [60000, 3, 3, 1000, 1000] + [0, 0, 0, 100, 0]
    twin = verify.evaluate(folder / "nnet" / "TestNetwork2.onnx", rows)
    for name in (acas, "TestNetwork2"):
        ours = verify.evaluate(folder / "nnet" / f"{name}.nnet", rows, raw_units=True)
        np.testing.assert_allclose(ours, twin, atol=1e-2)


def test_a_state_dictionary_is_its_onnx_export_once_the_activations_are_given(cli):
    state = EXPORTS / "wine_torch_sigmoid_l1_13-8-3_state.safetensors"
    export = network_text(verify.load(EXPORTS / "wine_torch_sigmoid_l1_13-8-3_legacy.onnx"))
    assert network_text(verify.load(state, activation="sigmoid", head="sigmoid")) == export
    assert network_text(verify.load(state, activation="sigmoid,sigmoid")) == export
    refused = cli("info", state)
    assert refused.status == 2 and "--activation" in refused.err


A, B = np.arange(6.0).reshape(3, 2) - 2, np.array([[1.0, -1, 2]])
A_BIAS, B_BIAS = np.array([1.0, 2, 3]), np.array([0.5])
NAMINGS = [
    {"10.weight": B, "10.bias": B_BIAS, "2.weight": A, "2.bias": A_BIAS},
    {"out.weight": B, "out.bias": B_BIAS, "stem.weight": A, "stem.bias": A_BIAS},
    {"dense.kernel": A.T, "dense.bias": A_BIAS, "dense_1.kernel": B.T, "dense_1.bias": B_BIAS},
    {"dense_kernel": A.T, "dense_bias": A_BIAS, "dense_1_kernel": B.T, "dense_1_bias": B_BIAS},
    {"linear.weight": A, "linear.bias": A_BIAS, "linear2.weight": B, "linear2.bias": B_BIAS},
    {"fc1.weight": A, "fc1.bias": A_BIAS, "fc.weight": B, "fc.bias": B_BIAS},
    {"W1": A.T, "b1": A_BIAS[np.newaxis], "W2": B.T, "b2": B_BIAS},
    {"coefs_0": A.T, "coefs_1": B.T, "intercepts_0": A_BIAS, "intercepts_1": B_BIAS},
    {"arr_0": A, "arr_1": A_BIAS, "arr_2": B, "arr_3": B_BIAS},
]


@pytest.mark.parametrize("tensors", NAMINGS, ids=lambda tensors: next(iter(tensors)))
def test_tensors_by_any_usual_names(tmp_path, tensors):
    np.savez(tmp_path / "net.npz", **tensors)
    save_file(
        {name: np.ascontiguousarray(each) for name, each in tensors.items()}, tmp_path / "net.safetensors"
    )
    hidden = A @ [3, -4] + A_BIAS
    for path in tmp_path.iterdir():
        outputs = verify.evaluate(path, [3, -4], activation="leaky_relu:0.5").outputs
        assert outputs[0] == B @ np.maximum(hidden, hidden / 2) + B_BIAS


@pytest.mark.parametrize(
    ("tensors", "message"),
    [
        ({"W1": np.eye(2), "W2": np.eye(2)}, "row or a column"),
        ({"a.weight": np.eye(2), "z.weight": np.eye(2)}, "one order"),
        ({"linear.weight": A, "linear2.weight": A.T}, "one order"),
        ({"0.weight": A, "1.weight": A}, "don't form a chain"),
        ({"0.weight": A, "1.running_mean": A_BIAS}, "'1.running_mean' is no weight"),
        ({"0.weight": np.ones((1, 1, 3, 3))}, "not the matrix"),
        ({"0.weight": np.array([[{}]])}, "plain arrays"),
        ({}, "no weights"),
    ],
)
def test_unclear_tensors_are_refused(tmp_path, tensors, message):
    np.savez(tmp_path / "net.npz", **tensors)
    with pytest.raises(InputError, match=message):
        verify.load(tmp_path / "net.npz", activation="relu")


@pytest.mark.parametrize("name", ["model.pkl", "model.joblib", "model.pt", "model.onnx", "model"])
def test_a_pickle_is_refused_with_the_line_that_exports_onnx(tmp_path, cli, name):
    (tmp_path / name).write_bytes(pickle.dumps({"weights": [1, 2]}))
    run = cli("info", tmp_path / name)
    assert run.status == 2 and "pickle" in run.err and "torch.onnx.export(" in run.err


def test_a_torch_archive_is_known_under_any_name(tmp_path):
    with zipfile.ZipFile(tmp_path / "model.npz", "w") as archive:
        archive.writestr("model/data.pkl", pickle.dumps({}))
    with pytest.raises(InputError, match=r"torch\.onnx\.export"):
        verify.load(tmp_path / "model.npz")


@pytest.mark.parametrize(
    "text",
    [
        NNET.removeprefix("// tiny\n"),
        "// one\n//two, 3\n\n" + NNET,
        NNET.replace(",\n", "\n"),
        NNET.replace(",", ", "),
        NNET.replace("\n0,\n", "\nThis line extraneous\n"),
        NNET.replace("0,0,0,\n1,1,1,", "0,0,\n1,1,"),
        NNET.replace("0,0,\n9,9,\n0,0,0,\n1,1,1,", "0,0,5,\n9,9,6,\n0,0,7,0,\n1,1,8,1,"),
    ],
)
def test_nnet_dialects(text):
    for raw_units in (False, True):
        assert network_text(parse_nnet(text, raw_units)) == network_text(parse_nnet(NNET, raw_units))


def test_an_nnet_mean_that_may_be_the_outputs_or_not_is_refused():
    with pytest.raises(InputError, match="doesn't show whether"):
        parse_nnet(NNET.replace("0,0,\n9,9,", "0,0,0,\n9,9,9,"), raw_units=True)


def test_a_packed_model_is_the_model(tmp_path):
    plain = EXPORTS / "iris_torch_relu_logits_4-8-3_legacy.onnx"
    (tmp_path / "net.onnx.gz").write_bytes(gzip.compress(plain.read_bytes()))
    assert network_text(verify.load(tmp_path / "net.onnx.gz")) == network_text(verify.load(plain))
