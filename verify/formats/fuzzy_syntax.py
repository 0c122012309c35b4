"""Formulas and terms as text. The parser keeps its own stack, so no depth overflows Python's."""

import json
import re
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple

from verify import limits
from verify.core import deadline
from verify.core.graph import building
from verify.core.tokens import Tokens
from verify.errors import InputError, located
from verify.exact import ONE, Rational, parse_number
from verify.fuzzy.connectives import Connective, Operation
from verify.fuzzy.formula import Formula, atom, constant
from verify.fuzzy.model import Body
from verify.fuzzy.notation import BARE_NAME, INFIX, PREFIX_BINDING, Grouping, misreading, name_text
from verify.fuzzy.term import Term, number, relu, variable

# The letter of →L, →P and →G belongs to the arrow only before an operand, so that Q→P can end in the atom P.
_TOKEN = re.compile(
    rf"""(?=\S)(?: [0-9]+/[0-9]+ | (?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)? | \([-+*−]\)
    | Δ+(?=[0-9]+[./]) | {BARE_NAME.pattern}
    | "(?:[^"\\\n]|\\.)*+"? | <->
    | (?:→_?[LPG]|->_?G)(?!\w)(?=\s*(?:[\w"~¬.⊤⊥]|\((?![-+*−]\)))) | [-=]> | \#.* | \S)""",
    re.VERBOSE,
)
_NAMED_NUMBERS = {"½": "1/2", "⊤": "1", "⊥": "0"}
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_LOWERED = str.maketrans(_RAISED, "0123456789")
_FRACTION = re.compile(r"[0-9]{1,999}/[1-9][0-9]{0,999}")


class _Operator(NamedTuple):
    binding: int
    grouping: Grouping
    op: Any
    """The connective or operation, or for a prefix the function that applies it."""
    subtracts: bool = False


_Pending = list[tuple[_Operator, list[Any]]]
"""The open operators. Each has the operands that it has collected, and awaits one more."""

_BRACKET = _Operator(0, Grouping.NEITHER, None)


@dataclass(frozen=True)
class Language(Generic[Body]):
    node: type[Body]
    name: Callable[[str], Body]
    number: Callable[[Any], Body]
    weighting: tuple[Any, Any]
    """The operators of a number and of a product."""
    prefixes: Mapping[str, _Operator]
    infixes: Mapping[str, _Operator]


def _prefix(apply: Callable[[Any], Any]) -> _Operator:
    return _Operator(PREFIX_BINDING, Grouping.RIGHT, apply)


def _infixes(kind: type, other_spellings: Mapping[str, str]) -> dict[str, _Operator]:
    table = {
        spelling: _Operator(notation.binding, notation.grouping, op)
        for op, notation in INFIX.items()
        if isinstance(op, kind)
        for spelling in (notation.ascii, notation.unicode)
    }
    return table | {other: table[usual] for other, usual in other_spellings.items()}


_DELTA, _DELTA_WORDS = _prefix(Formula.delta), ("Δ", "delta", "Delta")

FORMULAS = Language(
    Formula,
    atom,
    constant,
    (Connective.CONSTANT, Connective.PRODUCT),
    {"(": _BRACKET} | dict.fromkeys("~¬", _prefix(Formula.__invert__)),
    _infixes(
        Connective,
        {"→": "->", "→_L": "->", "→_P": "=>", "→_G": "->G", "->_G": "->G", "⇒": "=>", "(−)": "(-)", "·": "*"},
    ),
)
TERMS = Language(
    Term,
    variable,
    number,
    (Operation.NUMBER, Operation.PRODUCT),
    {"(": _BRACKET, "+": _prefix(lambda term: term)}
    | dict.fromkeys("-−", _prefix(Term.__neg__))
    | dict.fromkeys(["relu", "ReLU", "Relu", "RELU"], _prefix(relu)),
    _infixes(Operation, {"×": "*"})
    | dict.fromkeys("-−", _Operator(INFIX[Operation.SUM].binding, Grouping.CHAIN, Operation.SUM, True)),
)


