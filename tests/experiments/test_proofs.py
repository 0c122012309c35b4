"""Every claim of the product, on seeded random networks. The closing table of a run counts these."""

from dataclasses import replace

import pytest

from verify.experiments.catalogue import CLAIMS
from verify.experiments.families import on_grid
from verify.testing import assert_claim, relu_network

LOGICS = CLAIMS["equivalence"].options["logic"]
TINY = "1-2-1,2-2-1"
RELU = "2-3-1,4-8-2,6-10-8-3"
SIGMOID = "2-3-1,4-5-2,4-5-4-2"
WIDE = "16-64-48-4"


def coarse_network(shape, seed):
    """Plain Z3 needs minutes for the 30 doublings that a float32 weight costs in RPL."""
    network = relu_network(shape, seed)
    return replace(network, layers=tuple(on_grid(layer, 4) for layer in network.layers))


@pytest.mark.parametrize("logic", LOGICS)
class TestTranslations:
    @pytest.mark.parametrize(("shapes", "count"), [(RELU, 20), (WIDE, 1)])
    def test_they_are_equivalent(self, logic, shapes, count):
        assert_claim("equivalence", shapes, count, logic=logic)

    def test_they_come_back(self, logic):
        assert_claim("round-trip", RELU, 6, logic=logic)

    @pytest.mark.parametrize("name", ["equivalence", "round-trip"])
    def test_plain_z3_agrees(self, logic, name):
        assert_claim(replace(CLAIMS[name], family=coarse_network), TINY, 5, logic=logic, engine="z3")


@pytest.mark.parametrize(("engine", "shapes"), [("normal-form", RELU), ("z3", TINY)])
def test_a_needle_is_found(engine, shapes):
    assert_claim("needle", shapes, 3, engine=engine)


@pytest.mark.parametrize("logic", CLAIMS["polynomial"].options["logic"])
def test_polynomials_are_translated_both_ways(logic):
    assert_claim("polynomial", "2-2-1,3-4-2", 10, logic=logic)


@pytest.mark.parametrize(("engine", "shapes"), [("normal-form", RELU), ("z3", "2-3-1,3-4-2")])
def test_rearranged_networks_are_equivalent(engine, shapes):
    assert_claim("rearrangement", shapes, 10, engine=engine)


@pytest.mark.parametrize("engine", CLAIMS["validity"].options["engine"])
def test_an_axiom_holds_of_translated_networks(engine):
    assert_claim("validity", TINY, 5, engine=engine)


@pytest.mark.parametrize("tau", ["0.1", "0.3"])
@pytest.mark.parametrize(
    ("engine", "shapes", "count"), [("sat", SIGMOID, 25), ("sat", WIDE, 1), ("z3", SIGMOID, 5)]
)
def test_extracted_bases_are_consistent(tau, engine, shapes, count):
    assert_claim("consistency", shapes, count, tau=tau, engine=engine)


@pytest.mark.parametrize("system", CLAIMS["inference"].options["system"])
def test_each_system_infers_the_base_itself(system):
    assert_claim("inference", "2-3-1,3-3-2", 5, system=system)


@pytest.mark.parametrize("name", [name for name in CLAIMS if name.startswith(("proposition", "lemma"))])
def test_the_papers_propositions_hold(name):
    assert_claim(name, SIGMOID, 8)


@pytest.mark.parametrize("tau", ["0.1", "0.3"])
class TestSoundness:
    def test_the_cautious_classifier_is_sound(self, tau):
        assert_claim("soundness-cautious", SIGMOID, 10, tau=tau)

    def test_system_z_is_sound_with_one_hidden_layer_and_no_ambiguous_input(self, tau):
        assert_claim("soundness-unambiguous", "2-3-1,4-5-2", 10, tau=tau)

    def test_system_z_is_misled_by_case_splits(self, tau):
        assert_claim("soundness-case-split", SIGMOID, 4, tau=tau)

    def test_system_z_is_decided_on_other_networks(self, tau):
        assert_claim("soundness", "2-3-1,3-4-2,3-3-3-2", 5, tau=tau)


@pytest.mark.parametrize(("engine", "shapes"), [("auto", RELU), ("z3", "2-3-2,3-5-2")])
def test_robustness_is_decided(engine, shapes):
    assert_claim("robustness", shapes, 10, engine=engine)


def test_simplified_formulas_stay_close():
    assert_claim("simplification", "2-3-1,3-6-2", 3)


def test_explanations_guarantee_the_class():
    assert_claim("explanation", "3-4-2,4-8-3", 5)


@pytest.mark.parametrize(
    "claim", ["monotonicity", "independence", "range", "effect", "counterfactual", "radius", "rules"]
)
def test_questions_about_a_model_are_decided(claim):
    assert_claim(claim, "3-4-2", 1 if claim == "rules" else 3)
