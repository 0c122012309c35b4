"""Formulas and terms as ASCII, Unicode or LaTeX, with shared parts named so that the size is linear."""

import math
import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import count
from typing import Any

from verify.core import deadline
from verify.core.graph import Node, building, fold, postorder
from verify.core.text import counted
from verify.errors import unknown_name
from verify.exact import Rational, number_text
from verify.fuzzy.connectives import Connective, Operation
from verify.fuzzy.notation import INFIX, PREFIX_BINDING, Grouping, Style, name_text, names_in
from verify.fuzzy.weights import NUMBERS, PRODUCTS, unweighted

_LONGEST_TREE = 200
_LONGEST_LINE = 300
_NOT = {"ascii": "~", "unicode": "¬", "latex": r"\neg "}
_RELU = {"ascii": "relu(", "unicode": "ReLU(", "latex": r"\operatorname{ReLU}("}
_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "\n": " "}
    | {"|": r"\textbar{}", "<": r"\textless{}", ">": r"\textgreater{}"}
)

_Piece = str | Node[Any]


@building()
def expression_text(root: Node[Any], style: Style) -> str:
    sizes: dict[Node[Any], int] = fold([root], lambda _, below: min(_LONGEST_TREE, 1 + sum(below)))
    shared = name_shared([root], {}, set(names_in([root]))) if sizes[root] == _LONGEST_TREE else {}
    printer = Printer(style)
    if not shared:
        return printer.text(root)
    definitions = [(printer.name(name), printer.define(node, name)) for node, name in shared.items()]
    if style != "latex":
        return "".join(f"let {name} = {body}\n" for name, body in definitions) + printer.text(root)
    rows = "".join(f"{name} &= {body} \\\\\n" for name, body in definitions)
    return f"\\begin{{aligned}}\n{rows}& {printer.text(root)}\n\\end{{aligned}}"


def brief_text(root: Node[Any]) -> str:
    """One line: the whole expression, or how it starts and how large it is."""
    text = Printer("ascii").text(root, _LONGEST_LINE)
    if len(text) <= _LONGEST_LINE:
        return text
    return f"{text[:_LONGEST_LINE]} … ({counted(sum(1 for _ in postorder([root])), 'distinct part')})"


def name_shared(
    roots: Sequence[Node[Any]], given: Mapping[Any, str], taken: Container[str]
) -> dict[Node[Any], str]:
    """The given names, and fresh ones for what else is used twice, each after those that it mentions."""
    uses = Counter(roots)

    def counted_arguments(node: Node[Any]) -> list[Node[Any]]:
        arguments = unweighted(node)
        uses.update(arguments)
        return arguments

    inner = [node for node in postorder([*given, *roots], counted_arguments) if node.args]
    fresh = (name for number in count(1) if (name := f"t{number}") not in taken)
    names: dict[Node[Any], str] = {}
    for node in inner:
        negates_a_word = node.op is Connective.NOT and (not node.args[0].args or node.args[0] in names)
        if node in given:
            names[node] = given[node]
        elif uses[node] > 1 and not negates_a_word:
            names[node] = next(fresh)
    return names


