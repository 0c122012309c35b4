"""The prover against cvc5 on an encoding of its own, plain Z3, and exact evaluation."""

import random
from fractions import Fraction
from functools import partial

import verify
from support import fuzzy, fuzzy_families
from support.equivalence import cvc5_answer
from support.fuzzy import script, smtlib, text, value
from verify.exact.algebraic import Algebraic


def problem(seed, connectives, steps):
    generator = random.Random(seed)
    *premises, a, b = fuzzy.random_trees(generator, generator.choice([2, 2, 3, 4]), connectives, steps)
    arrow = "=>" if connectives is fuzzy.PRODUCT else "->"
    return premises, generator.choice([b, (arrow, a, b), (arrow, b, a)])


def check_verdict(verdict, premises, goal):
    if verdict.proved:
        verdict.evidence().check()
    elif not any(isinstance(each, Algebraic) for each in verdict.counterexample.valuation.values()):
        valuation = verdict.counterexample.valuation
        assert value(goal, valuation) < 1
        assert all(value(premise, valuation) == 1 for premise in premises)


def linear_consequence(seed):
    premises, goal = problem(seed, fuzzy.LINEAR, 6)
    verdict = verify.prove(text(goal), given=map(text, premises))
    assert bool(verdict) == (cvc5_answer(script(premises, f"(< {smtlib(goal)} 1)")) == "unsat")
    check_verdict(verdict, premises, goal)


def linear_degree(seed):
    premises, goal = problem(seed, fuzzy.LINEAR, 3)
    found = verify.degree(text(goal), given=map(text, premises))
    degree = smtlib(Fraction(str(found.degree)))
    assert cvc5_answer(script(premises, f"(< {smtlib(goal)} {degree})")) == "unsat"
    assert found.attained == (cvc5_answer(script(premises, f"(= {smtlib(goal)} {degree})")) == "sat")
    assert found.attained or found.degree == 1


def nonlinear_consequence(connectives, seed):
    premises, goal = problem(seed, connectives, 3)
    verdict, plain = (
        verify.prove(text(goal), given=map(text, premises), engine=engine, timeout=5)
        for engine in ("auto", "z3")
    )
    assert verdict.unknown or plain.unknown or verdict.status == plain.status
    if verdict.proved:
        models = (point for point in fuzzy.grid(2) if all(value(each, point) == 1 for each in premises))
        assert all(value(goal, point) == 1 for point in models)
    if not verdict.unknown:
        check_verdict(verdict, premises, goal)


def many_premises(seed):
    generator = random.Random(seed)
    if seed % 2:
        formulas = fuzzy_families.random_clauses(generator.randint(11, 18), seed, generator.random())
    else:
        formulas = fuzzy_families.bounded_trees(3, generator.randint(3, 9), seed, planted=False, count=12)
    verdict = verify.satisfy(formulas)
    assert bool(verdict) == bool(verify.satisfy(formulas, engine="z3"))
    verdict.evidence().check()


CASES = {
    "fuzzy consequence": linear_consequence,
    "fuzzy degree": linear_degree,
    "product logic": partial(nonlinear_consequence, fuzzy.PRODUCT),
    "LΠ½ consequence": partial(nonlinear_consequence, fuzzy.EVERYTHING),
    "fuzzy satisfiability": many_premises,
}
