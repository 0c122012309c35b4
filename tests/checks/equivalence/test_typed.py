"""Equivalence and translation on typed domains, against enumeration."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import verify
from support import DATA
from verify.domains.domain import Feature
from verify.errors import InputError
from verify.exact import UNIT, Box, Rational
from verify.formats.fuzzy_file import parse_fuzzy
from verify.networks.network import Layer, Network
from verify.networks.operators import LINEAR, RELU, LeakyRelu, side_by_side

HOMES = ("free", "own", "rent")
FEATURES = (Feature("kids", missing=True), Feature("home", categories=HOMES), Feature("cars"))
DOMAIN = {
    "features": [
        {"name": "kids", "range": [1, 3], "integer": True, "missing": True},
        {"name": "cars", "range": [0, 2], "integer": True},
    ]
}
PEOPLE = [list(each) for each in product([1, 2, 3, None], HOMES, range(3))]
ENGINES = pytest.mark.parametrize("engine", ["normal-form", "z3"])


def pipeline(hidden, bias, last, features=FEATURES):
    inputs = tuple(name for each in features for name in each.input_names if name)
    return Network((Layer.of(hidden, bias, "relu"), Layer.of([last])), input_names=inputs, features=features)


def random_parts(rng, width=3):
    return rng.integers(-3, 4, (width, 6)), rng.integers(-3, 4, width), rng.integers(1, 4, width)


def with_neurons(parts, rows, biases, weights):
    return pipeline(np.vstack([parts[0], *rows]), [*parts[1], *biases], [*parts[2], *weights])


PARTS = random_parts(np.random.default_rng(0))
MODEL = pipeline(*PARTS)
IMPOSSIBLE = {
    "two homes": with_neurons(PARTS, [[0, 0, 1, 1, 0, 0]], [-1], [5]),
    "half a car": with_neurons(PARTS, [[0, 0, 0, 0, 0, 2]] * 3, [0, -1, -2], [1, -2, 1]),
    "missing and given": with_neurons(PARTS, [[1, 3, 0, 0, 0, 0]], [-3], [1]),
    "bias in the categories": pipeline(PARTS[0] + [0, 0, 7, 7, 7, 0], PARTS[1] - 7, PARTS[2]),
}


@ENGINES
@pytest.mark.parametrize("case", IMPOSSIBLE)
def test_a_difference_at_impossible_inputs_is_none(case, engine):
    other = IMPOSSIBLE[case]
    verdict = verify.equiv(MODEL, other, domain=DOMAIN, engine=engine)
    assert verdict.proved and verify.replay(verdict, model=[MODEL, other]).proved
    bare = [replace(each, features=None) for each in (MODEL, other)]
    assert verify.equiv(*bare, box=list(verdict.box)).refuted


@pytest.mark.parametrize("case", IMPOSSIBLE)
def test_a_certificate_does_not_cover_the_hull(case):
    proof = verify.equiv(MODEL, IMPOSSIBLE[case], domain=DOMAIN).evidence()
    wider = replace(proof.question, box=Box(proof.question.box))
    assert "assumes" in verify.replay(replace(proof, question=wider)).reason


@ENGINES
@pytest.mark.parametrize("seed", range(12))
def test_against_enumeration(seed, engine, tmp_path):
    rng = np.random.default_rng(seed)
    parts, row = random_parts(rng), rng.integers(-3, 4, 6)
    # One more neuron, which is active for few people or for none.
    reach = np.max(verify.evaluate(pipeline([row], [50], [1]), PEOPLE)) - 50
    left, right = pipeline(*parts), with_neurons(parts, [row], [seed % 2 / 4 - reach], [1])
    differs = (verify.evaluate(left, PEOPLE).outputs != verify.evaluate(right, PEOPLE).outputs).ravel()
    verdict = verify.equiv(left, right, domain=DOMAIN, engine=engine)
    assert verdict.refuted if differs.any() else verdict.proved
    assert verify.replay(verdict, row=tmp_path / "row.csv" if verdict.refuted else None).proved
    if verdict.refuted:
        kids, home, cars = verdict.to_json()["counterexample"]["input"]
        assert differs[PEOPLE.index([None if kids == "missing" else int(kids), home, int(cars)])]
        assert (
            tmp_path / "row.csv"
        ).read_text() == f"kids,home,cars\n{kids.replace('missing', '')},{home},{cars}\n"


def test_a_wide_integer_is_whole_in_a_certificate():
    domain = {"features": [DOMAIN["features"][0], {"name": "cars", "range": [0, 1000], "integer": True}]}
    verdict = verify.equiv(MODEL, IMPOSSIBLE["half a car"], domain=domain)
    assert "Int" in "".join(verdict.evidence().obligations) and verify.replay(verdict).proved


def test_where_narrows_the_claim(tmp_path):
    path = tmp_path / "m.fuzzy"
    renters = with_neurons(PARTS, [[0, 0, 0, 0, 2, 1]], [-2], [1])
    assert verify.equiv(MODEL, renters, domain=DOMAIN).refuted
    for where in ("home != rent", "cars <= 0"):
        assert verify.equiv(MODEL, renters, domain=DOMAIN, where=where).proved
        assert verify.translate(MODEL, path, domain=DOMAIN, where=where).proved
        assert verify.equiv(renters, path, domain=DOMAIN, where=where).proved
        with pytest.raises(InputError, match="beyond the formula's range"):
            verify.equiv(renters, path, domain=DOMAIN)


def test_a_chain_has_one_domain(tmp_path):
    chain = verify.translate(pipeline(PARTS[0] / 7, *PARTS[1:]), domain=DOMAIN, simplify=0.5).evidence()
    assert verify.replay(chain).proved
    assert "another box" in verify.replay(replace(chain, box=Box(chain.box))).reason


@pytest.mark.parametrize("seed", range(4))
def test_layers_that_mix_activations(seed, tmp_path):
    rng = np.random.default_rng(seed)
    mixed = side_by_side([RELU, LINEAR, LeakyRelu(0.25), LINEAR])
    layers = [
        Layer.of(rng.integers(-4, 5, (4, width)) / 4, rng.integers(-2, 3, 4), mixed) for width in (6, 4)
    ]
    model = replace(MODEL, layers=(*layers, Layer.of([[1, -1, 2, 1]])))
    for name in ("m.fuzzy", "m.term", "m.json", "m.onnx"):
        verdict = verify.translate(model, tmp_path / name, domain=DOMAIN)
        assert verdict.proved and verify.equiv(model, tmp_path / name, domain=DOMAIN, engine="z3").proved


def test_stored_feature_lines_keep_their_meaning():
    stored = DATA / "stored" / "features.fuzzy"
    assert verify.equiv(MODEL, stored).proved and len(verify.load(stored).box.flags) == 4


@pytest.mark.parametrize("to", ["formula", "term"])
def test_a_smooth_network_has_no_translation(to):
    with pytest.raises(InputError):
        verify.translate(Network((Layer.of([[1]], activation="softplus"), Layer.of([[1]]))), to=to)


def test_a_witness_must_lie_in_the_domain(tmp_path):
    verdict = verify.equiv(MODEL, with_neurons(PARTS, [[0] * 6], [1], [1]), domain=DOMAIN)
    verify.replay(verdict, plot=tmp_path / "plot.svg")
    forged = replace(verdict.counterexample, point=tuple(map(Rational, (1, 0, 1, 1, 0, 0))))
    assert "not in the domain" in verify.replay(forged).reason


def test_pipelines_may_encode_a_table_differently():
    home = Feature("home", categories=("rent", "free", "own"), inputs=(None, "home=free", "home=own"))
    kids, missing, free, own, rent, cars = PARTS[0].T
    hidden = np.transpose([cars, free - rent, own - rent, kids, missing])
    other = pipeline(hidden, PARTS[1] + rent, PARTS[2], (FEATURES[2], home, FEATURES[0]))
    wrong = pipeline(hidden, PARTS[1] + own, PARTS[2], other.features)
    for first, second in ((MODEL, other), (other, MODEL)):
        verdict = verify.equiv(first, second, domain=DOMAIN)
        assert verdict.proved and verify.replay(verdict, model=[first, second]).proved
    assert verify.equiv(MODEL, wrong, domain=DOMAIN).refuted
    renamed = replace(
        other, features=(FEATURES[2], replace(home, categories=("let", "free", "own")), FEATURES[0])
    )
    with pytest.raises(InputError, match="only one of the models has the category 'let'"):
        verify.equiv(MODEL, renamed, domain=DOMAIN)
    assert verify.replay(verify.equiv(other, other, domain=DOMAIN), model=renamed).refuted


@pytest.mark.parametrize(
    ("name", "logic"),
    [
        *(("m.fuzzy", logic) for logic in ("rpl-product", "rpl", "lpi", "lpi-constants")),
        ("m.term", "rpl"),
        ("m.json", "rpl"),
    ],
)
def test_a_translation_takes_the_users_columns(name, logic, tmp_path):
    model = pipeline(PARTS[0] / 10, PARTS[1], PARTS[2])
    verdict = verify.translate(model, path := tmp_path / name, logic=logic, domain=DOMAIN)
    assert verdict.proved and verify.replay(verdict, model=[model, path]).proved
    assert np.allclose(verify.evaluate(path, PEOPLE), verify.evaluate(model, PEOPLE))
    assert verify.equiv(model, path).proved and verify.equiv(path, model).proved
    if name == "m.fuzzy":
        assert {each.scale for each in verdict.model.inputs[1:5]} == {UNIT}
        assert str(verify.load(path).box) == str(verdict.box)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("feature c categories p as a, q as bb", "unknown input 'bb'"),
        ("feature c categories p as a, q as a", "exactly once"),
        ("feature c categories p, q", "say which input"),
        ("feature b integer", "no input is of"),
    ],
)
def test_bad_feature_lines(line, message):
    with pytest.raises(InputError, match=f"line 3: .*{message}"):
        parse_fuzzy(f"input a\ninput b range [0.2, 0.8]\n{line}\noutput y = a")