class StatementTokens(Tokens):
    """The tokens of one statement, whose line its file knows."""

    def __init__(self, text: str) -> None:
        super().__init__(text, _TOKEN, comment="#")

    def advance(self, depth: int) -> None:
        deadline.check()
        if depth > limits.NESTING:
            raise self.error(f"nested deeper than the limit of {limits.NESTING:,}")
        self.position += 1

    def following(self) -> str:
        """The token after the next."""
        return "".join(self.items[self.position + 1 : self.position + 2])

    def take_name(self) -> str:
        name = _name(self.peek())
        if name is None:
            raise self.expected('a name (one with spaces or signs goes in "double quotes")')
        self.position += 1
        return name

    def error(self, message: object) -> InputError:
        return InputError(f"column {self.place()[1]}: {message}")


def _name(token: str) -> str | None:
    if not token.startswith('"'):
        return token if BARE_NAME.fullmatch(token) else None
    try:
        name = json.loads(token, strict=False)
        name.encode()
    except ValueError:
        raise InputError(f"the quoted name {token[:40]!r} is unclosed or has a bad escape") from None
    return name


class Parser(Generic[Body]):
    """Reads expressions. `resolve` gives the meaning of a name.

    A word that could be misread, such as `x₁`, needs quotes, unless the same file has `declared` it a name.
    `Δp` and `p²` are refused if they are `known` as names from elsewhere.
    """

    def __init__(
        self,
        language: Language[Body],
        resolve: Callable[[str], Body],
        declared: Container[str] = (),
        known: Callable[[str], bool] = lambda _: False,
    ) -> None:
        self._declared, self._known = declared, known
        self._has_formulas = language.node is Formula
        self._language: Language[Body] = language
        self._resolve: Callable[[str], Body] = resolve
        self._leaves: dict[str, Body] = {}

    def expression(self, tokens: StatementTokens) -> Body:
        """All the remaining tokens, by operator precedence."""
        prefixes, infixes = self._language.prefixes, self._language.infixes
        pending: _Pending = [(_BRACKET, [])]
        operand: Body | None = None
        while token := tokens.peek():
            if operand is None:
                if token in prefixes:
                    pending.append((prefixes[token], []))
                elif token in _DELTA_WORDS and self._has_formulas and tokens.following() == "(":
                    pending.append((_DELTA, []))
                else:
                    operand = self._leaves.get(token) or self._word(token, pending, tokens)
            elif token in infixes:
                self._open(infixes[token], operand, pending, tokens)
                if infixes[token].grouping is Grouping.CHAIN and not infixes[token].subtracts:
                    self._take_run(pending[-1][1], tokens)
                operand = None
            elif self._has_formulas and _is_exponent(token):
                tokens.accept("^")
                operand = _power(operand, tokens.peek(), tokens)
            elif token == ")":
                operand = self._close(operand, pending, 0)
                if len(pending) == 1:
                    raise tokens.error("this ')' closes nothing")
                pending.pop()
            else:
                raise tokens.expected(f"one of {' '.join(filter(str.isascii, infixes))}")
            tokens.advance(len(pending))
        if operand is None:
            raise tokens.expected("a name, a number or '('")
        operand = self._close(operand, pending, 0)
        if len(pending) > 1:
            raise tokens.expected("')'")
        return operand

    def _take_run(self, operands: list[Body], tokens: StatementTokens) -> None:
        """A short cut through `NAME (+)` and `FRACTION * NAME (+)`, which are nearly all of a long chain."""
        node, (constant, product) = self._language.node, self._language.weighting
        items, position, leaves = tokens.items, tokens.position, self._leaves
        joint = items[position]
        while position + 4 < len(items):
            first, second, third, fourth = items[position + 1 : position + 5]
            if second == joint and first in leaves:
                operands.append(leaves[first])
                position += 2
                continue
            weighted = second == "*" and fourth == joint and third in leaves and _FRACTION.fullmatch(first)
            if not weighted or (weight := Rational(first)) > ONE:
                break
            operands.append(node(product, (node(constant, (), weight), leaves[third])))
            position += 4
        tokens.position = position

    def _word(self, token: str, pending: _Pending, tokens: StatementTokens) -> Any:
        """Unicode takes Δ and ² for parts of a word. None if the word is only Δs."""
        raised = token.lstrip("Δ")
        core = raised.rstrip(_RAISED)
        is_name = token in self._declared or self._known(token)
        if core == token or is_name or not self._has_formulas or (raised and not core):
            return self._leaf(token, tokens)
        pending += [(_DELTA, [])] * (len(token) - len(raised))
        leaf = self._leaf(core, tokens) if core else None
        return leaf if core == raised else _power(leaf, raised[len(core) :], tokens)

    def _leaf(self, token: str, tokens: StatementTokens) -> Body:
        try:
            if token[0] in "0123456789." or token in _NAMED_NUMBERS:
                leaf = self._language.number(parse_number(_NAMED_NUMBERS.get(token, token)))
            elif (name := _name(token)) is not None:
                if name == token and name not in self._declared and (doubt := misreading(name)):
                    raise InputError(f"{doubt}; if a name is meant, put it in quotes: {name_text(name)[:80]}")
                leaf = self._resolve(name)
            else:
                raise InputError(f"expected a name, a number or '(', found {token!r}")
        except InputError as error:
            raise tokens.error(error) from None
        self._leaves[token] = leaf
        return leaf

    def _open(self, new: _Operator, operand: Any, pending: _Pending, tokens: StatementTokens) -> None:
        operand = self._close(operand, pending, new.binding)
        last, operands = pending[-1]
        if last.binding != new.binding or new.grouping is Grouping.RIGHT:
            pending.append((new, [operand]))
        elif new.grouping is Grouping.CHAIN and new.op is last.op:
            operands.append(-operand if last.subtracts else operand)
            pending[-1] = (new, operands)
        elif new.grouping is Grouping.NEITHER:
            raise tokens.error("<-> is not associative here, so a chain of them needs brackets")
        else:
            operand = self._close(operand, pending, new.binding - 1)
            pending.append((new, [operand]))

    def _close(self, operand: Any, pending: _Pending, binding: int) -> Any:
        """Apply every open operator that binds tighter than this."""
        while pending[-1][0].binding > binding:
            operator, operands = pending.pop()
            if operands:
                operands.append(-operand if operator.subtracts else operand)
                operand = self._language.node(operator.op, tuple(operands))
            else:
                operand = operator.op(operand)
        return operand


