"""Counterfactuals and radii, against enumeration on typed domains and plain Z3 on real ones."""

import csv
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import verify
from support import EXPORTS
from support.bounds import KINKED, SMOOTH, random_network
from support.domains import every_input, network_on, random_domain
from verify.checks.properties.search.reachability import check_cases
from verify.domains.domain import MISSING
from verify.domains.rows import Rows
from verify.errors import Rejected
from verify.exact import Rational
from verify.networks.condition import Case
from verify.networks.evaluate import float_scores
from verify.networks.network import Layer, Network
from verify.networks.operators import Head

IRIS = EXPORTS / "iris_keras_relu_softmax_4-8-6-3.onnx"


def classifier(seed):
    """A network whose classes divide a small domain, with every input's row, encoding and class."""
    rng = np.random.default_rng(seed)
    domain = random_domain(rng)
    *hidden, last = network_on(rng, domain, KINKED + SMOOTH[:1], outputs=3 if seed % 3 else 1).layers
    rows, inputs = every_input(domain)
    centre = float_scores(Network((*hidden, last)), inputs).mean(axis=0) + 0.01
    layers = *hidden, last.but(bias=last.bias - [Rational(each) for each in centre])
    network = Network(layers, Head.SOFTMAX if seed % 3 else Head.SIGMOID, input_names=domain.names)
    scores = float_scores(network, inputs)
    fixed = [each.name for each in domain.features if rng.random() < 0.25]
    return network, domain, fixed, rows, inputs, scores.argmax(axis=1) if seed % 3 else scores[:, 0] > 0


def changes(domain, fixed, row, other):
    """Each changed feature's cost, and whether it is a number's move; None if a fixed one changes."""
    changed = [(each, old, new) for each, old, new in zip(domain.features, row, other) if old != new]
    if any(each.name in fixed for each, _, _ in changed):
        return None
    return [
        (1, False)
        if each.categories or MISSING in (old, new)
        else (Fraction(abs(new - old), int(each.range.width)), True)
        for each, old, new in changed
    ]


def test_counterfactuals_agree_with_enumeration():
    statuses = set()
    for seed in range(60):
        network, domain, fixed, rows, inputs, classes = classifier(seed)
        row = seed * 7 % len(rows)
        others = (
            changes(domain, fixed, rows[row], rows[each]) for each in np.flatnonzero(classes != classes[row])
        )
        least = min((sum(cost for cost, _ in each) for each in others if each is not None), default=None)
        verdict = verify.counterfactual(
            network, Rows(inputs), row=row, fixed=fixed, domain=domain, timeout=30
        )
        assert bool(verdict) == (least is not None) and verify.replay(verdict).proved, seed
        if verdict.proved:
            assert verdict.bound <= least <= verdict.distance <= verdict.bound * 100 / 99, seed
            found = rows.index(tuple(verdict.input))
            assert classes[found] != classes[row]
            assert sum(cost for cost, _ in changes(domain, fixed, rows[row], rows[found])) == verdict.distance
        statuses.add(verdict.status)
    assert statuses == {"proved", "refuted"}


