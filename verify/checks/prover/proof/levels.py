"""That a constraint's formula is below a level, as cases for branch and bound.

A sum of products of subformulas is compared with zero. Opening a connective turns that into and/or of such
comparisons, and what stays closed becomes layers. encodings/fuzzy-constraints.md has the argument.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import NamedTuple

from verify.checks.properties.problem.cases import split_cases
from verify.checks.properties.problem.encoding import encode_cases
from verify.checks.properties.problem.rewriting import FALSE, TRUE, substitute, within
from verify.checks.prover.problem.constraint import BITS, HEADS, Constraint
from verify.checks.prover.problem.entailment import Entailment
from verify.checks.prover.proof.exponentials import Literal, cleared
from verify.checks.prover.proof.pieces import Flattener
from verify.checks.prover.proof.signals import ScoreGraph, log_sum_exp, product, surprisal, weighted_sum
from verify.core import deadline
from verify.core.graph import postorder
from verify.errors import InputError, Undecided
from verify.exact import ONE, UNIT, ZERO, Interval, Rational, enclose_log, linear_range
from verify.fuzzy.connectives import JUMPS, Connective
from verify.fuzzy.formula import Formula
from verify.networks.condition import AllOf, AnyOf, Case, Coefficients, Comparison, Condition
from verify.networks.network import Network
from verify.networks.operators import RELU, Head
from verify.networks.values import Values, minimum

Monomial = tuple[Formula, ...]
Term = tuple[Monomial, Rational]

_FEW_TERMS, _MOST_OPENED = 4, 2000
"""Past these, a connective is opened only if it must be."""
_DEEPEST, _HARD_LIMIT = 60, 50_000


class Level(NamedTuple):
    network: Network
    cases: tuple[Case, ...]


def below(
    problem: Constraint, goal: Formula | None, level: Rational, *, strict: bool = True, widen: bool = True
) -> Level:
    """The inputs that meet the premises, and give the goal less than the level; unless `strict`, no more.

    A logarithm is rounded so that the cases hold at more inputs if `widen`, otherwise at fewer.
    """
    question = Entailment(problem.question.premises, goal)
    opener = _Opener(problem, question, widen)
    wanted = [substitute(problem.scope, opener.restated)]
    wanted += [opener.positive([((each,), ONE), ((), -ONE)], False) for each in question.conjuncts]
    if goal is not None:
        parts = Entailment((goal,)).conjuncts if strict and level == 1 else (goal,)
        wanted.append(AnyOf(tuple(opener.positive([((), level), ((each,), -ONE)], strict) for each in parts)))
    network = opener.signals.network(opener.scores)
    condition = _without_ties(network, AllOf(tuple(wanted)))
    box = problem.box
    return Level(network, split_cases(AllOf((*within(box), condition)), problem.network.inputs, (), box))


def plain_text(problem: Constraint, meaning: str) -> str:
    """The plain encoding of the level 1, for any outside solver."""
    network, cases = below(problem, problem.question.goal, ONE)
    if not network.is_piecewise_linear:
        raise InputError("SMT-LIB has no sigmoid, tanh or softmax, and this question can't do without")
    rounding = "Any logarithm was rounded outwards by less than 1e-50."
    return f"; {meaning}\n; {rounding}\n{encode_cases(network, cases)}"


def _without_ties(network: Network, condition: Condition) -> Condition:
    """Use what the last layer shows exactly, and floats can't: equal sums, and the sign of a sum of ReLUs."""
    last, firsts = network.layers[-1], dict[Coefficients, tuple[int, Rational]]()
    sources = network.layers[-2].operators if len(network.layers) > 1 else (None,) * last.shape[1]

    def rewrite(part: Comparison) -> Condition:
        if not part.scores:
            return part
        ((score, _),) = part.scores
        row, room = (
            [pair for pair in enumerate(last.weights[score]) if pair[1]],
            part.bound - last.bias[score],
        )
        if not row:
            return Comparison(part.inputs, (), room, part.strict)
        holds_at_zero = part.allows(-room)
        if not part.inputs and all(sources[at] == RELU and (each < 0) == holds_at_zero for at, each in row):
            return TRUE if holds_at_zero else FALSE
        size = row[0][1]
        first, its_size = firsts.setdefault(tuple((at, each / size) for at, each in row), (score, size))
        factor = size / its_size
        return Comparison(part.inputs, ((first, factor),), room + factor * last.bias[first], part.strict)

    return substitute(condition, rewrite)


