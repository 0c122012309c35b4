"""What users have stored must open in every later release. Add to these files, and never regenerate them."""

import shutil

import pytest

import verify
from support import DATA
from verify.formats.cl import read_base

STORED = DATA / "stored"


@pytest.mark.parametrize("path", sorted(STORED.glob("evidence-*.json")), ids=lambda path: path.stem)
def test_evidence_replays(path):
    assert verify.replay(path)


@pytest.mark.parametrize("name", ["network.fuzzy", "network.term"])
def test_models_keep_their_meaning(name):
    assert verify.equiv(STORED / "network.json", STORED / name)


def test_threshold_premises_keep_their_meaning():
    base = verify.extract(DATA / "soundness" / "ambiguous_input.json", tau=0.3).base
    assert read_base(STORED / "thresholds.cl") == base


def test_a_sweep_resumes(tmp_path):
    shutil.copy(STORED / "results.csv", tmp_path)
    assert verify.sweep("equivalence", tmp_path, shapes="2-2-1", seeds=2).resumed == 2


def test_a_sweep_with_families_and_options_resumes(tmp_path):
    shutil.copy(STORED / "results-families.csv", tmp_path / "results.csv")
    options = {"family": "trained-sigmoid", "options": {"classifier": "cautious"}}
    assert verify.sweep("soundness", tmp_path, shapes="2-2-1", seeds=1, **options).resumed == 1
