"""Scalable problems from the literature on fuzzy provers, as text."""

import math
import random
from fractions import Fraction

LUKASIEWICZ = {"times": "(*)", "to": "->"}
PRODUCT = {"times": "*", "to": "=>"}

BL_AXIOMS = [
    "({p} {to} {q}) {to} (({q} {to} {r}) {to} ({p} {to} {r}))",
    "({p} {times} {q}) {to} {p}",
    "({p} {times} {q}) {to} ({q} {times} {p})",
    "({p} {times} ({p} {to} {q})) {to} ({q} {times} ({q} {to} {p}))",
    "({p} {to} ({q} {to} {r})) {to} (({p} {times} {q}) {to} {r})",
    "(({p} {times} {q}) {to} {r}) {to} ({p} {to} ({q} {to} {r}))",
    "(({p} {to} {q}) {to} {r}) {to} ((({q} {to} {p}) {to} {r}) {to} {r})",
]


def _joined(operator, operands):
    return f"({f' {operator} '.join(operands)})"


def powered_axiom(power, index, logic):
    """A BL axiom with each atom raised to a power. Valid."""
    powers = {name: _joined(logic["times"], [name] * power) for name in "pqr"}
    return BL_AXIOMS[index].format(**logic, **powers)


def rows_and_columns(size, logic):
    """The least row of a square is at most its greatest column, each multiplied out. Valid."""
    square = [[f"p{i}_{j}" for j in range(size)] for i in range(size)]
    rows = _joined("&", [_joined(logic["times"], row) for row in square])
    columns = _joined("|", [_joined(logic["times"], column) for column in zip(*square)])
    return f"{rows} {logic['to']} {columns}"


def random_clauses(atoms, seed, negated_share=0.5):
    """Three-literal clauses, at 1.9 per atom."""
    generator = random.Random(seed)
    clauses = []
    for _ in range(round(1.9 * atoms)):
        a, b, c = (f"{generator.choice(['', '~'])}p{each}" for each in generator.sample(range(atoms), 3))
        negated = generator.random() < negated_share
        clauses.append(f"~({a} (+) {b}) (+) {c}" if negated else f"{a} (+) {b} (+) {c}")
    return clauses


def bounded_trees(leaves, atoms, seed, planted=True, count=100):
    """Bounds in tenths on random trees. Each holds at a hidden valuation: the same one, if `planted`."""
    generator = random.Random(seed)

    def valuation():
        return [Fraction(generator.randint(0, 100), 100) for _ in range(atoms)]

    def tree(size, values):
        if size == 1:
            index = generator.randrange(atoms)
            text, value = f"p{index}", values[index]
        else:
            left = generator.randint(1, size - 1)
            (a, x), (b, y) = tree(left, values), tree(size - left, values)
            text, value = f"({a} (*) {b})", max(0, x + y - 1)
        return (f"~{text}", 1 - value) if generator.random() < 0.5 else (text, value)

    hidden = valuation()
    constraints = []
    for index in range(count):
        text, value = tree(leaves, hidden if planted or index % 10 else valuation())
        low = min(9, math.floor(10 * value))
        constraints.append(f"({low}/10 -> {text}) & ({text} -> {low + 1}/10)")
    return constraints
