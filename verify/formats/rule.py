"""Read a rule such as `(setosa | "petal length" <= 2.5)`: `.cl`'s connectives over names and comparisons."""

import re
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from verify.beliefs.base import Conditional
from verify.beliefs.proposition import TOP, Kind, Proposition
from verify.beliefs.threshold import whole_numbers
from verify.core import deadline
from verify.core.graph import fold, postorder
from verify.core.tokens import END
from verify.domains.domain import MISSING, Domain, Feature, Places
from verify.errors import InputError, located, unknown_name
from verify.exact import ONE, ZERO, parse_number
from verify.formats import linear
from verify.formats.cl import parse_proposition
from verify.formats.connectives import BRACKETED, CONSTANTS, QUOTED, Reader, quoted, unquoted
from verify.formats.linear import CONSTANT, INPUT, OPPOSITE, Linear
from verify.networks.condition import AllOf, AnyOf, Comparison, Condition, negate

THRESHOLD_STEPS = 50_000
"""The most partial sums that one threshold premise may have."""
_SHOWN_CHARACTERS = 1000

_SET = rf'\{{(?:[^{{}}"]|{QUOTED})*+\}}'
_PIECE = rf'(?:{QUOTED}|{_SET}|!=|/(?![/*])|[^\s(),;!|"/\[\]])'
_ATOM = rf"{_PIECE}(?:\s*+{_PIECE})*+|{BRACKETED}"
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?!\w)"
_MEMBERSHIP = re.compile(
    rf'(?P<name>{QUOTED}|[^"<>=!≠≤≥{{}}]+?)(?P<relation>\s*(?:==?|!=|≠|∈|∉)|\s+(?:not\s+)?in\b)(?P<values>.+)',
    re.DOTALL,
)
_MEMBER = re.compile(rf'(?:{QUOTED}|[^,"])+')
_SPELLINGS = {"≤": "<=", "≥": ">=", "≠": "!=", "−": "-"}


class Truth(NamedTuple):
    """Where a proposition is true and where it is false. An ambiguous neuron's atom is neither."""

    true: Condition
    false: Condition

    @classmethod
    def two_valued(cls, condition: Condition) -> "Truth":
        return cls(condition, negate(condition))


class RuleNames(NamedTuple):
    numbers: Mapping[str, Linear]
    """The names that can be compared."""
    atoms: Mapping[str, Truth]
    """The names that can stand alone."""
    refused: Mapping[str, str]
    """For a name that could be taken in two ways, why it is not."""
    domain: Domain | None = None
    """If some features are categories, or may be missing."""


class ParsedRule(NamedTuple):
    premise: Condition
    violation: Condition
    """Where the premise is true and the consequent is not."""
    text: str
    """As it was understood: without comments, and with brackets wherever `,` and `;` meet."""
    consequent: Condition


def parse_rule(text: str, vocabulary: RuleNames, where: str | None = None) -> ParsedRule:
    """`where` joins the premise."""
    atoms = _Atoms(vocabulary)
    reader = Reader(text, _ATOM, atoms.read)
    rule = reader.conditional()
    reader.expect(END)
    if where is not None:
        with located("--where"):
            reader = Reader(where, _ATOM, atoms.read)
            scope = reader.proposition()
            reader.expect(END)
        rule = Conditional(
            rule.consequent, scope if rule.premise is TOP else Proposition(Kind.AND, (rule.premise, scope))
        )
    sides = [rule.consequent, rule.premise]
    # As the whole premise, the constant asks for more than the name would, so it can't make a wrong proof.
    used = set(postorder(sides[: 1 if rule.premise is TOP else 2]))
    if shadowed := [name for name, node in CONSTANTS.items() if name in vocabulary.atoms and node in used]:
        raise InputError(f'{shadowed[0]} is a constant and also a name; put the name in "quotes"')
    truths, texts = fold(sides, _truth), fold(sides, atoms.show)
    consequent, premise = (truths[side].true for side in sides)
    violation = AllOf((premise, negate(consequent)))
    return ParsedRule(premise, violation, f"({texts[rule.consequent]} | {texts[rule.premise]})", consequent)


def rule_name(name: str) -> str:
    """A name as a rule spells it."""
    return name if name.isidentifier() and name not in CONSTANTS else quoted(name)


def is_one_condition(text: str) -> bool:
    """Whether it needs no brackets among others."""
    return bool(re.fullmatch(rf"!*(?:{_ATOM})", text))


