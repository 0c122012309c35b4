"""A polynomial in a network's outputs, multiplied by the head's denominators: a sum of exponentials."""

from collections import Counter
from collections.abc import Iterable, Sequence

from verify.exact import ZERO, Rational

Literal = tuple[int, Rational]
"""An output, and −1 if it is negated, else 1."""
Exponentials = dict[tuple[int, ...], Rational]
"""Each key lists the scores whose sum is an exponent."""

_MOST_TERMS = 200


def cleared(terms: Sequence[tuple[list[Literal], Rational]], rivals: int) -> Exponentials | None:
    """A sum with the polynomial's sign, unless it is long. A softmax has `rivals`, and a sigmoid none."""

    def group(output: int) -> tuple[tuple[int, ...], ...]:
        return tuple((each,) for each in range(rivals)) or ((), (output,))

    degrees = [Counter(group(output) for output, _ in literals) for literals, _ in terms]
    common: Counter[tuple[tuple[int, ...], ...]] = Counter()
    for each in degrees:
        common |= each
    total: list[tuple[tuple[int, ...], Rational]] = []
    for (literals, weight), own in zip(terms, degrees):
        numerators = [[each for each in group(at) if (each == (at,)) == (sign > 0)] for at, sign in literals]
        term: Exponentials = {(): weight}
        for factor in (*numerators, *(common - own).elements()):
            term = _summed((key + other, each) for key, each in term.items() for other in factor)
            if len(term) > _MOST_TERMS:
                return None
        total += term.items()
    return _summed(total)


def _summed(terms: Iterable[tuple[tuple[int, ...], Rational]]) -> Exponentials:
    total: Exponentials = {}
    for key, weight in terms:
        own = tuple(sorted(key))
        total[own] = total.get(own, ZERO) + weight
    return {key: weight for key, weight in total.items() if weight}
