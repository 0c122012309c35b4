"""Read `.cl` belief bases and queries, with two extensions: quoted names and threshold constraints."""

import re
from collections.abc import Iterable

from verify.beliefs.base import BeliefBase, Conditional
from verify.beliefs.proposition import Proposition, Threshold, at_least, atom
from verify.core import deadline, files
from verify.core.graph import building
from verify.core.tokens import END
from verify.errors import InputError, located, unknown_name
from verify.formats.connectives import BRACKETED, CONSTANTS, QUOTED, Reader, unquoted

BARE_NAME = r"[\w-]++"
KEYWORDS = ("signature", "conditionals")

_NAME = rf"{BARE_NAME}|{QUOTED}"
_ATOM = rf"{_NAME}|{BRACKETED}"
_NUMBER = r"[\d.][\d./]*+(?:[eE][-+]?\d++)?"
_TERM = rf"\s*+([-+]?)\s*+(?:({_NUMBER})\s*+\*\s*+)?(!?)\s*+({_NAME})"
_BOUND = rf"\s*+>=\s*+([-+]?{_NUMBER})\s*+(?:\+\s*+ln\(\s*+({_NUMBER})\s*+\)\s*+)?\]"
_is_name = re.compile(_NAME).fullmatch


def read_base(path: files.FileName, name: str | None = None) -> BeliefBase:
    text = files.read_text(path)
    with located(path):
        return pick_base(parse_bases(text), name)


def pick_base(bases: list[BeliefBase], name: str | None) -> BeliefBase:
    """The only base, or the one with this name."""
    by_name = {base.name: base for base in bases}
    if name is None and len(bases) > 1:
        raise InputError(f"holds several bases; pick one with --base: {', '.join(list(by_name)[:16])}")
    if name is not None and name not in by_name:
        raise unknown_name("base", name, by_name)
    return bases[0] if name is None else by_name[name]


@building()
def parse_bases(text: str) -> list[BeliefBase]:
    return _Parser(text, None).bases()


@building()
def parse_queries(text: str, signature: Iterable[str] | None = None) -> list[Conditional]:
    """A list of conditionals, or those of whole bases. Their atoms must be in the signature, if given."""
    parser = _Parser(text, signature)
    if parser.peek() == "signature":
        return [conditional for base in parser.bases() for conditional in base.conditionals]
    return parser.conditionals(until=END)


def parse_conditional(text: str, signature: Iterable[str] | None = None) -> Conditional:
    parser = _Parser(text, signature)
    conditional = parser.conditional()
    parser.expect(END)
    return conditional


def parse_proposition(text: str, signature: Iterable[str] | None = None) -> Proposition:
    parser = _Parser(text, signature)
    proposition = parser.proposition()
    parser.expect(END)
    return proposition


def parse_names(text: str) -> tuple[str, ...]:
    parser = _Parser(text, None)
    names = parser.names(until=END)
    parser.expect(END)
    return names


class _Parser(Reader):
    def __init__(self, text: str, signature: Iterable[str] | None) -> None:
        super().__init__(text, _ATOM, self._read_operand)
        self._given = signature is not None
        self._declared = None if signature is None else frozenset(signature)

    def bases(self) -> list[BeliefBase]:
        bases: dict[str, BeliefBase] = {}
        signature = self._signature()
        while not bases or self.peek() != END:
            if bases and self.peek() == "signature":
                signature = self._signature()
            if not self.accept("conditionals") and not bases:
                raise self.expected("',' or 'conditionals'")
            name = self._new_name("base", bases)
            self.expect("{")
            bases[name] = BeliefBase(signature, tuple(self.conditionals(until="}")), name)
            self.expect("}")
        return list(bases.values())

    def conditionals(self, until: str) -> list[Conditional]:
        found = []
        while (token := self.peek()) != until:
            if token != "(":
                raise self.expected("a conditional such as (b|a)" + (until and f", or {until!r}"))
            found.append(self.conditional())
            self.accept(",")
        return found

    def names(self, until: str) -> tuple[str, ...]:
        found: dict[str, None] = {}
        while (token := self.peek()) != until:
            if token in CONSTANTS:
                raise self.error(f"{token} is a constant, and can't be the name of an atom")
            found[self._new_name("atom", found)] = None
            if not self.accept(","):
                break
        return tuple(found)

    def _signature(self) -> tuple[str, ...]:
        self.expect("signature")
        signature = self.names(until="conditionals")
        if not self._given:
            self._declared = frozenset(signature)
            self.forget_atoms()
        return signature

    def _new_name(self, what: str, taken: Iterable[str]) -> str:
        deadline.check()
        if not _is_name(token := self.peek()):
            raise self.expected(f"the name of the next {what}")
        if (name := unquoted(token)) in taken:
            raise self.error(f"the {what} {token[:80]} is listed twice")
        self.position += 1
        return name

    def _read_operand(self, token: str) -> Proposition:
        if token.startswith("["):
            return self._read_threshold(token)
        if token in CONSTANTS:
            return CONSTANTS[token]
        name = unquoted(token)
        if self._declared is not None and name not in self._declared:
            raise unknown_name("atom", name, sorted(self._declared))
        return atom(name)

    def _read_threshold(self, token: str) -> Proposition:
        from verify.exact import ONE, ZERO, parse_number  # plain bases never load the rationals

        deadline.check()
        literals, weights, shift, position = [], [], ZERO, 1
        next_term = re.compile(_TERM).match
        while (term := next_term(token, position)) and (term[1] or position == 1):
            sign, number, negation, name = term.groups()
            weight, literal = parse_number(number) if number else ONE, self._read_operand(name)
            if sign == "-":  # −w·a is w·!a − w
                shift += weight
            if weight:
                literals.append(~literal if (sign == "-") != bool(negation) else literal)
                weights.append(weight)
            position = term.end()
        if not (bound := re.compile(_BOUND).fullmatch(token, position)):
            raise InputError(
                f"can't read {token[position:].strip()[:40]!r}; "
                "a threshold looks like [2*a + 0.5*!b >= 1.5 + ln(7/3)]"
            )
        odds = parse_number(bound[2]) if bound[2] else ONE
        if not odds:
            raise InputError("ln(0) is not a number")
        return at_least(literals, Threshold(tuple(weights), parse_number(bound[1]) + shift, odds))
