"""Monotonicity, independence and bounds, against enumeration and plain Z3."""

import json
import math
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import verify
from support.bounds import KINKED, SMOOTH, random_box, random_network, samples
from support.domains import every_input, network_on, random_domain, random_premise
from verify.checks.properties.problem.outputs import CHANGE, OutputRange
from verify.checks.properties.proof import change
from verify.checks.properties.search import branch_and_bound, changes
from verify.checks.properties.search.pairs import PairSubject
from verify.domains.domain import MISSING, Domain, Feature
from verify.errors import InputError
from verify.exact import Interval, Rational
from verify.networks.evaluate import exact_scores, float_outputs, float_scores
from verify.networks.network import Layer, Network
from verify.networks.operators import Head
from verify.solvers.smt import solve

NOISE = 1e-9
SEEDS = range(10)
ALL_KINDS = [*KINKED, *SMOOTH, ("gelu", 0)]
HEADS = [(1, Head.SIGMOID), (2, Head.SIGMOID), (2, Head.SOFTMAX), (4, Head.SOFTMAX), (3, Head.LOG_SOFTMAX)]


class Listed:
    """A random classifier with all its outputs where a random premise holds."""

    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        self.domain, (width, head) = random_domain(rng), HEADS[seed % len(HEADS)]
        network = network_on(rng, self.domain, KINKED if seed % 3 else ALL_KINDS, width)
        self.network, (where, meets) = replace(network, head=head), random_premise(rng, self.domain)
        rows, inputs = every_input(self.domain)
        self.rows, inputs = [row for row in rows if meets(row)], inputs[list(map(meets, rows))]
        self.scores, self.outputs = float_scores(network, inputs), float_outputs(self.network, inputs)
        self.options = {"domain": self.domain, "where": where, "timeout": 20}

    def pairs(self, names):
        """The places of the first inputs, and of the second."""
        kept = [at for at, feature in enumerate(self.domain.features) if feature.name not in names]
        keys = [[row[at] for at in kept] for row in self.rows]
        found = [(i, j) for i, j in product(range(len(keys)), repeat=2) if i != j and keys[i] == keys[j]]
        return np.array(found, int).reshape(-1, 2).T

    def ask(self, command, **options):
        verdict = command(self.network, **self.options, **options)
        replayed = verify.replay(verdict, model=self.network)
        assert not verdict.unknown
        assert replayed.proved, replayed
        assert replayed.vacuous == verdict.vacuous
        return verdict


@pytest.fixture(params=[False, True], ids=["attacked", "bounded"])
def attack(request, monkeypatch):
    """The attack finds nearly all violations, so without it the bounds have to leave them open."""
    if request.param:
        monkeypatch.setattr(changes.Attack, "glance", lambda self: None)
        monkeypatch.setattr(changes.Attack, "sweep", lambda self, starts: None)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_direction_agrees_with_enumeration(seed, attack):
    each, (place, name) = Listed(seed), [(0, "n"), (3, "m")][seed % 2]
    values = np.array([math.nan if row[place] == MISSING else row[place] for row in each.rows], float)
    first, second = each.pairs([name])
    rises = (each.outputs[second, 0] - each.outputs[first, 0])[values[first] < values[second]]
    for relation, sign in (("increasing", 1), ("decreasing", -1)):
        verdict, least = (
            each.ask(verify.check, output="y0", **{relation: name}),
            (sign * rises).min(initial=1),
        )
        assert abs(least) < NOISE or verdict.proved == (least > 0)
        assert verdict.vacuous == (not len(rises))


@pytest.mark.parametrize("seed", SEEDS)
def test_independence_agrees_with_enumeration(seed, attack):
    each, names = Listed(seed), [["c"], ["k"], ["m"], ["n", "k"]][seed % 4]
    first, second = each.pairs(names)
    classes = each.scores > 0 if each.network.head.curve else each.scores.argmax(axis=1, keepdims=True)
    verdict = each.ask(verify.check, independent=names)
    assert verdict.proved == (classes[first] == classes[second]).all()
    assert verdict.vacuous == (not len(first))
    most = np.abs(each.outputs[first] - each.outputs[second]).max(initial=0)
    assert each.ask(verify.check, independent=names, epsilon=1.001 * most + 1e-6).proved
    assert most < NOISE or each.ask(verify.check, independent=names, epsilon=0.999 * most).refuted


@pytest.mark.parametrize("seed", SEEDS)
def test_ranges_and_effects_agree_with_enumeration(seed):
    each, names, scores = Listed(seed), [["c"], ["k"], ["m"], ["n", "k"]][seed % 4], seed % 7 < 2
    values, (first, second) = (each.scores if scores else each.outputs)[:, 0], each.pairs(names)
    for effect, taken in ((None, values), (names, np.append(values[second] - values[first], 0 * values))):
        verdict = each.ask(verify.bound, effect=effect, output="y0", scores=scores, gap=1e-4)
        assert verdict.vacuous == (not len(first if effect else values))
        for end, sign in ((verdict.least, 1), (verdict.greatest, -1)) if len(values) else ():
            assert sign * end.bound - NOISE <= (sign * taken).min() <= sign * end.found + NOISE
            assert abs(end.bound - end.found) <= 1e-4
            assert np.abs(taken - float(end.found)).min() < NOISE


