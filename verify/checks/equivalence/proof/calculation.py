"""Settle an obligation by exact calculation: substitute its equations, and bound what is left by intervals.

This is a second, small copy of what the normal form does, on purpose: it imports none of that, and sees only
an obligation's text. It may fail to settle a true obligation, which then goes to Z3.
"""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from verify.checks.equivalence.proof.linear import (
    CONSTANT,
    Atom,
    Call,
    Linear,
    LinearReader,
    Relation,
    Unsupported,
    combined,
)
from verify.core import deadline
from verify.exact import ONE, ZERO, Rational

_Ranges = dict[Atom, tuple[Rational, Rational]]
_UNITY: Linear = {CONSTANT: ONE}


class _Facts(NamedTuple):
    """Some consequences of a premise."""

    equations: dict[Atom, Linear]
    ranges: _Ranges


class Calculator:
    """Takes well-sorted terms. Obligations share most of their premises, so each is read only once."""

    def __init__(self) -> None:
        self._read, self._facts = cache(LinearReader().relations), cache(self._consequences)

    def settles(self, premises: Iterable[str], claim: str) -> bool:
        """True only if the premises imply the claim."""
        equations, ranges = facts = _Facts({}, {})
        for own_equations, own_ranges in map(self._facts, premises):
            equations |= own_equations
            ranges |= own_ranges
        try:
            return all(map(_Calculation(facts).confirms, self._read(claim)))
        except (Unsupported, RecursionError):
            return False

    def _consequences(self, premise: str) -> _Facts:
        equations, ranges = facts = _Facts({}, {})
        try:
            relations = self._read(premise)
        except Unsupported:
            return facts
        for subject, equal, ends in relations:
            if ends:
                ranges |= _ranges_given(subject, *ends)
                if len(subject) == 1 and (symbol := next(iter(subject))) in equations:
                    ranges |= _ranges_given(combined([(subject[symbol], equations[symbol])]), *ends)
            elif len(subject) == 1 and CONSTANT not in subject:
                [(symbol, factor)] = subject.items()
                equations[symbol] = combined([(1 / factor, equal)])
        return facts


def _ranges_given(form: Linear, low: Rational, high: Rational) -> _Ranges:
    """What low ≤ form ≤ high says of the form's atom, if it has just one."""
    if len(form) - (CONSTANT in form) != 1:
        return {}
    [atom] = form.keys() - {CONSTANT}
    first, second = ((end - form.get(CONSTANT, ZERO)) / form[atom] for end in (low, high))
    return {atom: (first, second) if form[atom] > 0 else (second, first)}


class _Calculation:
    """Under the facts, each returned form equals the term asked for, and each atom is in its range."""

    def __init__(self, facts: _Facts) -> None:
        self._equations, self._ranges = facts
        self._ranges[CONSTANT] = ONE, ONE
        self._values: dict[Atom, Linear] = {}
        self._calls: dict[tuple[str, frozenset[Atom]], list[Call]] = {}
        """Those that stay as atoms, by their function and the atoms of their argument."""

    def confirms(self, relation: Relation) -> bool:
        form = self._substituted(relation.subject)
        if not relation.ends:
            return form == self._substituted(relation.equal)
        low, high = self._end(form, upper=False), self._end(form, upper=True)
        return low is not None and high is not None and relation.ends[0] <= low and high <= relation.ends[1]

    def _substituted(self, term: Linear) -> Linear:
        if self._equations.keys().isdisjoint(term) and Call not in map(type, term):
            return term
        return combined(zip(term.values(), map(self._value, term)))

    def _value(self, atom: Atom) -> Linear:
        if (form := self._values.get(atom)) is None:
            form = self._values[atom] = {atom: ONE}  # which also ends a circle of equations
            if isinstance(atom, Call):
                form = self._values[atom] = self._called(atom.function, self._substituted(atom.argument))
            elif atom in self._equations:
                form = self._values[atom] = self._substituted(self._equations[atom])
                if atom in self._ranges and form is not self._equations[atom]:
                    self._narrow(_ranges_given(form, *self._ranges[atom]))
        return form

    def _narrow(self, ranges: _Ranges) -> None:
        for atom, (low, high) in ranges.items():
            old_low, old_high = self._ranges.get(atom, (low, high))
            self._ranges[atom] = max(low, old_low), min(high, old_high)

    def _called(self, function: str, argument: Linear) -> Linear:
        if function == "relu":
            return self._relu(argument)
        if function == "squash":
            return self._squash(argument)
        if (high := self._end(argument, upper=True)) is not None and high <= ONE:
            return argument
        return combined([(ONE, _UNITY), (-ONE, self._relu(combined([(ONE, _UNITY), (-ONE, argument)])))])

    def _relu(self, argument: Linear) -> Linear:
        """relu(c·t) is c·relu(t) for c > 0, and c·t − c·relu(t) for c < 0."""
        for call, ratio in self._multiples("relu", argument):
            return {call: ratio} if ratio > 0 else combined([(ONE, argument), (-ratio, {call: ONE})])
        if (high := self._end(argument, upper=True)) is not None and high <= 0:
            return {}
        if (low := self._end(argument, upper=False)) is not None and low >= 0:
            return argument
        return self._new("relu", argument, None if high is None else (ZERO, high))

    def _squash(self, argument: Linear) -> Linear:
        """It is odd."""
        for call, ratio in self._multiples("squash", argument):
            if abs(ratio) == ONE:
                return {call: ratio}
        return self._new("squash", argument, (-ONE, ONE)) if argument else {}

    def _multiples(self, function: str, argument: Linear) -> Iterable[tuple[Call, Rational]]:
        """The earlier calls for which this argument is a ratio times theirs."""
        for call in self._calls.get((function, frozenset(argument)), ()):
            deadline.check()
            first = next(iter(argument))
            ratio = argument[first] / call.argument[first]
            if argument == combined([(ratio, call.argument)]):
                yield call, ratio

    def _new(self, function: str, argument: Linear, ends: tuple[Rational, Rational] | None) -> Linear:
        call = Call(function, argument)
        self._calls.setdefault((function, frozenset(argument)), []).append(call)
        if ends:
            self._ranges[call] = ends
        return {call: ONE}

    def _end(self, form: Linear, upper: bool) -> Rational | None:
        """A bound, unless an atom has no range."""
        total, ranges = ZERO, self._ranges
        try:
            for atom, factor in form.items():
                if end := ranges[atom][(factor > ZERO) is upper]:
                    total += factor * end
        except KeyError:
            return None
        return total
