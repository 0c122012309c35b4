"""The search for rules, against enumeration of small domains."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import verify
from support.domains import every_input, network_on, random_domain
from support.queries import tampered
from verify import InputError, Layer, Network
from verify.domains.domain import MISSING, Domain, Feature
from verify.exact import Interval, Rational
from verify.explanations import boxes
from verify.explanations.levels import roundest
from verify.explanations.margins import ClassMargins
from verify.networks.evaluate import float_scores
from verify.tools.demo import NETWORKS

STEP = Network((Layer.of([[1, 0]], ["-4.5"], "sigmoid"),), input_names=("a", "b"), classes=("no", "yes"))
GRID = pd.DataFrame([(a, b) for a in range(10) for b in range(3)], columns=["a", "b"])


def small_case(seed, outputs=2):
    """A network, every row of its domain, and each row's class."""
    rng = np.random.default_rng(seed)
    domain = random_domain(rng)
    rows, inputs = every_input(domain)
    network = network_on(rng, domain, outputs=outputs)
    *hidden, last = network.layers  # centred, so that several classes occur
    centred = Layer.of(last.weights, last.float_bias - float_scores(network, inputs).mean(axis=0))
    network = replace(network, layers=(*hidden, centred))
    classes = np.array([f"y{index}" for index in float_scores(network, inputs).argmax(axis=1)])
    return network, domain, pd.DataFrame(rows, columns=[each.name for each in domain.features]), classes


def meets(conditions, table):
    """By the JSON alone."""

    def holds(condition, row):
        if "values" in condition:
            return row[condition["feature"]] in condition["values"]
        if "weights" in condition:
            parts = {key.partition("=")[::2]: int(weight) for key, weight in condition["weights"].items()}
            value = sum(
                w * (row[name] == level if level else row[name]) for (name, level), w in parts.items()
            )
        elif (value := row[condition["feature"]]) == MISSING:
            return False
        return Fraction(condition.get("min", value)) <= value <= Fraction(condition.get("max", value))

    return np.array([all(holds(each, row) for each in conditions) for row in table.to_dict("records")])


def assert_true_and_minimal(conditions, label, table, classes):
    assert set(classes[meets(conditions, table)]) == {label}
    for dropped in conditions:
        assert set(classes[meets([each for each in conditions if each != dropped], table)]) != {label}


@pytest.mark.parametrize(("seed", "outputs"), [(0, 2), (3, 3), (7, 2)])
def test_every_rule_is_true_and_has_no_condition_to_spare(seed, outputs):
    network, domain, table, classes = small_case(seed, outputs)
    found = verify.rules(network, data=table, domain=domain, max_rules=4)
    shown, covered, added = found.to_json(), np.zeros(len(table), bool), []
    for rule in shown["rules"]:
        conditions = shown["scope"] + rule["conditions"]
        assert_true_and_minimal(conditions, rule["class"], table, classes)
        met = meets(conditions, table)
        assert rule["covered"] == met.sum()
        assert verify.check(network, rule=rule["rule"], data=table, domain=domain).covered == met.sum()
        added.append((met & ~covered).sum())
        covered |= met
    assert added == sorted(added, reverse=True)
    assert 1 < len(added) <= 4
    assert shown["coverage"] == covered.mean() > 0.5
    assert verify.replay(found).proved


@pytest.mark.parametrize("seed", range(6))
def test_an_explanation_on_a_typed_domain(seed):
    network, domain, table, classes = small_case(seed)
    row = len(table) - 1 - seed % 2
    found = verify.explain(network, table, row=row, domain=domain)
    conditions = found.to_json()["conditions"]
    assert_true_and_minimal(conditions, classes[row], table, classes)
    assert meets(conditions, table)[row]
    assert (found.proved, found.covered) == (True, meets(conditions, table).sum())
    assert verify.replay(found).proved


def test_a_blind_attack_lets_no_false_rule_through(monkeypatch):
    """The search then proposes `yes` and `no` for everything, and only the prover can object."""
    monkeypatch.setattr(ClassMargins, "_at", lambda _, sums: np.full(sums.shape[:-1], 1e3))
    monkeypatch.setattr(boxes, "_PATIENCE", 2)
    found = verify.rules(STEP, data=GRID)
    assert {each.rule for each in found.rules} == {"(no | a <= 4)", "(yes | a >= 5)"}


def test_a_planted_false_rule_is_caught(tmp_path):
    found = verify.rules(STEP, data=GRID)
    assert (found.coverage, verify.replay(found).proved) == (1, True)

    def plant(saved):
        saved["rules"] = [rule.replace("a <= 4", "a <= 5") for rule in saved["rules"]]

    assert verify.replay(tampered(found, tmp_path / "saved.json", plant)).refuted


def test_one_seed_gives_one_result():
    network, domain, table, _ = small_case(1)
    first, second = (verify.rules(network, data=table, domain=domain, max_rules=2, seed=5) for _ in range(2))
    assert [each.rule for each in first.rules] == [each.rule for each in second.rules] != []


