"""The connectives of `.cl`, over atoms of the caller's choosing.

`!` binds tightest, then `,` (and), then `;` (or). A conditional is `(B|A)`. Comments are `//` and `/* */`.
"""

import re
from collections.abc import Callable
from typing import Self

from verify import limits
from verify.beliefs.base import Conditional
from verify.beliefs.proposition import BOTTOM, TOP, Kind, Proposition
from verify.core import deadline
from verify.core.tokens import Tokens
from verify.errors import InputError

CONSTANTS = {"Top": TOP, "Bottom": BOTTOM}
QUOTED = r'"(?:[^"]|"")*+"'
BRACKETED = rf'\[(?:[^\]\["]++|{QUOTED})*+\]'
"""The pattern of a threshold."""

_AND, _OR = Kind.AND, Kind.OR
_TOKENS_AT_ONCE = 4096

_SKIPPED = r"\s*+(?:/(?:/[^\n]*+|\*(?s:.*?)\*/)\s*+)*+"
_UNCLOSED_COMMENT = r"/\*(?s:.*)"


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def unquoted(token: str) -> str:
    return token[1:-1].replace('""', '"') if token.startswith('"') else token


class Reader(Tokens):
    """Reads propositions and conditionals.

    `atom_pattern` matches one whole atom and has no capturing group. `read_atom` gives a match its meaning.
    """

    def __init__(self, text: str, atom_pattern: str, read_atom: Callable[[str], Proposition]) -> None:
        self._read_atom = read_atom
        self._atom = re.compile(atom_pattern)
        super().__init__(text, re.compile(rf"{_SKIPPED}([(),;!|]|{_UNCLOSED_COMMENT}|{atom_pattern}|\S|\Z)"))
        self._atoms = dict(CONSTANTS)

    def forget_atoms(self) -> None:
        """Have every atom read afresh, because its meaning may have changed."""
        self._atoms = dict(CONSTANTS)

    def expected(self, what: str) -> InputError:
        if self.peek().startswith("/*"):
            return self.error("this comment is never closed")
        return super().expected(what)

    def conditional(self) -> Conditional:
        deadline.check()
        start, sides = self.position, []
        for mark in "(|)":
            if self.items[self.position] != mark:
                raise self.expected(repr(mark))
            self.position += 1
            if mark != ")":
                sides.append(self.proposition())
        return Conditional(sides[0], sides[1], "".join(self.items[start : self.position]))

    def proposition(self) -> Proposition:
        """`parts` stacks the finished operands of all open brackets.

        The innermost one's disjuncts start at `first_or`, and the conjuncts of its last at `first_and`.
        """
        tokens, position, atoms = self.items, self.position, self._atoms
        enclosing: list[tuple[int, int, bool]] = []
        parts: list[Proposition] = []
        first_or, first_and, negated, next_check = 0, 0, False, position + _TOKENS_AT_ONCE
        while True:
            token, position = tokens[position], position + 1
            if token == "(":
                if len(enclosing) >= limits.NESTING:
                    too_deep = f"brackets may be nested at most {limits.NESTING:,} deep"
                    raise self._at(position - 1).error(too_deep)
                enclosing.append((first_or, first_and, negated))
                first_or = first_and = len(parts)
                negated = False
                continue
            if token == "!":
                negated = not negated
                continue
            operand = atoms.get(token) or self._at(position - 1)._new_atom(token)
            while True:  # once for the atom, and once for each bracket that closes after it
                if position > next_check:
                    next_check += _TOKENS_AT_ONCE
                    deadline.check()
                token, position = tokens[position], position + 1
                if token == ")" and first_or == len(parts) and enclosing:  # brackets around one operand
                    first_or, first_and, outer = enclosing.pop()
                    negated ^= outer
                    continue
                operand, negated = ~operand if negated else operand, False
                if token == ",":
                    break
                if first_and < len(parts):
                    parts.append(operand)
                    operand = Proposition(_AND, tuple(parts[first_and:]))
                    del parts[first_and:]
                if token == ";":
                    first_and += 1
                    break
                if first_or < len(parts):
                    parts.append(operand)
                    operand = Proposition(_OR, tuple(parts[first_or:]))
                    del parts[first_or:]
                if not enclosing:
                    self.position = position - 1
                    return operand
                if token != ")":
                    raise self._at(position - 1).expected("')'")
                first_or, first_and, negated = enclosing.pop()
            parts.append(operand)

    def _at(self, position: int) -> Self:
        self.position = position
        return self

    def _new_atom(self, token: str) -> Proposition:
        if not self._atom.fullmatch(token):
            raise self.expected("an atom, '!' or '('")
        try:
            return self._atoms.setdefault(token, self._read_atom(token))
        except InputError as error:
            raise self.error(str(error)) from None
