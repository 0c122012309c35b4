"""The sound bases, other systems of inference, and the user's own beliefs."""

import json
from dataclasses import replace

import pytest

import verify
from support import DATA, EXPORTS
from support.differential import kinds as differential
from support.soundness import planted
from verify.checks.soundness.problem.claim import Classifier
from verify.checks.soundness.proof.steps import NoGap
from verify.extraction.margins import Margins
from verify.formats.cl import parse_bases, read_base

MISLEADING, SOUND = (DATA / "soundness" / f"{name}.json" for name in ("ambiguous_input", "cases_but_sound"))
IRIS = EXPORTS / "iris_torch_sigmoid_4-4-3_dynamo.onnx"


def beliefs(atoms, conditionals):
    return parse_bases(f"signature\n{atoms}\nconditionals\nmore{{{conditionals}}}")[0]


def test_the_sound_bases_are_true_of_every_input():
    assert sum(map(differential.true_conditionals, range(24))) > 50


def test_a_necessary_condition_that_asks_too_much_is_caught(monkeypatch):
    premises = Margins.premises

    def stricter(margins, parents):
        is_necessary = parents[0][1].args
        return premises(replace(margins, floor=margins.floor - 3) if is_necessary else margins, parents)

    monkeypatch.setattr(Margins, "premises", stricter)
    with pytest.raises(AssertionError):
        list(map(differential.true_conditionals, range(24)))


def test_inference_from_the_sound_bases_is_the_cautious_classifier():
    assert {differential.cautious_by_inference(seed).vacuous for seed in range(20)} == {True, False}


def test_other_systems_and_beliefs_agree_with_every_world():
    verdicts = list(map(differential.other_classifiers, range(30)))
    kinds = {"certificate", "counterexample", "patterns", "inference"}
    assert {each.evidence().kind.removeprefix("soundness.") for each in verdicts} == kinds


def test_necessary_conditions_reason_backwards():
    question = "(!x0_active|y0_inactive)"
    assert verify.query(MISLEADING, question, tau=0.3, kind="necessary")
    assert not verify.query(MISLEADING, question, tau=0.3, kind="three-valued")


@pytest.mark.parametrize("kind", ["three-valued", "necessary"])
def test_a_sound_base_is_written_and_read_back(cli, tmp_path, kind):
    path = tmp_path / "base.cl"
    run = cli("extract", MISLEADING, "--tau", "0.3", "--kind", kind, "-o", path, "--json")
    assert run.json["kind"] == kind and run.json["atoms"]["y0_active"] == "y0 active"
    assert verify.query(path, "(y0_active|x0_inactive)") and not verify.query(path, "(y0_active|Top)")
    wide = verify.extract(
        EXPORTS / "digits_torch_sigmoid_l1_64-32-16-10_dynamo.onnx", path, tau=0.3, kind=kind
    )
    assert read_base(path) == wide.base


def test_a_refutation_points_to_the_sound_base(cli, tmp_path):
    rows = tmp_path / "rows.csv"
    rows.write_text("x0\n0\n0.5\n0.6\n1\n7\n")
    for option in ("--rows", "--names"):
        run = cli("soundness", MISLEADING, "--tau", "0.3", option, rows)
        assert "--kind three-valued" in run.out and "4 of 5 rows on the paper's base, and 2 on" in run.out
    found = verify.soundness(MISLEADING, tau=0.3, rows=rows).to_json()
    assert found["decided_rows"] == {"sufficient": 4, "three-valued": 2}
    run = cli("soundness", MISLEADING, "--tau", "0.3", "--kind", "three-valued")
    assert run.status == 0 and "System Z on the three-valued base" in run.out and "not vacuous" in run.out


def test_a_belief_can_spoil_a_sound_base():
    wish = beliefs("y0_inactive, x0_active", "(y0_inactive|x0_active)")
    verdict = verify.soundness(MISLEADING, tau=0.3, kind="three-valued", beliefs=wish)
    assert verdict.refuted and "it infers (y0_inactive|x0_active)" in repr(verdict)
    assert verify.replay(verdict, model=MISLEADING).stated["beliefs"] == ["(y0_inactive|x0_active)"]
    assert verify.soundness(MISLEADING, tau=0.3, beliefs=beliefs("y0, x0", "(y0|x0)")).refuted


def test_system_p_decides_less_than_system_z():
    assert verify.soundness(IRIS, tau=0.2, system="w").refuted
    verdict = verify.soundness(IRIS, tau=0.2, system="p")
    assert verdict.proved and verify.replay(verdict)


def test_many_inputs_are_refuted_or_unknown_but_never_guessed():
    wine = EXPORTS / "wine_torch_sigmoid_l1_13-8-3_legacy.onnx"
    by_entailment = verify.soundness(wine, tau=0.1, system="p")
    assert by_entailment.proved and by_entailment.vacuous is verify.replay(by_entailment).vacuous is None
    assert "too many patterns" in verify.soundness(wine, tau=0.1, beliefs=beliefs("x0", "(x0|x0)")).reason
    assert verify.soundness(wine, tau=0.1, beliefs=beliefs("y0, x0", "(y0|x0)")).refuted
    hidden = planted(verify.load(MISLEADING), "12-4-2", seed=1)
    assert verify.soundness(hidden, tau=0.3, beliefs=beliefs("x0", "(x0|x0)")).refuted


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"beliefs": beliefs("yO, x0", "(yO|x0)")}, "yO"),
        ({"beliefs": beliefs("h1_0, x0", "(!h1_0|x0)")}, "inconsistent"),
        ({"beliefs": beliefs("y0", "(y0|Top)"), "tau": 0}, "larger"),
        ({"beliefs": beliefs("y0", "(y0|Top)"), "classifier": "cautious"}, "takes no --beliefs"),
        ({"system": "w", "classifier": "cautious"}, "give one"),
        ({"system": "cautious"}, "system"),
        ({"kind": "forward"}, "kind of base"),
    ],
)
def test_bad_options(options, cause):
    with pytest.raises(verify.InputError, match=cause):
        verify.soundness(MISLEADING, **{"tau": 0.3} | options)


def test_evidence_for_one_classifier_is_none_for_another():
    wish = beliefs("y0", "(y0|Top)")
    proof = verify.soundness(SOUND, tau=0.3).evidence()
    assert verify.replay(replace(proof, claim=replace(proof.claim, beliefs=wish))).refuted
    witness = verify.soundness(IRIS, tau=0.2).counterexample
    for change in ({"classifier": "p"}, {"base_kind": "three-valued"}):
        content = json.loads(json.dumps(witness.to_json())) | change
        assert verify.replay(witness.from_json(content)).refuted
    listed = verify.soundness(SOUND, tau=0.3, beliefs=wish).evidence()
    assert verify.replay(listed)
    for change in (
        {"proofs": listed.proofs[1:]},
        {"proofs": [[NoGap()]] * len(listed.proofs)},
        {"claim": replace(listed.claim, classifier=Classifier.W)},
        {"claim": replace(listed.claim, beliefs=None)},
        {"answers": replace(listed.answers, answers=listed.answers.answers[:-1])},
    ):
        assert verify.replay(replace(listed, **change)).refuted
