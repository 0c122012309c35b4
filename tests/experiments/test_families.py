"""Random networks state their ranges, and no translator can narrow them."""

from dataclasses import replace

import pytest
from hypothesis import given, settings

import verify
from verify import Status, Verdict
from verify.exact import Box
from verify.experiments.families import with_needle
from verify.experiments.shrink import shrink
from verify.testing import (
    assert_translator,
    case_split_network,
    ledger,
    rearranged,
    relu_network,
    sigmoid_network,
    strategies,
)

UNEVEN = Box.from_json([["0", "1"], ["2", "3"], ["-5", "4"]])


@pytest.mark.parametrize("family", [relu_network, sigmoid_network, case_split_network])
def test_a_family_states_its_ranges(family):
    assert family("3-4-2", 0).ranges == Box.unit(3)


@given(strategies.networks())
@settings(max_examples=5)
def test_the_strategy_states_its_ranges(network):
    assert network.ranges == Box.unit(network.shape[0])


def test_variants_keep_the_ranges():
    network = replace(relu_network("3-4-2", 0), ranges=UNEVEN)
    assert rearranged(network, 0).ranges == with_needle(network, UNEVEN[0]).ranges == UNEVEN


def test_shrinking_keeps_each_inputs_own_range():
    def fails_while_the_second_input_is_there(network):
        return Verdict(Status.REFUTED if UNEVEN[1] in network.ranges else Status.PROVED, "made up")

    network = replace(relu_network("3-4-2", 0), ranges=UNEVEN)
    small, _ = shrink(network, Verdict(Status.REFUTED, "made up"), fails_while_the_second_input_is_there)
    assert (small.shape, small.ranges) == ((1, 1, 1), Box([UNEVEN[1]]))


@pytest.fixture
def check_translator(tmp_path):
    """Keeps the verdicts out of the closing table."""

    def run(translator, **options):
        token = ledger.running.set(ledger.RunningTest([], folder=tmp_path))
        try:
            assert_translator(translator, "2-3-1", 3, **options)
        finally:
            ledger.running.reset(token)

    return run


@pytest.mark.parametrize("to", ["formula", "term", "network"])
@pytest.mark.parametrize(("narrow", "box"), [((0, 0), None), ((0, 1), (-4, 4))])
def test_a_translator_cannot_narrow_the_box(check_translator, to, narrow, box):
    def narrowing(network):
        return verify.translate(verify.translate(network, box=narrow, to="term").model, to=to).model

    with pytest.raises(AssertionError, match="narrowing"):
        check_translator(narrowing, box=box)


def test_a_translator_is_told_the_box(check_translator):
    check_translator(lambda network: verify.translate(network).model, box=(-4, 4))
