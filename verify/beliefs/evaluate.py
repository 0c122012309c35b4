"""The plain evaluator of propositions. It shares nothing with the encoders."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from itertools import compress
from operator import and_, or_

from verify.beliefs.proposition import Kind, Proposition, Threshold
from verify.core import deadline
from verify.core.graph import fold

World = frozenset[str]
"""The atoms that are true."""


def holds(proposition: Proposition, world: World) -> bool:
    return bool(truth_table([proposition], [world])[proposition])


def truth_table(propositions: Iterable[Proposition], worlds: Sequence[World]) -> dict[Proposition, int]:
    """The values in all the worlds at once: bit i of each is the value in world i."""
    everywhere = (1 << len(worlds)) - 1
    atoms: dict[str, int] = defaultdict(int)
    for position, world in enumerate(worlds):
        for name in world:
            atoms[name] |= 1 << position

    def combine(node: Proposition, args: list[int]) -> int:
        if node.op is Kind.AND:
            return reduce(and_, args, everywhere)
        if node.op is Kind.OR:
            return reduce(or_, args, 0)
        if node.op is Kind.NOT:
            return everywhere ^ args[0]
        if node.op is Kind.ATOM:
            return atoms[node.payload]
        deadline.check()
        bits = (1 << position for position in range(len(worlds)))
        return sum(bit for bit in bits if _reaches(node.payload, map(bit.__and__, args)))

    return fold(propositions, combine)


def decided(propositions: Iterable[Proposition], known: Mapping[str, bool]) -> dict[Proposition, bool | None]:
    """Kleene's three-valued logic: None where the `known` atoms leave a connective open."""

    def combine(node: Proposition, args: list[bool | None]) -> bool | None:
        if node.op is Kind.ATOM:
            return known.get(node.payload)
        if node.op is Kind.NOT:
            return None if args[0] is None else not args[0]
        possible = [arg is not False for arg in args]
        if node.op is Kind.THRESHOLD:
            least, most = _reaches(node.payload, args), _reaches(node.payload, possible)
        else:
            connective = all if node.op is Kind.AND else any
            least, most = connective(args), connective(possible)
        return least if least == most else None

    return fold(propositions, combine)


def _reaches(threshold: Threshold, values: Iterable[object]) -> bool:
    from verify.exact import at_least_log  # plain bases never load the rationals

    return at_least_log(sum(compress(threshold.weights, values)) - threshold.bound, threshold.odds)