def _is_exponent(token: str) -> bool:
    return token == "^" or (bool(token) and not token.strip(_RAISED))


def _power(base: Any, exponent: str, tokens: StatementTokens) -> Any:
    """The cursor is on the token that ends in the exponent."""
    digits = exponent.translate(_LOWERED)
    try:
        power = base ** (int(digits) if re.fullmatch("[0-9]{1,9}", digits) else -1)
    except InputError as error:
        raise tokens.error(error) from None
    if _is_exponent(tokens.following()):
        raise tokens.error("a power of a power needs brackets")
    return power


def parse_formula(text: str, resolve: Callable[[str], Formula] = atom, names: Container[str] = ()) -> Formula:
    """One formula, after any `let NAME = FORMULA` lines. Other names are atoms unless `resolve` is given.

    `names` are those of a model, among which there may be one such as "Δt".
    """
    return _parse(text, FORMULAS, resolve, names)


def parse_term(text: str) -> Term:
    """One term, after any `let NAME = TERM` lines."""
    return _parse(text, TERMS, variable)


@building()
def _parse(
    text: str, language: Language[Body], resolve: Callable[[str], Body], known: Container[str] = ()
) -> Body:
    names: dict[str, Body] = {}
    defined: set[str] = set()

    def meaning(name: str) -> Body:
        if name not in names:
            names[name] = resolve(name)
        return names[name]

    parser = Parser(language, meaning, known=lambda word: word in known or word in defined)
    lines = text.strip().split("\n")
    for index, line in enumerate(lines):
        tokens = StatementTokens(line)
        if tokens.items[2:3] == ["="] and tokens.accept("let"):
            with located(f"line {index + 1}"):
                name = tokens.take_name()
                tokens.expect("=")
                body = parser.expression(tokens)
                if name in names:
                    raise InputError(f"the name {name[:80]!r} is already in use")
                names[name] = body
                defined.add(name)
        elif tokens.items:
            return parser.expression(
                tokens if index + 1 == len(lines) else StatementTokens("\n".join(lines[index:]))
            )
    raise InputError(f"there is no {language.node.__name__.lower()}")