def test_a_scorecard_takes_over_where_boxes_fail():
    """The class is the sign of a sum, whose terms are in units far apart."""
    rng, units = np.random.default_rng(0), np.array([1, 100, 1, 10, 1, 1])
    table = pd.DataFrame(rng.integers(0, 30, (300, 6)) * units, columns=list("abcdef"))
    network = Network(
        (Layer.of([[2, "0.01", -3, "0.1", -1, 0]], ["-0.5"], "sigmoid"),), classes=("no", "yes")
    )
    shown = verify.rules(network, data=table).to_json()
    assert (len(shown["rules"]), shown["coverage"]) == (2, 1)
    for rule in shown["rules"]:
        (card,) = rule["conditions"]
        assert [abs(int(weight)) for weight in card["weights"].values()] == [200, 1, 300, 10, 100]
        assert meets([card], table).sum() == rule["covered"]


def test_shared_conditions_are_stated_once():
    network = Network(
        (Layer.of([[1, 1, 0], [1, 0, 1]], [-9, -9], "relu"), Layer.of([[1, 1]], ["-0.5"], "sigmoid"))
    )
    table = pd.DataFrame([(9, b, c) for b in range(2) for c in range(2)], columns=list("abc"))
    listed = ["(y0 | a >= 9, b >= 1)", "(y0 | a >= 9, c >= 1)"]
    found = verify.rules(network, data=table, box=(0, 9), from_=listed)
    assert list(map(str, found.scope)) == ["a >= 9"]
    assert [list(map(str, each.conditions)) for each in found.rules] == [["b >= 1"], ["c >= 1"]]
    assert [each.rule for each in found.rules] == listed


@pytest.mark.parametrize(
    ("given", "narrowed"),
    [
        ("(yes | a > 2, b <= 1)", ["(yes | a >= 5, b <= 1)"]),
        ("(yes | a >= 7, b <= 1)", ["(yes | a >= 7, b <= 1)"]),
        ("(no | a <= 1; a >= 3)", ["(no | a <= 1)", "(no | 3 <= a <= 4)"]),
        ("(yes | 10*a + b >= 20)", ["(yes | 10*a + b >= 50)"]),
        ("(yes | a <= 2)", []),
    ],
)
def test_given_rules_are_narrowed_until_they_are_true(given, narrowed):
    found = verify.rules(STEP, data=GRID, from_=[given])
    assert ([each.rule for each in found.rules], found.proved) == (narrowed, bool(narrowed))


@pytest.mark.parametrize("premise", ["k != a", "k = a", "m = missing", "m > 0", "m != missing", "x < 0.55"])
def test_a_narrowed_rule_implies_the_given_one(premise):
    unit = Interval(Rational(0), Rational(3))
    features = [
        Feature("k", categories=("a", "b", "c"), inputs=(None, "k_b", "k_c")),
        Feature("m", unit, integer=True, missing=True),
        Feature("x", unit),
    ]
    domain = Domain(features, ["k_b", "k_c", "m", "m=missing", "x"])
    network = Network((Layer.of([[1, 2, 1, 1, 4]], ["-2.25"], "sigmoid"),), input_names=domain.names)
    rows = [(k, m, x) for k in "abc" for m in (0, 1, 3, MISSING) for x in (0, 0.5, 1, 2.5)]
    table = pd.DataFrame(rows, columns=list("kmx"))
    (found,) = verify.rules(network, data=table, domain=domain, from_=[f"(y0 | {premise})"]).rules
    assert found.covered
    assert verify.check(network, rule=found.rule, domain=domain).proved
    assert verify.check(network, rule=found.rule.replace("y0", premise), domain=domain).proved


def test_a_tree_is_narrowed():
    from sklearn.tree import DecisionTreeClassifier

    tree = DecisionTreeClassifier(max_depth=1).fit(GRID, np.where(GRID.a >= 3, "yes", "no"))
    assert {each.rule for each in verify.rules(STEP, data=GRID, from_=tree).rules} == {
        "(no | a <= 2)",
        "(yes | a >= 5)",
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data": None}, "--data"),
        ({"max_rules": 0}, "--max-rules"),
        ({"seed": -1}, "--seed"),
        ({"from_": ["(yes >= 0.9 | a > 2)"]}, "rule 1: only a rule that concludes one class"),
        ({"from_": ["(yes | yes >= 0.2)"]}, "rule 1: only ranges"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(InputError, match=message):
        verify.rules(STEP, **{"data": GRID} | options)


def test_without_time_there_is_no_rule(cli):
    run = cli("rules", NETWORKS / "loans.json", "--data", NETWORKS / "loans.csv", "--timeout", 1e-9, "--json")
    assert (run.status, run.json["rules"]) == (3, [])


@pytest.mark.parametrize(
    ("low", "high", "round"), [("-3", "7", "0"), ("0.41", "0.58", "0.5"), ("3104", "3490", "3300")]
)
def test_round_numbers(low, high, round):
    assert roundest(Rational(low), Rational(high)) == Rational(round)
