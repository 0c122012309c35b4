"""The one tokeniser: a cursor over a text's tokens. Places are worked out only for an error."""

import re
from itertools import islice

from verify.errors import InputError

END = ""


class Tokens:
    """A token is a match of `pattern`, or of its one group. Those that start with `comment` are dropped."""

    def __init__(self, text: str, pattern: re.Pattern[str], comment: str = END) -> None:
        self._text, self._pattern, self._comment = text, pattern, comment
        self.items: list[str] = pattern.findall(text)
        if comment and comment in text:
            self.items = [token for token in self.items if token[0] != comment]
        self.position = 0

    def peek(self) -> str:
        return self.items[self.position] if self.position < len(self.items) else END

    def take(self) -> str:
        token = self.peek()
        self.position += 1
        return token

    def accept(self, token: str) -> bool:
        """Pass over `token` if it comes next."""
        found = self.peek() == token
        self.position += found
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.expected(repr(token) if token else "the end")

    def expected(self, what: str) -> InputError:
        return self.error(f"expected {what}, found {repr(self.peek()[:40]) if self.peek() else 'the end'}")

    def place(self) -> tuple[int, int]:
        """The line and column of the next token."""
        matches = (
            each for each in self._pattern.finditer(self._text) if each[0][:1] != (self._comment or None)
        )
        starts = (match.start(self._pattern.groups) for match in matches)
        offset = next(islice(starts, self.position, None), len(self._text.rstrip()))
        return self._text.count("\n", 0, offset) + 1, offset - self._text.rfind("\n", 0, offset)

    def error(self, message: object) -> InputError:
        line, column = self.place()
        return InputError(f"line {line}, column {column}: {message}")
