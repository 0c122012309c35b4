"""A forger makes the claim of an honest file false, edits its proof at will, and puts the checksum right."""

import base64
import json
import random
import re
from copy import deepcopy
from importlib import import_module
from pkgutil import walk_packages

import numpy as np
import pytest

import verify
from support import DATA
from verify.checks.equivalence.proof.terms import Sort, parse_term
from verify.core import evidence as base
from verify.errors import Rejected

FAULTS, STORED = DATA / "faults", DATA / "stored"
TRIALS = 60
ODD_VALUES = (None, True, False, -1, 0, 1, 2, 10**30, 0.5, float("nan"), float("inf"), [], {}, [[]], [-1])
ODD_TEXTS = (
    "",
    "0",
    "-1",
    "1/0",
    "1e400",
    "false",
    "true",
    "5.0x0",
    "(/ 1.0 0.0)",
    "false)) (assert (not true",
)
MODEL_KEYS = {"left", "right", "networks", "exact", "rounded"}


def honest(kind):
    return json.loads((STORED / f"evidence-{kind}.json").read_text(encoding="utf-8"))


def setting(*path, to):
    def change(content):
        for key in path[:-1]:
            content = content[key]
        content[path[-1]] = to(content[path[-1]]) if callable(to) else to

    return change


def replacing(key, old, new):
    return setting(key, to=lambda text: text.replace(old, new))


def network_of(kind):
    return lambda content: content.update(
        {key: honest(kind)["content"][key] for key in ("network", "premises")}
    )


FALSE_CLAIMS = {
    "belief.answers": (
        setting("answers", 0, "query", to="(!b|p)"),
        "partition worlds used impacts comparisons obligations",
    ),
    "belief.consistent": (replacing("base", "(b|p)", "(f|p)"), "partition"),
    "belief.inconsistent": (replacing("base", "(!b|a)", "(b|a)"), "core obligations"),
    "equivalence.certificate": (
        setting("left", "network", "layers", -1, "bias", 0, to="100"),
        "definitions obligations signs",
    ),
    "equivalence.difference": (lambda content: content.update(right=content["left"]), "input"),
    "extraction.audit": (setting("tau", to="0.45"), "bits obligations consistency"),
    "extraction.disagreement": (setting("network", "layers", -1, "bias", 0, to="-100"), "answers output"),
    "extraction.premise": (setting("tau", to="0.3"), "fault neuron active states values"),
    "fuzzy.lemmas": (replacing("formulas", "|", "&"), "core lemmas obligations nearest"),
    "fuzzy.logarithms": (replacing("formulas", "|", "&"), "core lemmas obligations nearest"),
    "fuzzy.network": (replacing("formulas", "0.9", "0.1"), "rewriting trees"),
    "fuzzy.valuation": (replacing("formulas", "|", "(+)"), "valuation"),
    "property.certificate": (setting("cases", 0, "violation", 0, "bound", to="0.5"), "trees"),
    "property.witness": (setting("violation", 0, "bound", to="0.1"), "input"),
    "nearby.counterfactual": (setting("bound", to="0.6"), "found tree"),
    "nearby.robust": (setting("radii", to=["0.25", "0.25"]), "forests witnesses"),
    "properties.extremes": (setting("network", "layers", -1, "weights", 0, 0, to="3"), "joined trees inputs"),
    "properties.pair_witness": (setting("epsilon", to="3"), "input other"),
    "properties.pairs": (setting("epsilon", to="1.5"), "joined trees"),
    "properties.rules": (setting("rules", 0, to=lambda rule: rule.replace(" |", " + 0.002 |", 1)), "proofs"),
    "prover.constraint": (setting("formula", to="animal -> bird"), "trees orders settled found reached"),
    "prover.counterexample": (setting("formula", to="bird -> animal"), "input"),
    "query.certificate": (setting("question", "epsilon", to="0.01"), "joined trees"),
    "query.counterexample": (setting("question", "epsilon", to="0.1"), "input"),
    "soundness.certificate": (network_of("soundness.counterexample"), "premises proofs"),
    "soundness.counterexample": (network_of("soundness.certificate"), "premises output decided input splits"),
    "soundness.inference": (network_of("soundness.certificate"), "premises output decided input answers"),
    "soundness.patterns": (network_of("soundness.counterexample"), "premises proofs answers"),
    "soundness.rows": (setting("rows", to=lambda rows: [*rows, ["0.5"]]), "premises worlds"),
    "translation.chain": (setting("error", to="0"), "links"),
}
"""For each kind: what makes its stored sample's claim false, and the keys that hold the proof."""


