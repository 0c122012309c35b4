"""Listing and counting minimal sufficient (in)activators."""

import math
from itertools import islice, product

import numpy as np
import pytest

import verify
from support import DATA
from support.extraction import minimal_by_enumeration, minimal_states, small_network
from verify import Layer, Network
from verify.extraction import counting


def neuron(weights, bias, tau=0.3):
    return verify.extract(Network((Layer.of([weights], [bias], "sigmoid"),)), tau=tau)


def test_examples_4_and_5_of_the_paper():
    result = verify.extract(DATA / "soundness" / "two_paper_neurons.json", tau=0.3)
    assert list(result.minimal_sets("h1_1")) == [{"x0": True, "x1": True}]
    assert list(result.minimal_sets("h1_0", active=False)) == [{"x0": True, "x1": False, "x2": True}]
    assert {"(h1_1|x0,x1)", "(!h1_0|x0,!x1,x2)"} < set(result.to_json()["conditionals"])


@pytest.mark.parametrize("seed", range(12))
def test_a_wide_neuron_has_the_sets_that_enumeration_finds(seed):
    rng = np.random.default_rng(seed)
    weights = rng.normal(0, 4, 10).round(seed % 3)  # coarse weights tie, and some are zero
    bias, active = rng.normal(0, 3) - weights.sum() / 2, bool(seed % 2)
    result, expected = neuron(weights, bias, 0.1), minimal_by_enumeration(weights, bias, 0.1, active)
    found = list(result.minimal_sets("y0", active=active))
    assert {frozenset((int(name[1:]), state) for name, state in each.items()) for each in found} == set(
        expected
    )
    assert list(map(len, found)) == list(map(len, expected))
    assert result.count_minimal_sets("y0", active=active) == (len(expected), len(expected))


@pytest.mark.parametrize("seed", range(25))
def test_every_kind_of_neuron_has_the_sets_of_the_definition(seed):
    network = small_network(seed, shapes=[(2, 4, 3)])
    result = verify.extract(network, tau=0.2)
    atoms = result.extraction.atoms
    for depth, active in product(range(2), (True, False)):
        for position, name in enumerate(atoms[depth + 1]):
            found = list(result.minimal_sets(name, active=active))
            states = [
                tuple({True: 1, False: -1, None: 0}[each.get(p)] for p in atoms[depth]) for each in found
            ]
            assert sorted(states) == sorted(minimal_states(network, depth, position, active, 0.2))
            assert list(map(len, found)) == sorted(map(len, found))
            assert result.count_minimal_sets(name, active=active) == (len(found), len(found))


def test_sets_are_listed_lazily_and_counted_without_listing():
    result = neuron([10] * 200, -699)  # any 100 of the 200 parents
    assert [len(each) for each in islice(result.minimal_sets("y0"), 5)] == [100] * 5
    assert result.count_minimal_sets("y0") == (math.comb(200, 100),) * 2


@pytest.mark.parametrize("seed", range(6))
def test_halves_and_bounds_agree_with_the_exact_count(seed, monkeypatch):
    weights = np.random.default_rng(seed).normal(0, 4, 14)
    result = neuron(weights, -weights.sum() / 2, 0.1)
    exact = sum(1 for _ in result.minimal_sets("y0"))
    monkeypatch.setattr(counting, "_DISTINCT_SUMS", 128)
    assert result.count_minimal_sets("y0") == (exact, exact)
    monkeypatch.setattr(counting, "_DISTINCT_SUMS", 2)
    monkeypatch.setattr(counting, "_GRID_CELLS", 512)
    low, high = result.count_minimal_sets("y0")
    assert low <= exact <= high
    assert low < high < 10 * exact


def test_a_bound_is_stated_as_one_and_rounded_outwards():
    assert str(counting.Count(1234, 1234)) == "1,234"
    assert str(counting.Count(1299 * 10**12, 1301 * 10**12)) == "between 1.2e+15 and 1.4e+15"


def test_a_softmax_class_with_too_many_sets_gets_bounds(monkeypatch):
    weights = np.random.default_rng(0).normal(0, 6, (3, 7))
    result = verify.extract(Network((Layer.of(weights, -weights.sum(axis=1) / 2),)), tau=0.2, head="softmax")
    monkeypatch.setattr(counting, "_LISTED_SETS", 2)
    for active in (True, False):
        low, high = result.count_minimal_sets("y0", active=active)
        assert low < sum(1 for _ in result.minimal_sets("y0", active=active)) <= high


def test_a_misspelt_neuron_is_an_error():
    with pytest.raises(verify.InputError, match="did you mean 'y0'"):
        neuron([1], 0).minimal_sets("Y0")
