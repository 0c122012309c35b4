"""The five systems of inference straight from their definitions, by enumerating worlds; and random bases."""

import math
from fractions import Fraction
from functools import cache
from itertools import compress, product

import z3

from verify.beliefs.base import BeliefBase, Conditional
from verify.beliefs.proposition import BOTTOM, TOP, Kind, Threshold, all_of, any_of, at_least, atom
from verify.exact import Rational

SYSTEMS = ("z", "p", "w", "lex", "c")


class Enumeration:
    """A world is the frozenset of its true atoms, and a conditional is its position in the base."""

    def __init__(self, base):
        self.base = base
        values = product((False, True), repeat=len(base.signature))
        self.worlds = frozenset(frozenset(compress(base.signature, each)) for each in values)
        self.models = cache(self._models)
        self.partition, self.infinite = self.partition_of(base.conditionals)
        falsifying = [self.sides(conditional)[1] for conditional in base.conditionals]
        self.falsified = {w: {i for i, each in enumerate(falsifying) if w in each} for w in self.worlds}
        self.possible = {world for world in self.worlds if self.falsified[world].isdisjoint(self.infinite)}

    def _models(self, node):
        parts = [self.models(arg) for arg in node.args]
        if node.op is Kind.ATOM:
            return frozenset(world for world in self.worlds if node.payload in world)
        if node.op is Kind.NOT:
            return self.worlds - parts[0]
        if node.op is Kind.AND:
            return self.worlds.intersection(*parts)
        if node.op is Kind.OR:
            return frozenset().union(*parts)
        weights, bound, odds = node.payload
        needed = bound + Rational(Fraction(math.log(odds)))  # no test comes within 10⁻¹⁵ of a logarithm
        return frozenset(w for w in self.worlds if sum(compress(weights, (w in p for p in parts))) >= needed)

    def sides(self, conditional):
        """The worlds that verify it, and those that falsify it."""
        premise, consequent = self.models(conditional.premise), self.models(conditional.consequent)
        return premise & consequent, premise - consequent

    def partition_of(self, conditionals):
        """The finite layers, and the infinite one."""
        sides, layers, rest = list(map(self.sides, conditionals)), [], list(range(len(conditionals)))
        while True:
            harmless = self.worlds.difference(*(sides[index][1] for index in rest))
            if not (layer := [index for index in rest if sides[index][0] & harmless]):
                return layers, rest
            layers.append(layer)
            rest = [index for index in rest if index not in layer]

    def world_rank(self, world):
        if world not in self.possible:
            return math.inf
        return max(
            (k + 1 for k, layer in enumerate(self.partition) if self.falsified[world] & {*layer}), default=0
        )

    def rank(self, proposition):
        return min(map(self.world_rank, self.models(proposition)), default=math.inf)

    def infers(self, conditional, system):
        verifying, falsifying = (side & self.possible for side in self.sides(conditional))
        if not falsifying:
            return True
        if system == "p":
            opposite = Conditional(~conditional.consequent, conditional.premise)
            return len(self.base.conditionals) in self.partition_of([*self.base.conditionals, opposite])[1]
        if system == "c":
            return self._skeptically(verifying, falsifying)
        return all(any(self._beats(v, f, system) for v in verifying) for f in falsifying)

    def _beats(self, one, other, system):
        if system == "z":
            return self.world_rank(one) < self.world_rank(other)
        for layer in map(set, reversed(self.partition)):
            own, rival = self.falsified[one] & layer, self.falsified[other] & layer
            if system == "lex":
                own, rival = len(own), len(rival)
            if own != rival:
                return own < rival
        return False

    def _skeptically(self, verifying, falsifying):
        def ranks(worlds):
            sets = {frozenset(self.falsified[world]) for world in worlds & self.possible}
            minimal = [each for each in sets if not any(other < each for other in sets)]
            return ["(+ 0 0 " + " ".join(f"i{index}" for index in each) + ")" for each in minimal]

        def accepted(good, bad):
            wins = (" ".join(f"(< {low} {high})" for high in ranks(bad)) for low in ranks(good))
            return "(or false " + " ".join(f"(and true {each})" for each in wins) + ")"

        finite = [index for layer in self.partition for index in layer]
        lines = [f"(declare-const i{index} Int) (assert (>= i{index} 0))" for index in finite]
        lines += [f"(assert {accepted(*self.sides(self.base.conditionals[index]))})" for index in finite]
        solver = z3.SimpleSolver()
        solver.from_string("\n".join([*lines, f"(assert (not {accepted(verifying, falsifying)}))"]))
        return solver.check() == z3.unsat


def random_proposition(rng, signature, depth=2, thresholds=0.0):
    """`thresholds` is the chance of each part being one."""
    if rng.random() < thresholds:
        return random_threshold(rng, signature)
    if depth == 0 or rng.random() < 0.45:
        return rng.choice([TOP, BOTTOM, TOP]) if rng.random() < 0.05 else _literal(rng, rng.choice(signature))
    parts = [random_proposition(rng, signature, depth - 1, thresholds) for _ in range(2)]
    return rng.choice([all_of(parts), all_of(parts), any_of(parts), ~all_of(parts)])


def random_threshold(rng, signature):
    """Small weights, which tie with the bound, or ones that differ in the 30th digit, or long fractions."""
    names = rng.sample(signature, rng.randint(max(1, len(signature) - 2), len(signature)))
    jitter = rng.choice([0, Rational(1, 10**30), Rational(1, 1009)])
    weights = [rng.randint(1, 5) + jitter * rng.randint(-400, 400) for _ in names]
    bound = Rational(rng.randint(0, 1 + int(sum(weights))))
    threshold = Threshold(tuple(map(Rational, weights)), bound, rng.choice([Rational(1), Rational(7, 3)]))
    return at_least([_literal(rng, name) for name in names], threshold)


def random_conditional(rng, signature, thresholds=0.0):
    return Conditional(
        random_proposition(rng, signature, 1), random_proposition(rng, signature, 2, thresholds)
    )


def random_base(rng, atoms=5, size=6, thresholds=0.0, consistent=False):
    """With `consistent`, a conditional that would spoil consistency is drawn again."""
    signature, conditionals = tuple("abcdefghijkl"[:atoms]), []
    referee = Enumeration(BeliefBase(signature, ()))
    for _ in range(20 * size):
        drawn = random_conditional(rng, signature, thresholds)
        if len(conditionals) < size and not (consistent and referee.partition_of([*conditionals, drawn])[1]):
            conditionals.append(drawn)
    return BeliefBase(signature, tuple(conditionals))


def _literal(rng, name):
    return atom(name) if rng.random() < 0.6 else ~atom(name)