def test_radii_agree_with_enumeration():
    seen = set()
    for seed in range(25):
        network, domain, fixed, rows, inputs, classes = classifier(seed)
        asked = range(0, len(rows), 1 + len(rows) // 12)
        given = {
            "network": network,
            "rows": Rows(inputs[asked]),
            "fixed": fixed,
            "domain": domain,
            "timeout": 30,
        }
        at_third, largest = verify.robust(radius="1/3", **given), verify.robust(**given)
        for row, answer, found in zip(asked, at_third.answers, largest.answers, strict=True):
            others = (
                changes(domain, fixed, rows[row], rows[each])
                for each in np.flatnonzero(classes != classes[row])
            )
            reach = [max(each)[0] for each in others if each and all(is_move for _, is_move in each)]
            assert answer.verdict == ("refuted" if reach and min(reach) <= Fraction(1, 3) else "proved"), seed
            assert 0.99 * min(reach) <= found.radius < min(reach) if reach else found.radius == 1, seed
            seen.add(answer.verdict)
        assert largest.proved and verify.replay(at_third).proved and verify.replay(largest).proved
    assert seen == {"proved", "refuted"}


@pytest.mark.parametrize("seed", range(4))
def test_on_real_domains_plain_z3_confirms_both_ends(seed):
    network = Network(random_network(np.random.default_rng(seed), (3, 4, 3), KINKED).layers, Head.SOFTMAX)
    rows = [[0.25, -0.5, 1]]
    nearest = verify.counterfactual(network, rows, row=0, box=(-3, 3), timeout=30)
    problem = nearest.problem
    assert check_cases(problem.measuring, [problem.within(nearest.bound)], engine="z3").proved
    if nearest.proved:
        assert check_cases(problem.measuring, [problem.within(nearest.bound * 100 / 99)], engine="z3").refuted
        radius = verify.robust(network, rows, box=(-3, 3), timeout=30)
        problem, found = radius.problem, radius.answers[0].radius
        leaving = problem.leaving(problem.classes_at(problem.rows.exact(0)))
        for reach, status in ((found, "proved"), (found * 102 / 100, "refuted")):
            assert (
                check_cases(network, [Case(problem.around(0, reach), leaving)], engine="z3").status == status
            )


def test_a_certificate_proves_no_more_than_is_true():
    rows = EXPORTS / "iris.csv"
    nearest = verify.counterfactual(IRIS, rows, row=0, data=rows, to="y0").evidence()
    radii = verify.robust(IRIS, [[0.2, 0.6, 0.1, 0.05]], box=(0, 1)).evidence()
    wider = [radii.radii[0] * 11 / 10]
    forged = [
        replace(nearest, bound=nearest.bound * 11 / 10),
        replace(nearest, found=nearest.problem.point),
        replace(radii, radii=wider),
        replace(radii, radii=wider, forests=[radii.forests[0]._replace(radii=wider)]),
        replace(radii, witnesses=[radii.problem.rows.exact(0)]),
    ]
    for evidence in forged:
        with pytest.raises(Rejected):
            evidence.check()


def test_the_commands_write_their_files_and_need_a_domain(cli, tmp_path):
    rows, out, plot = EXPORTS / "iris.csv", tmp_path / "radii.csv", tmp_path / "radii.png"
    assert cli("robust", IRIS, rows).status == cli("counterfactual", IRIS, rows, "--row", 0).status == 2
    run = cli(
        "robust", IRIS, rows, "--box", "0.01:1", "--radius", "0.05", "-o", out, "--plot", plot, "--json"
    )
    verdicts = [line["verdict"] for line in csv.DictReader(out.read_text().splitlines())]
    assert verdicts == [each["verdict"] for each in run.json["answers"]] and plot.stat().st_size
    assert (run.status, set(verdicts)) == (1, {"proved", "refuted", "outside"})
    assert (
        "petal width"
        in cli("counterfactual", IRIS, rows, "--row", 0, "--data", rows, "--fixed", "petal widht").err
    )


@pytest.mark.filterwarnings("error")
def test_where_leaves_a_change_a_share_of_the_whole_range(tmp_path):
    network = Network((Layer.of([[1, 0]], [Fraction(-56, 100)]),), Head.SIGMOID, input_names=("a", "b"))
    asked = {"rows": [[0.5, 0.5]], "box": (0, 1), "where": "0.3 <= a <= 0.7"}
    assert verify.robust(network, radius=0.1, **asked).refuted
    radii, nearest = verify.robust(network, **asked), verify.counterfactual(network, row=0, **asked)
    assert 0.059 < radii.answers[0].radius <= Fraction(6, 100)
    assert 0.059 < nearest.bound <= Fraction(6, 100) < nearest.distance < 0.061
    for verdict in (radii, nearest):
        verdict.evidence().check()
        verdict.save(tmp_path / "proof.json")
        assert "a: 1" in str(replayed := verify.replay(tmp_path / "proof.json"))
        assert replayed.proved
