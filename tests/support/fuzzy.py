"""Formulas as plain tuples, with an evaluator and an encoding that share nothing with the product."""

import itertools
import json
from fractions import Fraction
from functools import reduce

from hypothesis import strategies as st

from verify.core.evidence import digest

# Each connective's value in Python, and in SMT-LIB over `a` and `b`.
MEANINGS = {
    "(*)": (lambda a, b: max(0, a + b - 1), "(ite (> (+ a b) 1) (- (+ a b) 1) 0.0)"),
    "(+)": (lambda a, b: min(1, a + b), "(ite (> (+ a b) 1) 1.0 (+ a b))"),
    "(-)": (lambda a, b: max(0, a - b), "(ite (> a b) (- a b) 0.0)"),
    "&": (min, "(ite (> a b) b a)"),
    "|": (max, "(ite (> a b) a b)"),
    "->": (lambda a, b: min(1, 1 - a + b), "(ite (> a b) (+ 1 (- b a)) 1.0)"),
    "<->": (lambda a, b: 1 - abs(a - b), "(- 1 (ite (> a b) (- a b) (- b a)))"),
    "*": (lambda a, b: a * b, "(* a b)"),
    "=>": (lambda a, b: 1 if a <= b else Fraction(b) / a, "(ite (> a b) (/ b a) 1.0)"),
}
LUKASIEWICZ = ["~", "(*)", "(+)", "(-)", "&", "|", "->", "<->"]
LINEAR = [*LUKASIEWICZ, "weight", "quotient"]
PRODUCT = ["*", "=>", "=>", "&", "|"]
EVERYTHING = [*LUKASIEWICZ, "*", "=>"]
CHAINS = ("(*)", "(+)", "&", "|")
ATOMS = ("p", "q", "r")
CRISP = [Fraction(0), Fraction(1)]
CONSTANTS = [*CRISP, Fraction(1, 2), Fraction(1, 3), Fraction(3, 4), Fraction(1, 10)]


def random_trees(generator, count, connectives, steps, atoms=ATOMS):
    """Trees that share subtrees. A tree is a name, a fraction, or a connective and its arguments."""
    constants = CRISP if connectives is PRODUCT else CONSTANTS
    pool = [*atoms, *atoms, generator.choice(constants)]

    def pick():
        return pool[-1] if generator.random() < 0.3 else generator.choice(pool)

    def grow():
        for _ in range(generator.randint(1, steps)):
            op = generator.choice(connectives)
            if op in ("weight", "quotient"):
                pool.append(("*" if op == "weight" else "=>", generator.choice(constants), pick()))
            else:
                arity = 1 if op == "~" else generator.choice([2, 2, 3]) if op in CHAINS else 2
                pool.append((op, *(pick() for _ in range(arity))))
        return pool[-1]

    return [grow() for _ in range(count)]


def trees(connectives, leaves=8):
    constants = CRISP if connectives is PRODUCT else CONSTANTS

    def compound(parts):
        binary = st.tuples(st.sampled_from([op for op in connectives if op in MEANINGS]), parts, parts)
        chains = st.tuples(st.sampled_from([op for op in connectives if op in CHAINS]), parts, parts, parts)
        return binary | chains | (st.tuples(st.just("~"), parts) if "~" in connectives else st.nothing())

    return st.recursive(st.sampled_from([*ATOMS, *ATOMS, *constants]), compound, max_leaves=leaves)


def text(tree):
    if not isinstance(tree, tuple):
        return str(tree)
    op, *arguments = tree
    return f"~{text(*arguments)}" if op == "~" else f"({f' {op} '.join(map(text, arguments))})"


def value(tree, valuation):
    if not isinstance(tree, tuple):
        return Fraction(str(valuation.get(tree, 0))) if isinstance(tree, str) else tree
    op, *arguments = tree
    values = [value(argument, valuation) for argument in arguments]
    return 1 - values[0] if op == "~" else reduce(MEANINGS[op][0], values)


def grid(steps):
    for point in itertools.product(range(steps + 1), repeat=len(ATOMS)):
        yield {name: Fraction(step, steps) for name, step in zip(ATOMS, point)}


def smtlib(tree):
    if not isinstance(tree, tuple):
        return tree if isinstance(tree, str) else f"(/ {tree.numerator}.0 {tree.denominator}.0)"
    op, *arguments = tree
    if op == "~":
        return f"(- 1 {smtlib(*arguments)})"
    return reduce(lambda a, b: f"(let ((a {a}) (b {b})) {MEANINGS[op][1]})", map(smtlib, arguments))


def script(premises, *conditions, atoms=ATOMS):
    lines = [f"(declare-const {name} Real) (assert (<= 0 {name} 1))" for name in atoms]
    lines += [f"(assert {each})" for each in (*(f"(= {smtlib(tree)} 1)" for tree in premises), *conditions)]
    return "\n".join(["(set-logic ALL)", *lines, "(check-sat)"])


def tampered(path, change):
    """Edit a saved piece of evidence, and give it the right checksum again."""
    document = json.loads(path.read_text())
    change(document["content"])
    document["sha256"] = digest(document["content"])
    edited = path.with_name("tampered.json")
    edited.write_text(json.dumps(document))
    return edited
