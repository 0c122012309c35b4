"""A bare formula serves wherever a model does."""

import pytest
from hypothesis import given, settings

import verify
from verify import InputError, Layer, Network
from verify.testing import strategies

DIFFERENCE = Network([Layer.of([[-1, 1, 0]], [0], "relu")], input_names=("q", "p", "unused"))


def test_the_commands_take_one(cli, tmp_path):
    described = cli("info", "p & q & ~p", "--json").json
    assert (described["inputs"], described["nodes"], described["symbols"]) == (["p", "q"], 5, "6")
    assert cli("translate", "p^3 -> q", "-o", tmp_path / "net.json").status == 0
    assert cli("equiv", tmp_path / "net.json", "~q -> ~p³").status == 0
    assert cli("check", "p & q", "--rule", "(y <= 0.2 | p <= 0.2)").status == 0
    assert cli("translate", "Δp", "-o", tmp_path / "jump.json").status == 2
    assert "can't read" in cli("info", "net (1).onnx").err


def test_atoms_are_paired_by_name():
    assert verify.equiv("p & (p | q)", "p") and not verify.equiv("p & q", "p & r")
    assert verify.equiv(DIFFERENCE, "p (-) q", box=(0, 1)) and not verify.equiv(
        "q (-) p", DIFFERENCE, box=(0, 1)
    )
    with pytest.raises(InputError, match="unknown input 'a'"):
        verify.equiv(DIFFERENCE, "a (-) b")


@pytest.mark.parametrize("engine", ["normal-form", "z3"])
@settings(max_examples=15, derandomize=True)
@given(
    left=strategies.formulas(jumps=True, max_leaves=4), right=strategies.formulas(jumps=True, max_leaves=4)
)
def test_equivalence_with_jumps_agrees_with_the_prover(engine, left, right):
    left = left.godel_implies(verify.atom("p")) + verify.atom("q").delta()
    for other in (right, verify.expand(left)):
        verdict = verify.equiv(left, other, engine=engine, timeout=30)
        assert bool(verdict) == bool(verify.prove(left.iff(other), timeout=30))
        assert verify.replay(verdict)