class _Atoms:
    def __init__(self, vocabulary: RuleNames) -> None:
        self._numbers, self._atoms, self._refused, domain = vocabulary
        self._features = (
            {each.name: (each, own) for each, own in zip(domain.features, domain.places)} if domain else {}
        )
        self._flags = {own[0]: own[1] for each, own in self._features.values() if each.missing}
        self._texts = {constant: name for name, constant in CONSTANTS.items()}
        # Names with spaces or hyphens need no quotes, if they are spelt exactly.
        names = {*self._features, *self._numbers, *self._atoms, *self._refused}
        loose = (name for name in names if re.fullmatch(r"\w.*[\s.-].*\w", name))
        known = "".join(rf"{re.escape(name)}(?!\w)|" for name in sorted(loose, key=len, reverse=True))
        self._token = re.compile(rf"{QUOTED}|{known}{_NUMBER}|\w+|[<>=!]=|\S")

    def read(self, text: str) -> Proposition:
        node = self._read(text)
        self._texts.setdefault(node, " ".join(text.split()))
        return node

    def show(self, node: Proposition, args: list[str]) -> str:
        """A node's text, from those of its arguments."""
        if (text := self._texts.get(node)) is None:
            parts = [
                f"({shown})" if self._needs_brackets(arg, node) else shown
                for arg, shown in zip(node.args, args)
            ]
            text = "!" * (node.op is Kind.NOT) + ("; " if node.op is Kind.OR else ", ").join(parts)
        return text[:_SHOWN_CHARACTERS] + "…" * (len(text) > _SHOWN_CHARACTERS)

    def _needs_brackets(self, node: Proposition, parent: Proposition) -> bool:
        if node in self._texts:
            return parent.op is Kind.NOT and bool(re.search("[<>=≤≥≠]", self._texts[node]))
        return node.op not in (Kind.NOT, parent.op)

    def _read(self, text: str) -> Proposition:
        if text.startswith("["):
            threshold = parse_proposition(text)
            return fold([threshold], self._resolve)[threshold]
        if (truth := self._membership(text)) is not None:
            return Proposition(Kind.ATOM, (), truth)
        tokens = [_SPELLINGS.get(token, token) for token in self._token.findall(text)]
        if len(tokens) == 1:
            return self._named(unquoted(tokens[0]))
        places = [place for place, token in enumerate(tokens) if token in OPPOSITE]
        if not places:
            raise unknown_name("name", text, [*self._atoms, *self._features, *self._numbers])
        sides = [self._sum(tokens[start + 1 : end]) for start, end in zip([-1, *places], [*places, None])]
        parts = map(linear.compare, sides, (tokens[place] for place in places), sides[1:])
        return Proposition(Kind.ATOM, (), Truth.two_valued(AllOf((*self._present(sides), *parts))))

    def _present(self, sides: list[Linear]) -> list[Condition]:
        """No comparison is true of a missing number."""
        used = {index for side in sides for kind, index in side if kind == INPUT}
        return [_unset(flag) for column, flag in self._flags.items() if column in used and flag is not None]

    def _membership(self, text: str) -> Truth | None:
        """`sex = Male`, `age != missing` or `job in {a, b}`. None if the text is some other comparison."""
        if not (match := _MEMBERSHIP.fullmatch(text.strip())):
            return None
        name, relation, listed = (
            unquoted(match["name"].strip()),
            match["relation"].strip(),
            match["values"].strip(),
        )
        is_set = relation not in ("=", "==", "!=", "≠")
        if is_set and not re.fullmatch(_SET, listed):
            return None
        values = (
            [unquoted(each.strip()) for each in _MEMBER.findall(listed[1:-1]) if each.strip()]
            if is_set
            else [unquoted(listed)]
        )
        feature, places = self._features.get(name, (None, ()))
        if feature and feature.categories:
            truth = _among(feature, places, values)
        elif is_set or (feature and values == [MISSING]):
            truth = Truth.two_valued(
                AnyOf(tuple(self._equals(match["name"].strip(), value) for value in values))
            )
        else:
            return None
        return Truth(truth.false, truth.true) if relation.startswith(("!", "≠", "not", "∉")) else truth

    def _equals(self, name: str, value: str) -> Condition:
        number = self._value(name)
        if value != MISSING:
            return AllOf(
                (*self._present([number]), linear.compare(number, "=", {CONSTANT: parse_number(value)}))
            )
        if not (present := self._present([number])):
            raise InputError(f"{name} is never missing")
        return negate(present[0])

    def _named(self, name: str) -> Proposition:
        if name in self._atoms:
            return Proposition(Kind.ATOM, (), self._atoms[name])
        if name in self._refused:
            raise InputError(self._refused[name])
        if name in self._numbers:
            raise InputError(
                f"{name!r} is a number: compare it with one, or give --tau to ask if it is active"
            )
        raise unknown_name("name", name, [*self._atoms, *self._numbers])

    def _resolve(self, node: Proposition, args: list[Proposition]) -> Proposition:
        if node.op is Kind.ATOM:
            return self._named(node.payload)
        return Proposition(node.op, tuple(args), node.payload)

    def _sum(self, tokens: list[str]) -> Linear:
        terms: list[Linear] = []
        operator, sign = "+", ONE
        for token in tokens:
            if not operator and token in ("+", "-", "*", "/"):
                operator, sign = ("+", -ONE) if token == "-" else (token, ONE)
            elif not operator:
                raise InputError(
                    f"expected an operator before {token[:40]!r}; put a name with spaces in quotes"
                )
            elif token in ("+", "-"):
                sign = -sign if token == "-" else sign
            else:
                value = linear.scale(self._value(token), sign)
                combine = linear.multiply if operator == "*" else linear.divide
                terms.append(value if operator == "+" else combine(terms.pop(), value))
                operator = ""
        if operator:
            raise InputError("each side of a comparison must end in a name or a number")
        return linear.add(terms)

    def _value(self, token: str) -> Linear:
        if re.fullmatch(_NUMBER, token):
            if token in self._numbers:
                raise InputError(
                    f'{token} is a number, and a name of the model\'s; write "{token}" or 0{token}'
                )
            return {CONSTANT: parse_number(token)}
        feature, places = self._features.get(name := unquoted(token), (None, ()))
        if feature and feature.categories:
            example = f"{rule_name(name)} = {rule_name(feature.categories[0])}"
            raise InputError(f"{name!r} is a category; write {example}, or use `in {{…}}`")
        if feature and places[0] is not None and name not in self._refused:
            return {(INPUT, places[0]): ONE}
        if name in self._numbers:
            return self._numbers[name]
        if name in self._refused:
            raise InputError(self._refused[name])
        if name in self._atoms:
            raise InputError(f"with --tau, {name!r} is active or not, and can't be compared with a number")
        raise unknown_name("feature or output", name, [*self._features, *self._numbers])


