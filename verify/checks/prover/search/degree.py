"""The infimum of a formula's value over the valuations that satisfy the premises."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import Context
from dataclasses import dataclass, replace

from verify.checks.prover.problem.entailment import Entailment, Valuation
from verify.checks.prover.proof.direct import higher_bound, least_value
from verify.checks.prover.proof.logarithms import has_logarithms
from verify.checks.prover.search.engines import solve_exactly, solve_plainly
from verify.checks.prover.search.settle import settle
from verify.core import deadline
from verify.errors import OutOfTime, Undecided
from verify.exact import ONE, ZERO, Interval, Rational, simplest_between
from verify.exact.algebraic import Algebraic, Real, in_decimals
from verify.fuzzy.connectives import Connective
from verify.fuzzy.evaluate import value
from verify.solvers.smt import solve

_ROUGH, _TIGHT = Rational(1, 10**9), Rational(1, 10**30)
"""How far bisection goes before, and after, Z3 is asked for the infimum outright."""
_QUANTIFIER_SECONDS = 3


@dataclass(frozen=True)
class Infimum:
    method: str
    enclosure: Interval
    exact: Real | None
    attained: bool | None
    """None if that is not known."""
    lowest: Valuation | None
    """The best valuation that was found. None if no valuation satisfies the premises."""


def infimum(question: Entailment, engine: str) -> Infimum:
    """For a question that asks whether the goal can be less than 1. Raises `Undecided`."""
    first = settle(question, engine)
    if first.valuation is None:
        example = settle(replace(question, goal=None), engine).valuation
        return _exactly(first.method, ONE, example is not None, example)
    if question.is_like_a_network:
        return _linear(question, first.valuation, engine)
    if has_logarithms(question) and engine != "z3":
        # Raising every atom to a power does the same to the goal, and keeps the premises at 1.
        zero = settle(question.at_most(ZERO)).valuation
        return _exactly("Z3 on logarithms", ZERO, zero is not None, first.valuation if zero is None else zero)
    return _Bisection(question, first.valuation).run()


def _exactly(method: str, degree: Real, attained: bool, lowest: Valuation | None) -> Infimum:
    return Infimum(method, _enclosure(degree), degree, attained, lowest)


def _enclosure(number: Real, digits: int = 20) -> Interval:
    return number.enclosure(digits) if isinstance(number, Algebraic) else Interval(number, number)


def _value(question: Entailment, valuation: Valuation) -> Real:
    assert question.goal is not None
    return value(question.goal, valuation)


def _linear(question: Entailment, lowest: Valuation, engine: str) -> Infimum:
    """Z3's optimiser only proposes a minimum. An ordinary call then has to find nothing below it."""
    optimise = solve_plainly if engine == "z3" else solve_exactly
    with _reporting(lambda: Interval(ZERO, _value(question, lowest))):
        while True:
            lowest = optimise(question.at_most(_value(question, lowest)), lowest=True).valuation or lowest
            lower = settle(question.below(_value(question, lowest)), engine)
            if lower.valuation is None:
                return _exactly(lower.method, _value(question, lowest), True, lowest)
            lowest = lower.valuation


@contextmanager
def _reporting(known: Callable[[], Interval]) -> Iterator[None]:
    try:
        yield
    except OutOfTime:
        interval = Context().run(known)  # outside the limit, which evaluating would otherwise hit again
        raise OutOfTime(f"the time limit ran out with the degree known to lie in {interval}") from None


class _Bisection:
    """No valuation gives less than `low`, and `lowest` is the best that has been found."""

    _METHOD = "bisection with Z3"

    def __init__(self, question: Entailment, lowest: Valuation) -> None:
        self._question, self._lowest = question, lowest
        self._low = ZERO
        self._tried: set[Rational] = set()
        self._is_continuous = not (
            question.has_jumps or Connective.PRODUCT_IMPLIES in question.nonlinear_connectives
        )
        self._attained: bool | None = True if self._is_continuous else None

    def _known(self) -> Interval:
        return Interval(self._low, _enclosure(_value(self._question, self._lowest), 40).high)

    def run(self) -> Infimum:
        with _reporting(self._known):
            found = self._narrow_to(_ROUGH) or self._unattained() or self._minimum()
            found = found or self._narrow_to(_TIGHT) or self._unattained()
        return found or Infimum(self._METHOD, in_decimals(self._known()), None, self._attained, self._lowest)

    def _narrow_to(self, width: Rational) -> Infimum | None:
        """The simplest number in the interval is tried on the way, since a rational degree soon is that."""
        while True:
            if (guess := simplest_between(*self._known())) not in self._tried:
                self._tried.add(guess)
                if self._is_lower_bound(guess) and self._improves(self._question.at_most(guess)):
                    return _exactly(self._METHOD, guess, True, self._lowest)
            low, high = self._known()
            if high - low <= width:
                return None
            self._is_lower_bound(simplest_between((2 * low + high) / 3, (low + 2 * high) / 3))

    def _improves(self, question: Entailment) -> bool:
        valuation = solve_plainly(question).valuation
        self._lowest = valuation or self._lowest
        return valuation is not None

    def _is_lower_bound(self, bound: Rational) -> bool:
        if not self._improves(self._question.below(bound)):
            self._low = bound
        return self._low == bound

    def _unattained(self) -> Infimum | None:
        """`low` is the degree if no greater number is a lower bound."""
        if self._is_continuous or self._low not in self._tried:
            return None
        with suppress(Undecided), deadline.limit(_QUANTIFIER_SECONDS):
            if solve(higher_bound(self._question, self._low)) is None:
                return _exactly(self._METHOD, self._low, False, self._lowest)
        return None

    def _minimum(self) -> Infimum | None:
        """A valuation that no other beats gives the degree exactly, even an irrational one."""
        script, atoms, _ = least_value(self._question.at_most(self._known().high))
        with suppress(Undecided), deadline.limit(_QUANTIFIER_SECONDS):
            solution = solve(script)
            if solution is None:
                self._attained = False
                return None
            lowest = self._question.completed({name: solution[each] for name, each in atoms.items()})
            least = _value(self._question, lowest)
            if self._is_lower_bound(_enclosure(least).low):
                return _exactly(self._METHOD, least, True, lowest)
        return None
