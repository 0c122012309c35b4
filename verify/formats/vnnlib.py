"""Read VNN-LIB 1.0 and 2.0. A query asserts what must never happen, so `unsat` means that all is well."""

import math
import re
from dataclasses import dataclass, field
from functools import reduce
from itertools import pairwise, product
from typing import NamedTuple

from verify import limits
from verify.core import deadline
from verify.core.tokens import Tokens
from verify.errors import InputError, unknown_name
from verify.exact import ONE, parse_number
from verify.formats import linear
from verify.formats.linear import CONSTANT, INPUT, OPPOSITE, SIGNAL, Linear, Variable
from verify.networks.condition import AllOf, AnyOf, Condition

# A comment, a parenthesis, a string, a word with the indices that follow it, or a stray character.
_TOKEN = re.compile(r';[^\n]*|[()]|"[^"]*+"|[^\s();"\[]++(?:\s*+\[[^\[\]()]*+\])?|\S')
_FLAT_NAME = re.compile(r"([XY])_(\d{1,7})", re.ASCII)
_INDICES = re.compile(r"\s*(?:\d{1,9}\s*(?:,\s*\d{1,9}\s*)*)?\]", re.ASCII)
_REAL_TYPE = re.compile(r"[Rr]eal|b?float\d\w*")
_ARITHMETIC = ("+", "-", "*", "/")
_CONNECTIVES = ("and", "or", "not", "=>")
_IGNORED = ("set-logic", "set-info", "set-option", "check-sat", "get-model", "exit")


class Tensor(NamedTuple):
    name: str
    element_type: str
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class DeclaredNetwork(NamedTuple):
    """One network of a query."""

    name: str
    input: Tensor
    output: Tensor
    equal_to: str | None = None


class Query(NamedTuple):
    """The condition numbers the inputs of all networks in one row-major sequence, the outputs likewise."""

    version: int
    networks: tuple[DeclaredNetwork, ...]
    condition: Condition
    integers: tuple[int, ...] = ()
    """The inputs that are declared `Int`."""

    def element_names(self, tensor: Tensor) -> list[str]:
        if self.version == 1:
            return [f"{tensor.name}_{index}" for index in range(tensor.size)]
        places = (",".join(map(str, place)) for place in product(*map(range, tensor.shape)))
        return [f"{tensor.name}[{place}]" if place else tensor.name for place in places]


def parse_vnnlib(text: str) -> Query:
    reader = _Reader(text)
    try:
        while reader.position < len(reader.items):
            reader.command()
    except InputError as error:
        reader.position -= 1
        raise InputError(f"line {reader.place()[0]}: {error}") from None
    return reader.query()


@dataclass(slots=True)
class _Open:
    """An application whose closing parenthesis is still to come."""

    operator: str
    negated: bool
    """Negations are pushed inwards while reading, so a condition holds none."""
    conditions: list[Condition] = field(default_factory=list)
    terms: list[Linear] = field(default_factory=list)

    @property
    def negates_next(self) -> bool:
        return self.negated != (self.operator == "not" or (self.operator == "=>" and not self.conditions))

    def close_term(self) -> Linear:
        if self.conditions or not self.terms:
            raise InputError(f"{self.operator!r} takes one or more numbers")
        if self.operator in "*/":
            return reduce(linear.multiply if self.operator == "*" else linear.divide, self.terms)
        kept = len(self.terms) if self.operator == "+" else min(1, len(self.terms) - 1)
        return linear.add([*self.terms[:kept], *(linear.scale(term, -ONE) for term in self.terms[kept:])])

    def close_condition(self) -> Condition:
        if self.operator in OPPOSITE:
            if self.conditions or len(self.terms) < 2 or (self.operator == "!=" and len(self.terms) > 2):
                raise InputError(f"{self.operator!r} compares two numbers")
            operator = OPPOSITE[self.operator] if self.negated else self.operator
            parts = [linear.compare(left, operator, right) for left, right in pairwise(self.terms)]
        else:
            parts = self.conditions
            count = {"assert": 1, "not": 1, "=>": 2}.get(self.operator)
            if self.terms or not parts or len(parts) != (count or len(parts)):
                wanted = {1: "one condition", 2: "two conditions", None: "one or more conditions"}[count]
                raise InputError(f"{self.operator!r} takes {wanted}")
        if len(parts) == 1:
            return parts[0]
        return AnyOf(tuple(parts)) if (self.operator in ("or", "=>")) != self.negated else AllOf(tuple(parts))


