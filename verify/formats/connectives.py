"""The connectives of `.cl`, over atoms of the caller's choosing.

`!` binds tightest, then `,` (and), then `;` (or). A conditional is `(B|A)`. Comments are `//` and `/* */`.
"""

import re
from collections.abc import Callable
from itertools import count, islice

from verify import deadline, limits
from verify.beliefs.base import Conditional
from verify.beliefs.proposition import BOTTOM, TOP, Proposition, all_of, any_of
from verify.errors import InputError

CONSTANTS = {"Top": TOP, "Bottom": BOTTOM}
END = ""

_SKIPPED = r"(?:\s++|//[^\n]*+|/\*(?s:.*?)\*/)*+"
_UNCLOSED_COMMENT = r"/\*(?s:.*)"


class Reader:
    """A cursor over the tokens of a text.

    `atom_pattern` matches one whole atom and has no capturing group. `read_atom` gives a match its meaning.
    """

    def __init__(self, text: str, atom_pattern: str, read_atom: Callable[[str], Proposition]) -> None:
        self._text, self._read_atom = text, read_atom
        self._atom = re.compile(atom_pattern)
        self._token = re.compile(rf"{_SKIPPED}([(),;!|]|{_UNCLOSED_COMMENT}|{atom_pattern}|\S|\Z)")
        self._tokens: list[str] = self._token.findall(text)
        self._atoms = dict(CONSTANTS)
        self._position = 0

    @property
    def next(self) -> str:
        return self._tokens[self._position]

    def take(self) -> str:
        self._position += 1
        return self._tokens[self._position - 1]

    def skip(self, token: str) -> bool:
        """Pass over `token` if it comes next."""
        found = self.next == token
        self._position += found
        return found

    def expect(self, token: str) -> None:
        if not self.skip(token):
            raise self.expected(repr(token))

    def finish(self) -> None:
        if self.next != END:
            raise self.expected("nothing more")

    def forget_atoms(self) -> None:
        """Have every atom read afresh, because its meaning may have changed."""
        self._atoms = dict(CONSTANTS)

    def expected(self, what: str) -> InputError:
        if self.next.startswith("/*"):
            return self.error("this comment is never closed")
        return self.error(f"expected {what}, found {repr(self.next[:40]) if self.next else 'the end'}")

    def error(self, message: str) -> InputError:
        """An error at the next token. Places are worked out only now, which keeps reading fast."""
        offset = next(islice(self._token.finditer(self._text), self._position, None)).start(1)
        line, column = self._text.count("\n", 0, offset) + 1, offset - self._text.rfind("\n", 0, offset)
        return InputError(f"line {line}, column {column}: {message}")

    def conditional(self) -> Conditional:
        deadline.check()
        start = self._position
        self.expect("(")
        consequent = self.proposition()
        self.expect("|")
        premise = self.proposition()
        self.expect(")")
        return Conditional(consequent, premise, "".join(self._tokens[start : self._position]))

    def proposition(self) -> Proposition:
        enclosing: list[tuple[list[Proposition], list[Proposition], bool]] = []
        disjuncts: list[Proposition] = []
        conjuncts: list[Proposition] = []
        operand, negated, tokens = None, False, self._tokens
        for position in count(self._position):
            self._position, token = position, tokens[position]
            if not position % 4096:
                deadline.check()
            if operand is None:
                if token == "(":
                    if len(enclosing) >= limits.NESTING:
                        raise self.error(f"brackets may be nested at most {limits.NESTING:,} deep")
                    enclosing.append((disjuncts, conjuncts, negated))
                    disjuncts, conjuncts, negated = [], [], False
                elif token == "!":
                    negated = not negated
                else:
                    operand = self._atoms.get(token) or self._new_atom(token)
                continue
            conjuncts.append(~operand if negated else operand)
            operand, negated = None, False
            if token == ",":
                continue
            disjuncts.append(all_of(conjuncts))
            if token == ";":
                conjuncts = []
            elif token == ")" and enclosing:
                operand = any_of(disjuncts)
                disjuncts, conjuncts, negated = enclosing.pop()
            else:
                break
        if enclosing:
            raise self.expected("')'")
        return any_of(disjuncts)

    def _new_atom(self, token: str) -> Proposition:
        if not self._atom.fullmatch(token):
            raise self.expected("an atom, '!' or '('")
        try:
            return self._atoms.setdefault(token, self._read_atom(token))
        except InputError as error:
            raise self.error(str(error)) from None
