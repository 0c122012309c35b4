"""The proofs can fail: each fault planted here is caught, with a counterexample that replays."""

import inspect
import re
import textwrap
from pkgutil import resolve_name
from typing import NamedTuple

import pytest

import verify
from verify.errors import Rejected
from verify.testing import assert_claim, ledger


class Fault(NamedTuple):
    function: str
    right: str
    wrong: str
    claim: str
    options: tuple = ()


FORMULAS = "verify.translations.formulas"
MARGINS = "verify.extraction.margins:layer_margins"
RPL, LPI, Z3 = (("logic", "rpl"),), (("logic", "lpi"),), (("engine", "z3"),)

WITH_A_COUNTEREXAMPLE = {
    "flipped sign": Fault(f"{FORMULAS}:_Writer._relu", "(ONE, -ONE)", "(-ONE, ONE)", "equivalence"),
    "scale too small": Fault(
        f"{FORMULAS}:_product_scales", "signal.gain,", "signal.gain / 64,", "equivalence"
    ),
    "dropped bias": Fault(f"{FORMULAS}:_Writer._summands", "offset > ZERO", "False", "equivalence"),
    "dropped doubling": Fault(
        f"{FORMULAS}:_Writer._doubled", "set_bits(count)", "set_bits(count)[:-1]", "equivalence", RPL
    ),
    "truncated constant": Fault(
        "verify.translations.constants:HalfConstants._dyadic",
        "set_bits(numerator)",
        "set_bits(numerator)[:8]",
        "equivalence",
        LPI,
    ),
    "lost cross term": Fault(
        "verify.translations.signals:Signals.product", "v * right.offset", "ZERO", "polynomial"
    ),
    "lost ReLU": Fault("verify.translations.terms:to_terms", "relu(first)", "first", "polynomial"),
    "τ for 1 − τ": Fault(MARGINS, "abs(weights) * (1 - tau)", "abs(weights) * tau", "proposition-2"),
    "parents taken as crisp": Fault(
        MARGINS, "abs(weights) * (1 - tau)", "abs(weights)", "soundness-cautious"
    ),
    "inverted odds": Fault(MARGINS, "(1 - tau) / tau", "tau / (1 - tau)", "proposition-2"),
    "flipped literal": Fault(MARGINS, "Margins(-helpful", "Margins(helpful", "soundness-cautious"),
    "dropped conditional": Fault(
        "verify.extraction.sufficient:Neuron.conditionals", "in pairs", "in pairs[:1]", "proposition-3"
    ),
    "overlapping premises": Fault(MARGINS, "gains, lowest", "gains, highest", "consistency"),
}

# A faulty encoder offers a witness that the plain evaluators refuse, or proves what is false.
IN_AN_ENCODER = {
    "ReLU on the wrong side": (
        Fault("verify.encoders.networks:_neuron", "(ite (<=", "(ite (>=", "equivalence", Z3),
        "don't differ",
    ),
    "lost scale": (
        Fault(
            "verify.encoders.formulas:encode_scores",
            "body)], each.scale.low)",
            "body)], 0)",
            "equivalence",
            Z3,
        ),
        "don't differ",
    ),
    "neuron taken for dead": (
        Fault(
            "verify.encoders.normal_form.units:NormalForm.relu", "if high <= ZERO", "if low <= ZERO", "needle"
        ),
        "needle is proved",
    ),
}


@pytest.fixture
def plant(monkeypatch, tmp_path):
    """Recompiles a function with a piece of its source replaced. The verdicts stay out of the table."""

    def run(fault):
        target = resolve_name(fault.function)
        function = inspect.unwrap(getattr(target, "fget", target))
        source = textwrap.dedent(inspect.getsource(function))
        assert source.count(fault.right) == 1, "the source has changed: plant this fault anew"
        module = compile(source.replace(fault.right, fault.wrong), "planted", "exec")
        (code,) = (
            each for each in module.co_consts if inspect.iscode(each) and each.co_name == function.__name__
        )
        monkeypatch.setattr(function, "__code__", code)
        token = ledger.running.set(ledger.RunningTest([], folder=tmp_path))
        try:
            with pytest.raises((AssertionError, Rejected)) as caught:
                assert_claim(fault.claim, "2-2-1,2-3-2", timeout=20, **dict(fault.options))
        finally:
            ledger.running.reset(token)
            monkeypatch.undo()
        return caught.value

    return run


@pytest.mark.parametrize("name", WITH_A_COUNTEREXAMPLE)
def test_a_fault_gives_a_counterexample_that_replays(plant, name):
    saved = re.search(r"saved: +(.+)", message := str(plant(WITH_A_COUNTEREXAMPLE[name])))
    assert saved, message
    assert verify.replay(saved[1]).proved


@pytest.mark.parametrize("name", IN_AN_ENCODER)
def test_a_fault_in_an_encoder_fails_the_proofs(plant, name):
    fault, symptom = IN_AN_ENCODER[name]
    assert symptom in str(plant(fault))