def places(value, path=()):
    """Each part as its container, its key there, and the keys that lead to it."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key, {*path, key}
        yield from places(value[key], (*path, key))


def mutated(rng, value, others):
    if rng.random() < 0.25:
        return deepcopy(rng.choice(rng.choice([ODD_VALUES, ODD_TEXTS, others])))
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return rng.choice([value + 1, value - 1, -value, value - 4, bool(value)])
    if isinstance(value, list) and value:
        return deepcopy(rng.choice([value[1:], value[:-1], value[::-1], value + value[-1:], []]))
    if isinstance(value, str) and re.fullmatch(r"[\w+/]{10,}=*", value) and len(value) % 4 == 0:
        odd = rng.choice(
            [np.int64(rng.randrange(-4, 4)), np.float64(rng.choice([np.nan, np.inf, -1, 1e300]))]
        )
        return base64.b64encode(base64.b64decode(value)[: rng.choice([-8, None])] + odd.tobytes()).decode()
    if isinstance(value, str) and (words := re.findall(r"[\w.]+|\W", value)):
        words[rng.randrange(len(words))] = rng.choice([*words, *ODD_TEXTS])
        return "".join(words)
    return rng.choice(ODD_TEXTS)


def mutate(rng, content, may_change):
    for _ in range(rng.randint(1, 3)):
        if found := [(owner, key) for owner, key, path in places(content) if may_change(path)]:
            owner, key = rng.choice(found)
            owner[key] = mutated(rng, owner[key], [each[place] for each, place in found])


def without_copies(content):
    """Stored copies of derived obligations would give the forger away before any solver is asked."""
    for owner in (content, content.get("answers")):
        if isinstance(owner, dict) and "definitions" not in owner:
            owner.pop("obligations", None)


@pytest.fixture
def replayed(tmp_path):
    def run(document, **options):
        path = tmp_path / "forged.json"
        path.write_text(json.dumps(document | {"sha256": base.digest(document["content"])}))
        verdict = verify.replay(path, timeout=20, **options)
        assert repr(verdict) and json.dumps(verdict.to_json())
        return verdict

    return run


def test_every_kind_is_forged():
    for module in walk_packages(verify.__path__, "verify."):
        if ".proof" in module.name:
            import_module(module.name)
    assert FALSE_CLAIMS.keys() == base._KINDS.keys()


@pytest.mark.parametrize("kind", FALSE_CLAIMS)
def test_no_proof_of_a_false_claim_stands(kind, replayed):
    (falsify, proof_keys), false = FALSE_CLAIMS[kind], honest(kind)
    without_copies(false["content"])
    assert replayed(false).proved
    falsify(false["content"])
    assert replayed(false).refuted
    for seed in range(TRIALS):
        forged = deepcopy(false)
        mutate(
            random.Random(seed),
            forged["content"],
            lambda path: not path.isdisjoint(proof_keys.split()) and path.isdisjoint(MODEL_KEYS),
        )
        assert not replayed(forged).proved, seed


@pytest.mark.parametrize("kind", FALSE_CLAIMS)
def test_no_edit_crashes_a_replay(kind, replayed):
    for seed in range(TRIALS):
        edited = honest(kind)
        without_copies(edited["content"])
        mutate(random.Random(seed), edited["content"], lambda path: True)
        replayed(edited)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("forged_equivalence", "'5.0x0' is not a number"), ("forged_rule", "not one for 1 input")],
)
def test_the_known_forgeries_fall(cli, name, cause):
    run = cli("replay", FAULTS / f"{name}.json")
    assert run.status == 1 and cause in run.out


@pytest.mark.parametrize(
    ("kind", "change", "cause"),
    [
        ("belief.inconsistent", setting("core", to=[0, -1]), ">= 0"),
        ("belief.inconsistent", setting("core", to=[False, True]), "got `bool`"),
        ("belief.answers", setting("answers", 0, "comparisons", 0, "cores", to=[[0, -2]]), ">= 0"),
        ("belief.answers", setting("answers", to=[]), "no query"),
        ("extraction.audit", setting("bits", to=10**12), "precision"),
        ("extraction.audit", setting("claims", to=[]), "claims"),
        ("extraction.disagreement", setting("output", to=-1), ">= 0"),
        ("equivalence.certificate", setting("definitions", to=lambda pairs: pairs + pairs), "twice"),
        ("equivalence.certificate", setting("obligations", to=[]), "no obligation"),
        ("property.certificate", setting("cases", 0, "box", 0, to=["1", "0"]), "is empty"),
        ("property.witness", setting("violation", 0, "scores", to=[[0, "1"], [0, "1"]]), "twice"),
        ("query.certificate", setting("question", "box", to=[]), "not one for 2 inputs"),
        ("soundness.rows", setting("rows", to=[["0", "1"]]), "not inputs"),
    ],
)
def test_a_part_of_the_wrong_shape_is_named(replayed, kind, change, cause):
    document = honest(kind)
    without_copies(document["content"])
    change(document["content"])
    verdict = replayed(document)
    assert verdict.refuted and cause in verdict.reason


def test_an_index_given_twice_bounds_nothing(replayed):
    """x - x <= 0 always holds. Taken term by term, it would say that x <= 0."""
    query = (
        "(declare-const X_0 Real) (declare-const Y_0 Real) (assert (and (>= X_0 0) (<= X_0 0) (>= Y_0 1)))"
    )
    document = json.loads(verify.check(FAULTS / "identity.json", query).evidence().file_text())
    [upper] = [
        node for node in document["content"]["question"]["violation"] if node.get("inputs") == [[0, "1"]]
    ]
    upper["inputs"] = [[0, "1"], [0, "-1"]]
    assert replayed(document).refuted


def test_invented_premises_are_called_so_and_tie_to_no_network(replayed):
    document = honest("soundness.counterexample")
    document["content"].update(classifier="cautious", splits=[None])
    document["content"]["premises"][1]["floor"][0] = "100"
    assert replayed(document).reason.startswith("the file's premises don't follow")
    assert replayed(document, model=document["content"]["network"]).refuted


@pytest.mark.parametrize(
    "text",
    [
        "",
        "5.0x0",
        "x0 x1",
        "(x0)",
        "(+ x0)",
        "(+ x0 true)",
        "(relu x0",
        "x0)",
        "(<= x0 x1)",
        "|x0|",
        "1",
        "x0;",
    ],
)
def test_only_one_well_sorted_term_is_a_number(text):
    with pytest.raises(Rejected):
        parse_term(text, Sort.REAL)


def test_a_term_is_printed_anew():
    assert parse_term("( +\x1cx0\n(relu  1.5))", Sort.REAL) == ("(+ x0 (relu 1.5))", {"x0"})