class _Opener:
    def __init__(self, problem: Constraint, question: Entailment, widen: bool) -> None:
        self._problem, self._question, self._widen = problem, question, widen
        self.signals, self.scores = ScoreGraph(problem.network), list[Values]()
        self._piece, self._opened = Flattener(question).piece, 0
        self._values: dict[Formula, Values] = {}
        self._ranks = {each: -1 - place for each, place in problem.outputs.items()} | question.nodes
        self._constants = dict(question.constants)
        if problem.network.head is Head.SOFTMAX and len(problem.outputs) == 1:
            self._constants |= dict.fromkeys(problem.outputs, ONE)
        flags = set(problem.domain.flags)
        self._crisp = {each for each, place in problem.inputs.items() if place in flags}
        self._jumping: set[Formula] = set()
        for node in question.nodes:
            if self._jumps(node) or not self._jumping.isdisjoint(node.args):
                self._jumping.add(node)

    def restated(self, part: Comparison) -> Condition:
        """A comparison of `where`, whose scores are followed by the outputs."""
        outputs = list(self._problem.outputs)
        width = len(outputs) if self._problem.network.head else 2 * len(outputs)
        terms = [((outputs[at - width],), -factor) for at, factor in part.scores if at >= width]
        if not terms:
            scores = [(factor, self.signals.scores[at % len(outputs)]) for at, factor in part.scores]
            return self._compared(part.inputs, scores, part.bound, part.strict)
        if self._problem.network.head not in HEADS:
            raise InputError("--where can compare outputs only after a sigmoid or a softmax")
        if not part.inputs and len(terms) == len(part.scores):
            return self.positive([*terms, ((), part.bound)], part.strict)
        values = [*self.signals.scores, *map(self._value, outputs)]
        scores = [(factor, values[at]) for at, factor in part.scores]
        return self._compared(part.inputs, scores, part.bound, part.strict)

    def positive(self, terms: Iterable[Term], strict: bool, depth: int = 0) -> Condition:
        """That the sum is above 0, or unless `strict` equal to it."""
        deadline.check()
        total = self._collected(terms)
        low, high = linear_range(
            ((weight, UNIT) for own, weight in total.items() if own), total.get((), ZERO)
        )
        if (is_true := low > 0 if strict else low >= 0) or (high <= 0 if strict else high < 0):
            return TRUE if is_true else FALSE
        if condition := self._by_logits(total, strict):
            return condition
        self._opened += 1
        if depth > 3 * _DEEPEST or self._opened > _HARD_LIMIT:
            raise Undecided("the formula has too many connectives that jump")
        may_open = len(total) <= _FEW_TERMS and self._opened <= _MOST_OPENED and depth < _DEEPEST
        factors = [(node, own) for own in total for node in own]
        if choices := [pair for pair in factors if pair[0] in self._jumping or (may_open and _opens(*pair))]:
            return self._open(total, *max(choices, key=lambda pair: self._ranks[pair[0]]), strict, depth + 1)
        linear = {own: self._problem.inputs[own[0]] for own in total if self._is_input(own)}
        rest = [own for own in total if own and own not in linear]
        if rest and may_open and (flag := next((node for node, _ in factors if node in self._crisp), None)):
            return self._split(total, flag, strict, depth + 1)
        inputs = tuple(sorted((place, -total[own]) for own, place in linear.items()))
        scores = [(-total[own], reduce(product, map(self._value, own))) for own in rest]
        return self._compared(inputs, scores, total.get((), ZERO), strict)

    def _is_input(self, monomial: Monomial) -> bool:
        return len(monomial) == 1 and monomial[0] in self._problem.inputs

    def _jumps(self, node: Formula) -> bool:
        divides = node.op is Connective.PRODUCT_IMPLIES and self._question.is_nonlinear(node)
        return divides or (node.op in JUMPS and node not in self._constants)

    def _collected(self, terms: Iterable[Term]) -> dict[Monomial, Rational]:
        total: dict[Monomial, Rational] = {}
        for factors, weight in terms:
            for node in factors:
                weight *= self._constants.get(node, ONE)
            own = tuple(
                sorted((it for it in factors if it not in self._constants), key=self._ranks.__getitem__)
            )
            total[own] = total.get(own, ZERO) + weight
        return {own: weight for own, weight in total.items() if weight}

    def _open(
        self, total: dict[Monomial, Rational], node: Formula, own: Monomial, strict: bool, depth: int
    ) -> Condition:
        """Replace one factor of one term. No factor is negative, so the weight gives the term's sign."""
        place, weight = own.index(node), total[own]
        beside, others = own[:place] + own[place + 1 :], [term for term in total.items() if term[0] != own]

        def replaced(value: Iterable[Term], divisor: Monomial = ()) -> Condition:
            terms = [(beside + factors, weight * each) for factors, each in value]
            return self.positive(
                [*terms, *((factors + divisor, each) for factors, each in others)], strict, depth
            )

        if self._jumps(node):
            first, second = [(each,) for each in node.args] if len(node.args) == 2 else ((), node.args)
            is_one = self.positive([(second, ONE), (first, -ONE)], False, depth)
            is_less = self.positive([(first, ONE), (second, -ONE)], True, depth)
            divisor = first if node.op is Connective.PRODUCT_IMPLIES else ()
            less = replaced([] if node.op is Connective.DELTA else [(second, ONE)], divisor)
            return AnyOf((AllOf((is_one, replaced([((), ONE)]))), AllOf((is_less, less))))
        if node.op is Connective.PRODUCT:
            return replaced([(node.args, ONE)])
        piece = self._piece(node)
        sign, shift = (-ONE, ONE) if piece.negated else (ONE, ZERO)
        arms = (
            [((), shift + sign * arm.offset), *(((part,), sign * each) for part, each in arm.weights.items())]
            for arm in piece.arms
        )
        return (AllOf if sign * weight > 0 else AnyOf)(tuple(map(replaced, arms)))

    def _split(self, total: dict[Monomial, Rational], flag: Formula, strict: bool, depth: int) -> Condition:
        """The flag is 0 or 1."""
        unset = Comparison(((self._problem.inputs[flag], ONE),), (), ZERO)
        if_unset = self.positive((term for term in total.items() if flag not in term[0]), strict, depth)
        terms = [(tuple(node for node in own if node is not flag), each) for own, each in total.items()]
        return AnyOf(
            (AllOf((unset, if_unset)), AllOf((unset.negated(), self.positive(terms, strict, depth))))
        )

    def _literal(self, node: Formula) -> Literal | None:
        base, sign = (node.args[0], -ONE) if node.op is Connective.NOT else (node, ONE)
        is_output = base in self._problem.outputs and base not in self._constants
        return (self._problem.outputs[base], sign) if is_output else None

    def _by_logits(self, total: dict[Monomial, Rational], strict: bool) -> Condition | None:
        """Compare two products of outputs before the head. No output is ever 0 or 1."""
        terms = []
        for own, weight in total.items():
            if len(literals := list(filter(None, map(self._literal, own)))) < len(own):
                return None
            terms.append((literals, weight))
        if len(terms) == 3 and (offset := total.get(())):
            for literals, weight in terms:
                if len(literals) == 1 and weight == -offset:  # c − c·y = c·¬y
                    terms = [term for term in terms if term[0] and term[0] is not literals]
                    terms.append(([(literals[0][0], -literals[0][1])], offset))
                    break
        if len({weight > 0 for _, weight in terms}) == 1:
            return TRUE if terms[0][1] > 0 else FALSE
        if len(terms) != 2:
            return self._by_exponentials(terms, strict)
        (lesser, loss), (greater, gain) = sorted(terms, key=lambda term: term[1])
        powers = Counter(greater)
        powers.subtract(lesser)
        return self._exceeds({each: power for each, power in powers.items() if power}, -loss / gain, strict)

    def _by_exponentials(self, terms: list[tuple[list[Literal], Rational]], strict: bool) -> Condition | None:
        """With one positive term the comparison is convex, and tangents bound it tightly on any box."""
        rivals = len(self._problem.outputs) * (self._problem.network.head is Head.SOFTMAX)
        if (total := cleared(terms, rivals)) is None:
            return None
        if len(signs := {weight > 0 for weight in total.values()}) < 2:
            return TRUE if True in signs or not (signs or strict) else FALSE
        sides: tuple[list[Values], list[Values]] = [], []
        for scores, weight in total.items():
            offset = enclose_log(Interval(abs(weight), abs(weight)), BITS)[(weight > 0) == self._widen]
            sides[weight > 0].append(weighted_sum([(ONE, self.signals.scores[at]) for at in scores], offset))
        return self._compared((), list(zip((ONE, -ONE), map(log_sum_exp, sides))), ZERO, strict)

    def _exceeds(self, powers: dict[Literal, int], ratio: Rational, strict: bool) -> Condition:
        """That the product of these powers is above the ratio."""
        if not powers:
            return TRUE if (ratio < 1 if strict else ratio <= 1) else FALSE
        if (min(powers.values()) > 0 and ratio >= 1) or (max(powers.values()) < 0 and ratio <= 1):
            return TRUE if max(powers.values()) < 0 else FALSE
        signals, exponents = self.signals, sorted(powers.values())
        if exponents == [-1, 1] and ratio == 1:  # both heads keep the order of the scores
            alike = len({sign for _, sign in powers}) == 1
            terms = [
                (-power * sign, signals.scores[at] if alike else signals.logit(at))
                for (at, sign), power in powers.items()
            ]
        elif exponents in ([1], [-1]):  # σ(z) = p exactly where z = ln(p / (1 − p))
            (((at, sign), power),) = powers.items()
            share = ratio**power
            terms, ratio = [(-power * sign, signals.logit(at))], (share / (1 - share)) ** power
        else:
            terms = [
                (Rational(power), surprisal(weighted_sum([(sign, signals.logit(at))])))
                for (at, sign), power in powers.items()
            ]
        low, high = enclose_log(Interval(1 / ratio, 1 / ratio), BITS)
        return self._compared((), terms, high if self._widen else low, strict)

    def _compared(
        self, inputs: Coefficients, terms: Sequence[tuple[Rational, Values]], bound: Rational, strict: bool
    ) -> Comparison:
        self.scores += [weighted_sum(terms)] if terms else []
        return Comparison(inputs, ((len(self.scores) - 1, ONE),) if terms else (), bound, strict)

    def _value(self, root: Formula) -> Values:
        """Of a formula without jumps."""

        def parts(node: Formula) -> Sequence[Formula]:
            return () if node in self._values or not node.args else self._piece(node).parts

        for node in postorder([root], parts):
            if node not in self._values:
                self._values[node] = self._computed(node)
        return self._values[root]

    def _computed(self, node: Formula) -> Values:
        if node in self._constants:
            return weighted_sum([], self._constants[node])
        if node in self._problem.inputs:
            return self.signals.inputs.take([self._problem.inputs[node]])
        if node in self._problem.outputs:
            return self.signals.output(self._problem.outputs[node])
        piece = self._piece(node)
        if not piece.arms:
            return product(*(self._values[part] for part in piece.parts))
        arms = [
            weighted_sum([(each, self._values[part]) for part, each in arm.weights.items()], arm.offset)
            for arm in piece.arms
        ]
        while len(arms) > 1:
            arms = [*arms[2:], minimum(*arms[:2])]
        return weighted_sum([(-ONE, arms[0])], ONE) if piece.negated else arms[0]


def _opens(node: Formula, monomial: Monomial) -> bool:
    """Multiplying a sum out would take more products, and loosen the bounds."""
    return node.op is Connective.PRODUCT or (len(monomial) == 1 and bool(node.args))
