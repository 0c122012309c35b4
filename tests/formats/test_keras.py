import gzip
import io
import json
import random
import zipfile
from contextlib import suppress
from pathlib import Path

import h5py
import numpy as np
import pytest

import verify
from verify import InputError
from verify.formats.keras import hdf5
from verify.formats.keras.reader import parse_keras

SAMPLES = Path(__file__).parents[1] / "data" / "keras"
CHAIN = gzip.decompress((SAMPLES / "chain.h5.gz").read_bytes())
KERNEL = "model_weights/z/sequential/z/kernel"


def edited_archive(name, edit):
    with zipfile.ZipFile(SAMPLES / name) as old, zipfile.ZipFile(content := io.BytesIO(), "w") as new:
        edit(model := json.loads(old.read("config.json")))
        new.writestr("config.json", json.dumps(model))
        new.writestr("model.weights.h5", old.read("model.weights.h5"))
    return content.getvalue()


@pytest.mark.parametrize(
    "name",
    [
        "chain.keras",
        "chain.h5.gz",
        "prelu.keras",
        "acts.keras",
        "nested.keras",
        "nested.h5.gz",
        "conv.keras",
        "conv.h5.gz",
        "conv1.keras",
        "conv2.keras",
        "embedding.keras",
        "operations.keras",
    ],
)
def test_a_file_gives_what_keras_gave(name):
    expected = np.load(SAMPLES / f"{name.partition('.')[0]}.npz")
    np.testing.assert_allclose(
        verify.evaluate(SAMPLES / name, expected["rows"]), expected["outputs"], atol=2e-5
    )


def test_a_trained_model_with_a_skip_connection(corpus):
    tables = corpus / "tables"
    rows = np.loadtxt(tables / "cancer_raw.csv", delimiter=",", skiprows=1, usecols=range(30), max_rows=20)
    expected = np.loadtxt(tables / "cancer_keras_skip.expected.csv", skiprows=1, ndmin=2)
    np.testing.assert_allclose(verify.evaluate(tables / "cancer_keras_skip.keras", rows), expected, atol=1e-6)


def test_the_files_of_keras_2(corpus):
    paths = list(corpus.glob("networks/fairify/*.h5"))
    assert len(paths) == 17
    for path in paths:
        network = verify.load(path)
        values = rows = np.random.default_rng(0).uniform(0, 3, (5, network.shape[0]))
        with h5py.File(path) as file:
            for name in file["model_weights"].attrs["layer_names"]:
                group = file["model_weights"][name]
                if weights := [group[each][()] for each in group.attrs["weight_names"]]:
                    values = np.maximum(values, 0) @ weights[0] + weights[1]
        np.testing.assert_allclose(verify.evaluate(network, rows), 1 / (1 + np.exp(-values)), atol=1e-9)


@pytest.mark.parametrize(
    ("name", "message"),
    [("lambda.keras", r"'lambda' \(Lambda\).*never run"), ("training.keras", "training=True")],
)
def test_code_and_chance_are_refused(cli, name, message):
    with pytest.raises(InputError, match=message):
        verify.load(SAMPLES / name)
    assert cli("info", SAMPLES / name).status == 2


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda layer: layer.update(module="mine"), "defined by its code"),
        (lambda layer: layer.update(registered_name="Custom>Dense"), "defined by its code"),
        (
            lambda layer: layer["config"].update(activation="mish"),
            r"layer 'z' \(Dense\): the activation 'mish'",
        ),
        (lambda layer: layer["config"].update(use_bias=False), "needs 1 arrays"),
        (lambda layer: layer["config"].update(dtype="int8_from_float32"), "quantised"),
        (lambda layer: layer["config"].update(name="a"), "another layer's"),
    ],
)
def test_a_layer_that_may_compute_something_else_is_refused(edit, message):
    with pytest.raises(InputError, match=message):
        parse_keras(edited_archive("chain.keras", lambda model: edit(model["config"]["layers"][2])))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda file, _: file.attrs.pop("model_config"), "at most its weights"),
        (lambda file, _: file.create_dataset(KERNEL, (10**6, 10**6), "f4", chunks=(8, 8)), "limit"),
        (lambda file, other: file.create_dataset(KERNEL, (4, 5), "f4", external=other), "another file"),
        (lambda file, other: file.update({KERNEL: h5py.ExternalLink(other, KERNEL)}), "not a whole"),
    ],
)
def test_only_what_is_in_the_file_is_read(tmp_path, edit, message):
    (other := tmp_path / "other.h5").write_bytes(CHAIN)
    with h5py.File(content := io.BytesIO(CHAIN), "r+") as file:
        del file[KERNEL]
        edit(file, str(other))
    with pytest.raises(InputError, match=message):
        parse_keras(content.getvalue())


def test_a_file_on_which_the_library_loops_is_refused(monkeypatch):
    monkeypatch.setattr(hdf5, "_PATIENCE_SECONDS", 0.3)
    heap = CHAIN.index(b"GCOL") + 16
    with pytest.raises(InputError, match="not a whole Keras model"):
        parse_keras(CHAIN[:heap] + bytes(16) + CHAIN[heap + 16 :])
    monkeypatch.undo()
    assert parse_keras(CHAIN).shape[0] == 4


@pytest.mark.parametrize("seed", range(2))
def test_a_damaged_file_raises_only_input_errors(seed):
    chance = random.Random(seed)

    def damage(part):
        while (keys := list(part) if isinstance(part, dict) else range(len(part))) and chance.random() < 0.97:
            key = "layers" if "layers" in keys else chance.choice(keys)
            if not isinstance(part[key], dict | list):
                part[key] = chance.choice([None, -1, 0, 10**30, 0.5, "x", [], [[]], {}, True])
                return
            part = part[key]

    for name in ("chain", "nested", "conv", "operations", "embedding") * 4:
        content = edited_archive(f"{name}.keras", damage)
        for damaged in (
            content,
            content[: chance.randrange(len(content))],
            CHAIN[: chance.randrange(len(CHAIN))],
        ):
            with suppress(InputError):
                parse_keras(damaged)


def test_a_graph_in_the_spelling_of_keras_2():
    """It lists a call's sources, and counts the calls of a nested model from 1."""

    def respell(model):
        layers = model["config"].get("layers", [])
        nested = {each["config"]["name"] for each in layers if "layers" in each["config"]}
        for layer in layers:
            respell(layer)
            for index, call in enumerate(layer.get("inbound_nodes", [])):
                sources = [each["config"]["keras_history"] for each in np.ravel(call["args"])]
                layer["inbound_nodes"][index] = [
                    [name, at + (name in nested), 0, {}] for name, at, _ in sources
                ]

    expected = np.load(SAMPLES / "nested.npz")
    network = parse_keras(edited_archive("nested.keras", respell))
    np.testing.assert_allclose(verify.evaluate(network, expected["rows"]), expected["outputs"], atol=2e-5)