class _Reader(Tokens):
    def __init__(self, text: str) -> None:
        super().__init__(text, _TOKEN, comment=";")
        self.flat: dict[str, Variable] = {}
        self.tensors: dict[str, tuple[Tensor, Variable | None]] = {}
        """Each with its first element, or None for a hidden one."""
        self.networks: list[DeclaredNetwork] = []
        self.integers: list[int] = []
        self.assertions: list[Condition] = []

    def query(self) -> Query:
        if bool(self.flat) == bool(self.networks):
            raise InputError("a query declares either X_i and Y_i (VNN-LIB 1.0) or networks (VNN-LIB 2.0)")
        if not self.assertions:
            raise InputError("the query asserts nothing")
        condition = AllOf(tuple(self.assertions))
        if self.networks:
            return Query(2, tuple(self.networks), condition, tuple(self.integers))
        inputs, outputs = (
            max((index + 1 for kind, index in self.flat.values() if kind == wanted), default=0)
            for wanted in (INPUT, SIGNAL)
        )
        network = DeclaredNetwork(
            "the network", Tensor("X", "Real", (inputs,)), Tensor("Y", "Real", (outputs,))
        )
        return Query(1, (network,), condition, tuple(self.integers))

    def take(self) -> str:
        if self.position == len(self.items):
            raise InputError("the text ends before a closing parenthesis")
        self.position += 1
        if not self.position % 4096:
            deadline.check()
        return self.items[self.position - 1]

    def expect(self, *wanted: str) -> None:
        """An error is about the token that was last taken."""
        for each in wanted:
            if (token := self.take()) != each:
                raise InputError(f"expected {each!r}, found {token[:40]!r}")

    def command(self) -> None:
        self.expect("(")
        word = self.take()
        if word == "assert":
            self.assertions.append(self.assertion())
        elif word in ("declare-const", "declare-fun"):
            self.declare_flat(word)
        elif word == "declare-network":
            self.declare_network()
        elif word == "vnnlib-version":
            if not re.fullmatch(r"<?[12](\.\d+)*>?", version := self.take()):
                raise InputError(f"can't read VNN-LIB version {version[:40]}, only 1 and 2")
            self.expect(")")
        elif word in _IGNORED:
            while (token := self.take()) != ")":
                if token == "(":
                    raise InputError(f"expected ')' to close {word}")
        else:
            raise unknown_name("command", word, ("assert", "declare-const", "declare-network"))

    def declare_flat(self, command: str) -> None:
        name = self.take()
        match = _FLAT_NAME.fullmatch(name)
        if not match:
            raise InputError(f"inputs are named X_0, X_1, … and outputs Y_0, Y_1, …, not {name[:40]!r}")
        if name in self.flat:
            raise InputError(f"{name} is declared twice")
        self.flat[name] = (INPUT if match[1] == "X" else SIGNAL, int(match[2]))
        if command == "declare-fun":
            self.expect("(", ")")
        if _is_integer(self.take(), is_input=match[1] == "X"):
            self.integers.append(int(match[2]))
        self.expect(")")

    def declare_network(self) -> None:
        name, equal_to = self.take(), None
        earlier = [network.name for network in self.networks]
        if name in earlier:
            raise InputError(f"the network {name[:40]!r} is declared twice")
        tensors: dict[str, list[Tensor]] = {"declare-input": [], "declare-hidden": [], "declare-output": []}
        while (token := self.take()) == "(":
            word = self.take()
            if word in tensors:
                tensors[word].append(self.declare_tensor(word))
            elif word in ("equal-to", "isomorphic-to"):
                if (other := self.take()) not in earlier:
                    raise unknown_name("network", other, earlier)
                equal_to = other if word == "equal-to" else equal_to
                self.expect(")")
            else:
                raise unknown_name("declaration", word, (*tensors, "equal-to", "isomorphic-to"))
        if token != ")":
            raise InputError(f"expected a declaration, found {token[:40]!r}")
        inputs, _, outputs = tensors.values()
        if len(inputs) != 1 or len(outputs) != 1:
            raise InputError(f"the network {name[:40]!r} must have one input tensor and one output tensor")
        self.networks.append(DeclaredNetwork(name, inputs[0], outputs[0], equal_to))

    def declare_tensor(self, word: str) -> Tensor:
        name = self.take()
        if not name.isidentifier() or name in self.tensors:
            raise InputError(f"expected a new variable's name, found {name[:40]!r}")
        element_type, shape = _split_indices(self.take())
        is_integer = _is_integer(element_type, is_input=word == "declare-input")
        tensor = Tensor(name, element_type, shape)
        if len(shape) > 32 or not 0 < tensor.size <= limits.NETWORK_WEIGHTS:
            raise InputError(f"{name} must have between 1 and {limits.NETWORK_WEIGHTS:,} elements")
        first = {
            "declare-input": (INPUT, sum(network.input.size for network in self.networks)),
            "declare-output": (SIGNAL, sum(network.output.size for network in self.networks)),
        }
        self.tensors[name] = tensor, first.get(word)
        if is_integer:
            self.integers += range(first[word][1], first[word][1] + tensor.size)
        if (token := self.take())[0] == '"':
            token = self.take()
        if token != ")":
            raise InputError(f"expected ')', found {token[:40]!r}")
        return tensor

    def assertion(self) -> Condition:
        stack = [_Open("assert", negated=False)]
        while True:
            token, top = self.take(), stack[-1]
            if token == "(":
                stack.append(_Open(_operator(self.take()), top.negates_next))
                if len(stack) > limits.NESTING:
                    raise InputError(f"nested more than {limits.NESTING:,} deep")
            elif token in ("true", "false"):
                top.conditions.append(AllOf(()) if (token == "true") != top.negates_next else AnyOf(()))
            elif token != ")":
                top.terms.append(self.term(token))
            elif stack.pop().operator in _ARITHMETIC:
                stack[-1].terms.append(top.close_term())
            elif stack:
                stack[-1].conditions.append(top.close_condition())
            else:
                return top.close_condition()

    def term(self, token: str) -> Linear:
        if token in self.flat:
            return {self.flat[token]: ONE}
        if not (token[0].isalpha() or token[0] == "_"):
            return {CONSTANT: parse_number(token)}
        name, indices = _split_indices(token)
        if name not in self.tensors:
            raise unknown_name("variable", token, [*self.flat, *self.tensors])
        tensor, first = self.tensors[name]
        if first is None:
            raise InputError(f"{name} is hidden, and assertions on hidden nodes are not supported")
        if len(indices) != len(tensor.shape) or any(map(int.__ge__, indices, tensor.shape)):
            raise InputError(f"{token[:40]} is no element of {name}, whose shape is {list(tensor.shape)}")
        offset = 0
        for index, length in zip(indices, tensor.shape):
            offset = offset * length + index
        return {(first[0], first[1] + offset): ONE}


def _operator(token: str) -> str:
    if token not in OPPOSITE and token not in _CONNECTIVES and token not in _ARITHMETIC:
        raise InputError(f"expected an operator such as <=, and or + after '(', found {token[:40]!r}")
    return token


def _split_indices(token: str) -> tuple[str, tuple[int, ...]]:
    name, bracket, indices = token.partition("[")
    if bracket and not _INDICES.fullmatch(indices):
        raise InputError(f"expected whole numbers between the brackets of {token[:40]!r}")
    return name.strip(), tuple(map(int, re.findall(r"\d+", indices)))


def _is_integer(element_type: str, *, is_input: bool) -> bool:
    if is_input and element_type in ("Int", "int"):
        return True
    if not _REAL_TYPE.fullmatch(element_type):
        raise InputError(f"only real variables and Int inputs are supported, not {element_type[:40]!r}")
    return False