class Printer:
    """Writes expressions, using a node's name once it has been defined."""

    def __init__(self, style: Style) -> None:
        if style not in _NOT:
            raise unknown_name("style", style, _NOT)
        self._style = style
        self._symbols = {op: f" {getattr(notation, style)} " for op, notation in INFIX.items()}
        self._words: dict[Node[Any], str] = {}

    def name(self, name: str) -> str:
        if self._style != "latex":
            return name_text(name)
        if match := re.fullmatch(r"([A-Za-z])(\d*)", name, re.ASCII):
            return f"{match[1]}_{{{match[2]}}}" if match[2] else name
        return rf"\text{{{name.translate(_LATEX_ESCAPES)}}}"

    def define(self, node: Node[Any], name: str) -> str:
        """The node's text, for the last time."""
        text = self.text(node)
        self._words[node] = self.name(name)
        return text

    def text(self, root: Node[Any], most_pieces: float = math.inf) -> str:
        """It breaks off after more than `most_pieces` words and signs."""
        deadline.check()
        written: list[str] = []
        stack: list[_Piece] = [self._word(root) or root]
        while stack and len(written) <= most_pieces:
            piece = stack.pop()
            if isinstance(piece, str):
                written.append(piece)
            else:
                stack += reversed(self._pieces(piece))
        return "".join(written)

    def _word(self, node: Node[Any]) -> str:
        """Empty unless the node is a leaf or has a name."""
        if node.args or node in self._words:
            return self._words.get(node, "")
        if isinstance(node.payload, str):
            self._words[node] = self.name(node.payload)
            return self._words[node]
        return self._number(node.payload)

    def _number(self, value: Rational) -> str:
        text = number_text(value)
        return re.sub(r"(\d+)/(\d+)", r"\\frac{\1}{\2}", text) if self._style == "latex" else text

    def _pieces(self, node: Node[Any]) -> list[_Piece]:
        if node.op is Connective.NOT:
            return [_NOT[self._style], *self._operand(node.args[0], PREFIX_BINDING)]
        if node.op is Connective.DELTA:  # always with brackets, since a file may declare the name Δp
            return [r"\Delta(" if self._style == "latex" else "Δ(", *self._operand(node.args[0], 0), ")"]
        if node.payload:
            base = self._word(node.args[0])
            exponent = f"^{{{node.payload}}}" if self._style == "latex" else f"^{node.payload}"
            return (
                [base, exponent] if base and "/" not in base else ["(", base or node.args[0], ")", exponent]
            )
        if node.op is Operation.RELU:
            return [_RELU[self._style], *self._operand(node.args[0], 0), ")"]
        binding, grouping, *_ = INFIX[node.op]
        first, *others = node.args
        joins_chain = grouping is Grouping.CHAIN and first.op is node.op and not first.payload
        leans_left = grouping in (Grouping.LEFT, Grouping.CHAIN) and not joins_chain
        pieces = list(self._operand(first, binding if leans_left else binding + 1))
        symbol, words = self._symbols[node.op], self._words
        is_sum, is_chain = node.op is Operation.SUM, grouping is Grouping.CHAIN  # enums are slow to look up
        number = self._number if self._style == "latex" else number_text
        for other in others:
            if is_sum and (subtracted := self._subtracted(other)):
                pieces += subtracted
            elif is_chain and self._is_weighted_word(other):
                weight, factor = other.args  # nearly all of a network's nodes, so they skip the stack
                pieces.append(f"{symbol}{number(weight.payload)}{self._symbols[other.op]}{words[factor]}")
            else:
                pieces += (symbol, *self._operand(other, binding + 1))
        return pieces

    def _is_weighted_word(self, node: Node[Any]) -> bool:
        weighted = node.op in PRODUCTS and node.args[0].op in NUMBERS
        return weighted and node.args[1] in self._words and node not in self._words

    def _operand(self, node: Node[Any], least_binding: int) -> Iterable[_Piece]:
        if word := self._word(node):
            return (word,)
        loose = node.op in INFIX and not node.payload and INFIX[node.op].binding < least_binding
        return ("(", node, ")") if loose else (node,)

    def _subtracted(self, summand: Any) -> Sequence[_Piece]:
        """A summand with a negative weight, in the form that parses back to it. Empty for any other."""
        if summand.op is Operation.NUMBER and summand.payload < 0:
            return (" - ", self._number(-summand.payload))
        if not summand.is_weighted or summand.args[0].payload >= 0 or summand in self._words:
            return ()
        weight: Rational = -summand.args[0].payload
        factor: Any = summand.args[1]
        if weight == 1 and not factor.is_weighted and factor.op is not Operation.NUMBER:
            return (" - ", *self._operand(factor, INFIX[Operation.PRODUCT].binding))
        times = self._symbols[Operation.PRODUCT]
        return (" - ", self._number(weight), times, *self._operand(factor, PREFIX_BINDING))