def _truth(node: Proposition, args: list[Truth]) -> Truth:
    """Kleene's three-valued connectives."""
    trues, falses = tuple(arg.true for arg in args), tuple(arg.false for arg in args)
    match node.op:
        case Kind.ATOM:
            return node.payload
        case Kind.NOT:
            return Truth(falses[0], trues[0])
        case Kind.AND:
            return Truth(AllOf(trues), AnyOf(falses))
        case Kind.OR:
            return Truth(AnyOf(trues), AllOf(falses))
        case Kind.THRESHOLD:
            weights, bound = whole_numbers(node.payload)
            return Truth(
                _at_least(trues, weights, bound), _at_least(falses, weights, sum(weights) - bound + 1)
            )


def _at_least(parts: Sequence[Condition], weights: Sequence[int], bound: int) -> Condition:
    """A decision diagram over the parts, heaviest first, with a node for each amount that is still needed."""
    order = sorted(zip(weights, parts), key=lambda pair: -pair[0])
    remaining = list(accumulate((weight for weight, _ in reversed(order)), initial=0))[::-1]
    levels, steps = [{bound}], 0
    for (weight, _), most in zip(order, remaining):
        deadline.check()
        levels.append({need - gain for need in levels[-1] if 0 < need <= most for gain in (0, weight)})
        if (steps := steps + len(levels[-1])) > THRESHOLD_STEPS:
            raise InputError(
                f"a threshold in a rule may have at most {THRESHOLD_STEPS:,} partial sums; "
                "`audit` proves the extracted conditionals themselves at any size"
            )
    nodes: dict[int, Condition] = {}
    for depth, needs in reversed(list(enumerate(levels))):
        below, nodes = nodes, {}
        for need in needs:
            if 0 < need <= remaining[depth]:
                weight, part = order[depth]
                nodes[need] = AnyOf((AllOf((part, below[need - weight])), below[need]))
            else:
                nodes[need] = AllOf(()) if need <= 0 else AnyOf(())
    return nodes[bound]


def _unset(place: int) -> Comparison:
    return Comparison(((place, ONE),), (), ZERO)


def _among(feature: Feature, places: Places, values: list[str]) -> Truth:
    """A set is that the other categories are not set, so that it is a box."""
    if unknown := [value for value in values if value not in feature.categories]:
        raise unknown_name(f"{feature.name} category", unknown[0], feature.categories)

    def without(excluded: list[int | None]) -> Condition:
        parts = [_unset(place) for place in excluded if place is not None]
        others = tuple((place, -ONE) for place in sorted(place for place in places if place is not None))
        return AllOf((*parts, *[Comparison(others, (), -ONE)] * (None in excluded)))

    inside = [place for category, place in zip(feature.categories, places) if category in values]
    return Truth(without([place for place in places if place not in inside]), without(inside))
