"""`.fuzzy` and `.term` files: one statement per line."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Generic

from verify.core.graph import building
from verify.domains.domain import Feature
from verify.errors import InputError, located, unknown_name
from verify.exact import UNIT, Interval, Rational, number_text, parse_number
from verify.formats.fuzzy_syntax import FORMULAS, TERMS, Language, Parser, StatementTokens
from verify.fuzzy.formula import Formula
from verify.fuzzy.fragments import check_logic
from verify.fuzzy.model import Body, Input, Output, SymbolicModel
from verify.fuzzy.notation import Style, name_text
from verify.fuzzy.printing import Printer, name_shared
from verify.fuzzy.term import Term

HEADS = ("sigmoid", "softmax", "tanh", "log_softmax")


def parse_fuzzy(text: str) -> SymbolicModel[Formula]:
    return _FileReader(FORMULAS).read(text)


def parse_term_file(text: str) -> SymbolicModel[Term]:
    return _FileReader(TERMS).read(text)


class _FileReader(Generic[Body]):
    def __init__(self, language: Language[Body]) -> None:
        self._language: Language[Body] = language
        self._names: dict[str, Body] = {}
        self._parser: Parser[Body] = Parser(language, self._meaning, self._names)
        self._inputs: dict[str, Input] = {}
        self._features: list[Feature] = []
        self._outputs: list[Output[Body]] = []
        self._definitions: dict[str, Body] = {}
        self._settings: dict[str, str] = {}

    @building()
    def read(self, text: str) -> SymbolicModel[Body]:
        statements = {
            "input": self._input,
            "feature": self._feature,
            "let": self._let,
            "output": self._output,
            "head": self._head,
            "logic": self._logic,
        }
        lines: dict[str, int] = {}
        for number, line in enumerate(text.split("\n"), 1):
            tokens = StatementTokens(line)
            if keyword := tokens.peek():
                with located(f"line {number}"):
                    if keyword not in statements:
                        raise unknown_name("statement", keyword, statements)
                    tokens.expect(keyword)
                    statements[keyword](tokens)
                    tokens.expect("")
                lines[keyword] = number
        if not self._outputs:
            raise InputError("there is no `output` line")
        if logic := self._settings.get("logic"):
            with located(f"line {lines['logic']}"):
                check_logic(list(self._names.values()), logic)
        head = self._settings.get("head")
        model = SymbolicModel(
            tuple(self._inputs.values()), tuple(self._outputs), head, logic, self._definitions
        )
        if self._features:
            with located(f"line {lines['feature']}"):
                model = replace(model, features=self._all_features())
                if any(side.width < 0 for side in model.box):
                    raise InputError("no input is of the features' kinds and within its range")
        return model

    def _all_features(self) -> tuple[Feature, ...]:
        """An input that no `feature` line speaks of is a real."""
        places = {name: place for place, name in enumerate(self._inputs)}
        held = {name for each in self._features for name in each.input_names}
        reals: list[Feature] = [
            Feature(each.name, each.range) for each in self._inputs.values() if each.name not in held
        ]
        return tuple(
            sorted(
                [*self._features, *reals],
                key=lambda each: min(places[name] for name in each.input_names if name is not None),
            )
        )

    def _feature(self, tokens: StatementTokens) -> None:
        name = tokens.take_name()
        if tokens.accept("categories"):
            pairs = [self._category(tokens)]
            while tokens.accept(","):
                pairs.append(self._category(tokens))
            categories, inputs = zip(*pairs)
            if not any(inputs):
                raise InputError("say which input stands for each category, as in `Male as is_male`")
            feature = Feature(name, categories=categories).held_by(inputs)
        else:
            own = self._known_input(tokens.take_name() if tokens.accept("as") else name)
            is_integer, covered = (
                bool(tokens.accept("integer")),
                _interval(tokens) if tokens.accept("range") else own.range,
            )
            flags: list[str] = (
                [self._known_input(tokens.take_name()).name] if tokens.accept("missing") else []
            )
            feature = Feature(name, covered, is_integer, bool(flags)).held_by((own.name, *flags))
        self._features.append(feature)

    def _category(self, tokens: StatementTokens) -> tuple[str, str | None]:
        return tokens.take_name(), self._known_input(tokens.take_name()).name if tokens.accept("as") else None

    def _known_input(self, name: str) -> Input:
        if name not in self._inputs:
            raise unknown_name("input", name, self._inputs)
        return self._inputs[name]

    def _meaning(self, name: str) -> Body:
        if name not in self._names:
            raise unknown_name("name", name, self._names)
        return self._names[name]

    def _new_name(self, tokens: StatementTokens) -> str:
        name = tokens.take_name()
        if name in self._names:
            raise InputError(f"the name {name[:80]!r} is defined twice")
        return name

    def _input(self, tokens: StatementTokens) -> None:
        name = self._new_name(tokens)
        early_scale = self._scale(tokens)
        covered = _interval(tokens) if tokens.accept("range") else UNIT
        scale = early_scale or self._scale(tokens) or UNIT
        if self._language is FORMULAS and not all(map(scale.holds, covered)):
            raise InputError(f"the scale {scale} of {name[:80]!r} must contain its range {covered}")
        self._inputs[name] = Input(name, covered, scale)
        self._names[name] = self._language.name(name)

    def _let(self, tokens: StatementTokens) -> None:
        name = self._new_name(tokens)
        tokens.expect("=")
        self._definitions[name] = self._names[name] = self._parser.expression(tokens)

    def _output(self, tokens: StatementTokens) -> None:
        name = self._new_name(tokens)
        scale = self._scale(tokens) or UNIT
        tokens.expect("=")
        self._names[name] = self._parser.expression(tokens)
        self._outputs.append(Output(name, self._names[name], scale))

    def _head(self, tokens: StatementTokens) -> None:
        if self._setting("head", tokens) not in HEADS:
            raise unknown_name("head", self._settings["head"], HEADS)

    def _logic(self, tokens: StatementTokens) -> None:
        if self._language is not FORMULAS:
            raise InputError("terms belong to no logic, so a .term file has no `logic` line")
        self._setting("logic", tokens)

    def _setting(self, keyword: str, tokens: StatementTokens) -> str:
        if keyword in self._settings:
            raise InputError(f"there is more than one `{keyword}` line")
        if not tokens.peek():
            raise tokens.expected(f"the name of a {keyword}")
        self._settings[keyword] = "".join(tokens.items[1:]).lower()
        tokens.position = len(tokens.items)
        return self._settings[keyword]

    def _scale(self, tokens: StatementTokens) -> Interval | None:
        if not tokens.accept("scale"):
            return None
        if self._language is not FORMULAS:
            raise InputError("a .term file has no scales, since its values are the real numbers themselves")
        scale = _interval(tokens)
        if not scale.width:
            raise InputError(f"the scale {scale} has no width")
        return scale


def _interval(tokens: StatementTokens) -> Interval:
    tokens.expect("[")
    low = _signed_number(tokens)
    tokens.expect(",")
    interval = Interval(low, _signed_number(tokens))
    tokens.expect("]")
    if interval.width < 0:
        raise InputError(f"the interval {interval} ends before it starts")
    return interval


def _signed_number(tokens: StatementTokens) -> Rational:
    sign = next(filter(tokens.accept, "-−+"), "")
    if not tokens.peek():
        raise tokens.expected("a number")
    value = parse_number(sign + tokens.peek())
    tokens.position += 1
    return value


@building()
def model_text(model: SymbolicModel[Any], style: Style = "ascii") -> str:
    """The `.fuzzy` or `.term` file. Whatever is used twice gets a `let`, so the size is linear."""
    return "".join(f"{line}\n" for line in _statements(model, style))


def _statements(model: SymbolicModel[Any], style: Style) -> Iterator[str]:
    def scale(interval: Interval) -> str:
        return f" scale {_interval_text(interval)}" if isinstance(model.outputs[0].body, Formula) else ""

    taken = {each.name for each in model.inputs}
    outputs = {_claim(output.name, taken): output for output in model.outputs}
    definitions = {_claim(name, taken): body for name, body in model.definitions.items()}
    given: dict[Any, str] = {}
    for name, body in definitions.items():
        given.setdefault(body, name)
    names = name_shared([output.body for output in model.outputs], given, taken)
    printer = Printer(style)

    yield from (f"{key} {value}" for key, value in (("logic", model.logic), ("head", model.head)) if value)
    for each in model.inputs:
        yield f"input {name_text(each.name)} range {_interval_text(each.range)}{scale(each.scale)}"
    yield from (_feature_text(each) for each in model.features or () if not each.is_real)
    for node, name in names.items():
        yield f"let {name_text(name)} = {printer.define(node, name)}"
    for name, body in definitions.items():
        if names.get(body) != name:
            yield f"let {name_text(name)} = {printer.text(body)}"
    for name, output in outputs.items():
        yield f"output {name_text(name)}{scale(output.scale)} = {printer.text(output.body)}"


def _feature_text(feature: Feature) -> str:
    words = ["feature", name_text(feature.name)]
    inputs = [name and f" as {name_text(name)}" for name in feature.input_names]
    if not feature.range:
        listed = (name_text(name) + (own or "") for name, own in zip(feature.categories, inputs))
        return " ".join([*words, "categories", ", ".join(listed)])
    first, *flags = (name_text(str(name)) for name in feature.input_names)
    words += ["as", first] * (first != words[1]) + ["integer"] * feature.integer
    return " ".join(words + ["range", _interval_text(feature.range), "missing", *flags] * feature.missing)


def _claim(name: str, taken: set[str]) -> str:
    """Inputs keep their names. An output or definition whose name is taken gets a prime."""
    while name in taken:
        name += "'"
    taken.add(name)
    return name


def _interval_text(interval: Interval) -> str:
    return f"[{number_text(interval.low)}, {number_text(interval.high)}]"