@pytest.mark.parametrize("seed", range(8))
def test_reals_agree_with_plain_z3(seed):
    rng = np.random.default_rng(seed)
    network = replace(random_network(rng, (2, 3, 2, 1), KINKED, whole=seed % 2), head=Head.SIGMOID)
    options = {
        "box": (-1, 1),
        "where": [None, "x0 + x1 <= 0.5", "x0 <= -0.5; x0 > 0.25", "x1 > 0"][seed // 2],
    }
    for claim in ({"increasing": "x0"}, {"decreasing": "x0"}, {"independent": "x0"}):
        ours = verify.check(network, **options, **claim, timeout=20)
        assert ours.proved == (solve(verify.encode("check", network, **options, **claim).text) is None)
        assert verify.replay(ours)
    if seed % 4 == 0:
        for effect in (None, "x0"):
            ours, plain = (
                verify.bound(
                    network, **options, effect=effect, scores=True, gap=0.05, engine=engine, timeout=20
                )
                for engine in ("auto", "z3")
            )
            assert ours
            assert verify.replay(plain)
            assert ours.greatest.found <= plain.greatest.bound
            assert plain.greatest.found <= ours.greatest.bound


def bounds_that_fail(seed):
    """How often a bound on the change exceeds its value at a pair in a small box."""
    rng = np.random.default_rng(seed)
    network, box = random_network(rng, (3, 5, 4, 3, 1), ALL_KINDS if seed % 2 else KINKED), random_box(rng, 3)
    pairs = OutputRange(network, box, None, ["x0"], None, False).changes
    case = pairs.cases[0]._replace(condition=CHANGE)
    subject, middles = PairSubject(pairs, case), samples(rng, case.box, 40)
    radii = rng.uniform(0, 1, middles.shape) ** 3 / 2
    with np.errstate(all="ignore"):
        least = subject.bound(middles - radii, middles + radii)[0][:, 0]
    rows = middles + radii * rng.uniform(-2, 2, (100, *middles.shape)).clip(-1, 1)
    values = np.diff(subject.scores(rows.reshape(-1, 4))).reshape(100, -1)
    return int((least > values.min(axis=0) + NOISE).sum())


def test_bounds_on_a_change_hold_and_a_planted_error_shows(monkeypatch):
    assert sum(map(bounds_that_fail, range(12))) == 0
    lines = change._change_lines
    monkeypatch.setattr(change, "_change_lines", lambda slopes, span: lines((slopes[1], slopes[1]), span))
    assert sum(map(bounds_that_fail, range(12))) > 0


def wide(on_first, activation="relu", positive=False):
    rng = np.random.default_rng(0)
    first, *later = (rng.normal(size=shape) for shape in ((30, 12), (20, 30), (1, 20)))
    first[:, 0] = on_first(first[:, 0])
    second, last = map(np.abs, later) if positive else later
    return Network(
        (Layer.of(first, None, activation), Layer.of(second, None, activation), Layer.of(last)), Head.SIGMOID
    )


@pytest.mark.parametrize("activation", ["relu", "tanh", "softplus"])
def test_a_zero_weight_and_positive_paths_are_proved_at_the_root(activation):
    blind, rising, box = (
        wide(np.zeros_like, activation),
        wide(np.abs, activation, positive=True),
        {"box": (-9, 9)},
    )
    for verdict in (
        verify.check(blind, independent="x0", **box),
        verify.check(blind, independent="x0", epsilon=0, **box),
        verify.check(blind, decreasing="x0", **box),
        verify.check(rising, increasing="x0", **box),
        verify.check(rising, increasing="x0", where="x0 + x1 < 1", **box),
        effect := verify.bound(blind, effect="x0", **box),
    ):
        assert verdict.proved
        assert verdict.method.endswith(" 1 node")
        assert verify.replay(verdict)
    assert effect.greatest[:2] == (0, 0)


def test_two_copies_side_by_side_take_over_from_weak_bounds(monkeypatch):
    def weakened(self, low, high, bound=PairSubject.bound):
        least, *rest = bound(self, low, high)
        return least - 1, *rest

    monkeypatch.setattr(PairSubject, "bound", weakened)
    monkeypatch.setattr(branch_and_bound, "FIRST_TURN", 50)
    model = replace(random_network(np.random.default_rng(0), (2, 3, 1), KINKED), head=Head.SIGMOID)
    effect = verify.bound(model, effect="x0", box=(0, 1), timeout=60)
    claim = verify.check(model, independent="x0", epsilon=effect.greatest.bound, box=(0, 1), timeout=60)
    for verdict in (effect, claim):
        assert verdict.proved
        assert verdict.evidence().joined
        assert verify.replay(verdict)


def test_positive_paths_prove_nothing_through_a_curve_that_dips():
    network = Network((Layer.of([[1]], None, "gelu"), Layer.of([[1]])))
    assert verify.check(network, increasing="x0", box=(-2, 2)).refuted
    assert verify.check(network, increasing="x0", box=(-0.7, 2)).proved


@pytest.mark.parametrize("weight", ["-1e-12", "-1e-400"])
def test_the_least_weight_is_not_taken_for_zero(weight):
    network = Network((Layer.of([[weight, 1]], [5], "relu"), Layer.of([[1]])))
    assert verify.check(network, increasing="x0", box=(0, 1)).refuted
    assert verify.check(network, independent="x0", epsilon=0, box=(0, 1)).refuted


def test_a_dip_between_whole_numbers_counts_only_for_reals():
    kinks = Layer.of([[1]] * 3, [0, "-1.25", "-1.250000001"], "relu")
    network = Network((kinks, Layer.of([[1, -3, 3]])), input_names=("n",))
    whole = Domain([Feature("n", Interval(Rational(0), Rational(3)), integer=True)], ["n"])
    assert verify.check(network, increasing="n", domain=whole).proved
    witness = verify.check(network, increasing="n", box=(0, 3), timeout=20).counterexample
    assert witness.point < witness.other
    assert exact_scores(network, witness.point) > exact_scores(network, witness.other)


def test_a_gap_in_the_premise_is_stepped_over():
    network = Network((Layer.of([[1]] * 3, [0, -1, -2], "relu"), Layer.of([[1, -6, 6]])))
    assert verify.check(network, increasing="x0", box=(0, 3), where="x0 <= 1; x0 >= 2").refuted


@pytest.fixture
def table(tmp_path):
    (tmp_path / "rows.csv").write_text("age,dose\n20,0.5\n31,1.5\n60,2.5\n")
    return Network(
        (Layer.of([[1, -20]], None, "relu"), Layer.of([[1]], [-5])), Head.SIGMOID
    ), tmp_path / "rows.csv"


def test_a_counterexample_has_a_real_row_and_is_shown_side_by_side(table):
    network, rows = table
    verdict = verify.check(network, increasing="dose", data=rows)
    shown = verdict.to_json()["counterexample"]
    assert {tuple(shown["input"]), tuple(shown["other"])} & {("20", "0.5"), ("31", "1.5"), ("60", "2.5")}
    assert shown["input"][0] == shown["other"][0]
    assert verdict.lines()[1].split() == ["input", "other"]


def test_a_row_and_a_plot_of_a_pair(table, tmp_path):
    verdict = verify.check(table[0], independent="dose", data=table[1])
    assert verify.replay(verdict, row=tmp_path / "row.csv", plot=tmp_path / "plot.png")


def test_a_witness_may_change_nothing_else(table):
    witness = verify.check(table[0], increasing="dose", data=table[1]).counterexample
    assert verify.replay(
        replace(witness, point=(Rational(60), Rational(1)), other=(Rational(20), Rational(2)))
    ).refuted
    assert verify.replay(replace(witness, point=witness.other, other=witness.point)).refuted


def test_the_first_class_of_two_is_the_opposite(table):
    network, options = replace(table[0], classes=("no", "yes")), {"data": table[1]}
    assert verify.check(network, increasing="age", **options)
    assert verify.check(network, decreasing="age", output="no", **options)
    assert verify.check(network, increasing="age", output="no", **options).refuted
    most = verify.bound(network, output="no", **options).greatest
    assert float(most.found) == pytest.approx(1 / (1 + math.exp(-5)))


def test_a_time_out_leaves_both_ends_and_their_certificate():
    verdict = verify.bound(wide(np.abs), effect="x1", scores=True, box=(-1, 1), timeout=1)
    shown = json.loads(json.dumps(verdict.to_json()))
    assert verdict.unknown
    assert shown["greatest"].keys() == {"bound", "found", "input", "other"}
    assert verdict.greatest.bound > verdict.greatest.found > 0
    assert verdict.least[:2] == (-verdict.greatest.bound, -verdict.greatest.found)
    assert verify.replay(verdict)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"increasing": "c", "scores": True, "output": "y0"}, "no order"),
        ({"increasing": "n,m"}, "one feature"),
        ({"increasing": "nn"}, "unknown feature"),
        ({"increasing": "n", "output": "y0"}, "a logit can rise"),
        ({"increasing": "n", "scores": True}, "pick one"),
        ({"increasing": "n", "scores": True, "output": "n"}, "unknown output"),
        ({"increasing": "n", "epsilon": 1}, "goes with --independent"),
        ({"increasing": "n", "independent": "m"}, "one thing"),
        ({"independent": "n", "epsilon": -1}, "negative"),
        ({"independent": "n", "output": "y0"}, "about the class"),
        ({"independent": "n", "where": "y0"}, "only of features"),
        ({"independent": []}, "empty"),
        ({"rule": "(y0|Top)", "scores": True}, "go with"),
    ],
)
def test_bad_input(options, message):
    rng = np.random.default_rng(0)
    domain = random_domain(rng)
    with pytest.raises(InputError, match=message):
        verify.check(network_on(rng, domain, outputs=3), domain=domain, **options)
