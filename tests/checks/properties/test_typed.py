"""Rules on typed domains, against the enumeration of every input."""

from dataclasses import replace

import numpy as np
import pytest

import verify
from support import DATA
from support.bounds import KINKED, SMOOTH
from support.domains import every_input, network_on, random_domain, random_premise
from verify.checks.properties.problem.statements import Rule
from verify.checks.properties.proof.kinds import Kinds
from verify.domains.domain import Domain, Feature
from verify.errors import Rejected
from verify.exact import Interval, Rational
from verify.networks.evaluate import float_scores
from verify.networks.network import Layer, Network


def instance(seed, kinds=KINKED, whole=False):
    """A rule just true or just false, or with `whole` weights true with equality, and its true verdict."""
    rng = np.random.default_rng(seed)
    domain = random_domain(rng)
    network, (premise, meets) = network_on(rng, domain, kinds, whole=whole), random_premise(rng, domain)
    rows, inputs = every_input(domain)
    scores = float_scores(network, inputs)[:, 0][[meets(row) for row in rows]]
    bound = scores.min(initial=99) + (rng.choice([0, 0.5]) if whole else rng.choice([-1e-3, 1e-3]))
    rule = f"(y0 >= {float(bound):.6f} | {premise})"
    return network, domain, rule, bool((scores >= round(bound, 6)).all()), len(scores), meets


@pytest.mark.parametrize(
    ("engine", "kinds", "whole", "count"),
    [
        ("auto", KINKED, False, 150),
        ("auto", KINKED[:1], True, 60),
        ("auto", SMOOTH, False, 40),
        ("z3", KINKED, False, 25),
    ],
)
def test_verdicts_agree_with_enumeration(engine, kinds, whole, count):
    verdicts = set()
    for seed in range(count):
        network, domain, rule, holds, covered, meets = instance(seed, kinds, whole)
        verdict = verify.check(
            network, rule=rule, domain=domain, engine=engine, timeout=2 if engine == "z3" else 30
        )
        if verdict.unknown and engine == "z3":
            continue
        assert (bool(verdict), bool(verdict.vacuous)) == (holds, not covered), (seed, rule)
        assert verify.replay(verdict).proved, seed
        if verdict.refuted:
            row = tuple(domain.show(verdict.counterexample.point))
            assert row in every_input(domain)[0] and meets(row)
        verdicts.add(holds)
    assert verdicts == {True, False}


def test_a_certificate_proves_no_stronger_rule():
    rejected = 0
    for seed in range(60):
        network, domain, rule, holds, covered, _ = instance(seed)
        if holds and covered:
            certificate = verify.check(network, rule=rule, domain=domain).evidence()
            stronger = Rule([network], domain, rule.replace(" |", " + 0.002 |", 1))
            with pytest.raises(Rejected):
                replace(certificate, statement=stronger).check()
            rejected += 1
    assert rejected > 10


def test_a_planted_error_in_the_kinds_is_caught(monkeypatch):
    tighten = Kinds.tighten

    def losing_a_category(self, low, high):
        high[:, self.groups[0].columns[0]] = 0
        tighten(self, low, high)

    monkeypatch.setattr(Kinds, "tighten", losing_a_category)
    monkeypatch.setattr("verify.checks.properties.search.attack.Attack._consider", lambda *_: None)
    cases = map(instance, range(40))
    assert any(
        verify.check(net, rule=rule, domain=box, timeout=5).proved and not holds
        for net, box, rule, holds, *_ in cases
    )


STATUS = Domain(
    [
        Feature("age", Interval(Rational(17), Rational(90)), True),
        Feature("marital status", categories=("single", "a, b", "wed")),
    ],
    ["age", "marital status=single", "marital status=a, b", "marital status=wed"],
)
COUNT = Network((Layer.of([[0, 1, 1, 1]]),), input_names=STATUS.names)


def test_nobody_is_married_and_single_at_once():
    verdict = verify.check(
        COUNT, rule='(y0 = 1 | marital status in {single, "a, b"}; age < 30)', domain=STATUS
    )
    assert verdict.proved and "domain: age in 17..90; marital status in {single, a, b, wed}" in str(verdict)
    refuted = verify.check(
        COUNT, rule="(age > 17 | marital status != single)", where='marital status != "a, b"', domain=STATUS
    )
    assert refuted.to_json()["counterexample"]["input"] == ["17", "wed"]
    assert verify.check(COUNT, rule="(y0 > 5 | 20 < age < 21)", domain=STATUS).vacuous


@pytest.mark.parametrize(
    ("premise", "fault"),
    [
        ("marital status = singel", "did you mean 'single'"),
        ("marital statis = single", "marital status"),
        ("marital status <= 1", "is a category"),
        ("age = missing", "never missing"),
    ],
)
def test_a_misspelt_condition_is_refused(premise, fault):
    with pytest.raises(verify.InputError, match=fault):
        verify.check(COUNT, rule=f"(y0 = 1 | {premise})", domain=STATUS)


def test_many_rules_are_answered_and_certified_together(cli, tmp_path):
    (tmp_path / "net.json").write_text('{"layers": [{"weights": [[1, 2]]}], "inputs": ["n", "m"]}')
    (tmp_path / "rows.csv").write_text("n,m\n0,0\n3,1\n1,4\n")
    true = "# all true\n(y0 <= 5 | m <= 1)\n\n(y0 >= 2 | m > 0)\n"
    (tmp_path / "true.txt").write_text(true)
    (tmp_path / "some.txt").write_text(f"{true}(y0 <= 8 | Top)\n(y0 <= 10 | Top)")
    given = "check", tmp_path / "net.json", "--data", tmp_path / "rows.csv", "--json", "--rules"
    run = cli(*given, tmp_path / "some.txt")
    found = [(each["verdict"], each["covered"], each["broken"]) for each in run.json["answers"]]
    assert (run.status, found) == (
        1,
        [("proved", 2, 0), ("proved", 2, 0), ("refuted", 3, 1), ("refuted", 3, 0)],
    )
    assert run.json["answers"][2]["counterexample"]["input"] == ["1", "4"]
    assert cli(*given, tmp_path / "true.txt", "--save", tmp_path / "proof.json").status == 0
    assert cli("replay", tmp_path / "proof.json", "--model", tmp_path / "net.json").status == 0
    (tmp_path / "bad.txt").write_text(f"{true}(y0 <= 8 | mm <= 1)")
    assert "bad.txt: line 5" in cli(*given, tmp_path / "bad.txt").err


@pytest.mark.parametrize("engine", ["auto", "z3"])
@pytest.mark.parametrize(
    ("model", "query", "status"),
    [("tent", "whole", "proved"), ("sum", "diamond_inside", "refuted"), ("sum", "diamond_outside", "proved")],
)
def test_queries_with_whole_or_indirectly_bounded_inputs(model, query, status, engine):
    verdict = verify.check(
        DATA / "reports" / f"{model}.json", DATA / "reports" / f"{query}.vnnlib", engine=engine
    )
    assert verdict.status == status and verify.replay(verdict).proved
    assert verdict.proved or sum(verdict.counterexample.point) == 1
