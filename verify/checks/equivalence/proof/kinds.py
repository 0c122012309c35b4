"""What a certificate may take for granted of a typed domain, beyond its hull."""

from collections.abc import Iterable

from verify.checks.equivalence.proof.obligations import input_symbol, symbols_in
from verify.core.smtlib import Script
from verify.domains.domain import Domain
from verify.encoders.domains import encode_kinds
from verify.exact import Box


class KindFacts:
    """That an integer is whole, that a category is one choice, and that a missing number is 0."""

    def __init__(self, box: Box) -> None:
        self.all = encode_kinds(Script(), box, list(map(input_symbol, range(len(box)))))
        groups = (
            [[at for at in own if at is not None] for own in box.places] if isinstance(box, Domain) else []
        )
        self._peers = {place: group for group in groups for place in group}
        self._by_symbol: dict[str, list[str]] = {}
        for fact in self.all:
            self._by_symbol.setdefault(symbols_in(fact)[0], []).append(fact)

    def peers(self, places: Iterable[int]) -> set[int]:
        """These inputs, and the others of their features."""
        return {peer for place in places for peer in self._peers.get(place, [place])}

    def about(self, places: Iterable[int]) -> list[str]:
        return [fact for place in sorted(places) for fact in self._by_symbol.get(input_symbol(place), [])]
