"""Proved rules beside a decision tree with as many leaves, and `explain` on Adult's first rows.

Usage: python benchmarks/rules.py TABLES [SECONDS [MODEL ...]]

TABLES is the corpus's folder of tables. The tree is fitted to the network's classes on the same rows.
"""

import statistics
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

import verify
from verify.checks.properties.search.labels import classes_on
from verify.explanations.rule_set import RuleSet

DATA = {
    "adult_default": ("adult.csv", "adult_test.csv"),
    "adult_32-16": ("adult.csv", "adult_test.csv"),
    "cancer_logistic": ("cancer_raw.csv", None),
    "cancer_default": ("cancer_raw.csv", None),
    "german_ordinal": ("german.csv", None),
}


def tree_beside(found: RuleSet, seconds: float) -> str:
    assert found.network and found.rows
    network, tested = found.network, found.test_rows or found.rows

    def table(rows):
        labels, classes = classes_on(network, rows)
        return pd.DataFrame(rows.floats, columns=network.inputs), np.array([each.name for each in labels])[
            classes
        ]

    tree = DecisionTreeClassifier(max_leaf_nodes=max(2, len(found.rules)), random_state=0).fit(
        *table(found.rows)
    )
    inputs, classes = table(tested)
    leaves = verify.check(network, rules=tree, domain=found.domain, timeout=seconds).answers
    true, unknown = (sum(getattr(leaf, status) for leaf in leaves) for status in ("proved", "unknown"))
    wrong = (tree.predict(inputs) != classes).sum()
    return f"{len(leaves)} | 100% | | {wrong:,} | {true}" + f" ({unknown} unknown)" * bool(unknown)


def rules_of(found: RuleSet) -> str:
    tally = found.test_tally or found.tally
    assert tally
    shares = ", ".join(f"{some / every:.0%} of {name}" for name, (some, every) in tally.by_class.items())
    length = statistics.mean([len(each.conditions) for each in found.rules] or [0])
    rows = found.test_rows or found.rows
    labels, classes = classes_on(found.network, rows)
    wrong = sum(
        found.rules[rule].label != labels[own] for rule, own in zip(tally.deciders, classes) if rule >= 0
    )
    return f"{len(found.rules)} | {tally.share:.1%}: {shares} | {length:.1f} | {wrong} | {len(found.rules)}"


def explanations(model: Path, rows: Path) -> str:
    found = [verify.explain(model, rows, row=row, timeout=20) for row in range(20)]
    proved, covered = sum(each.proved for each in found), statistics.median(each.covered for each in found)
    slowest = max(each.seconds for each in found)
    return (
        f"{model.stem}: {proved} of 20 proved, in at most {slowest:.1f} s; the median covers {covered:,} rows"
    )


def main(tables: str, seconds: str = "120", *models: str) -> None:
    folder, names = Path(tables), models or DATA
    print("| Model | By | Rules | Rows covered | Conditions | Misclassified | True |\n" + "| --- " * 7 + "|")
    for name in names:
        data, test = (each and folder / each for each in DATA[name])
        found = verify.rules(folder / f"{name}.onnx", data=data, test=test, timeout=float(seconds))
        print(f"| `{name}` | `rules` | {rules_of(found)} |")
        print(f"| | tree | {tree_beside(found, float(seconds))} |", flush=True)
    for name in names:
        if DATA[name][0] == "adult.csv":
            print(explanations(folder / f"{name}.onnx", folder / "adult.csv"), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
