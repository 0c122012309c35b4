"""Files of rules: text with one to a line, or a belief base with an atom for each condition.

Comments that start with `#@` or `//@` say what the rules are about: the domain, the head, and the atoms.
"""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from verify.beliefs.base import Conditional
from verify.beliefs.proposition import Kind, Proposition, atom
from verify.core import files
from verify.core.graph import fold
from verify.core.verdict import Verdict
from verify.domains.columns import find_names
from verify.domains.domain import Domain
from verify.errors import InputError, located, unknown_name
from verify.exact import Box
from verify.formats.cl import BARE_NAME, parse_bases
from verify.formats.domain_file import domain_content, domain_file_text, parse_declared, read_declared
from verify.formats.domains import stated_domain
from verify.formats.loading import ModelSource, Reading, load, load_rows, own_features
from verify.formats.models import Model
from verify.formats.rule import is_one_condition
from verify.networks.network import Network
from verify.networks.operators import Head

if TYPE_CHECKING:
    from verify.formats.onnx.tree import DecisionTree

RuleSource: TypeAlias = object
"""A file's name, a list of rules, what `rules` returned, or a decision tree."""
IN_DOMAIN = "in_domain"
"""The atom that is true of the inputs of a base's domain."""

_MARKED = re.compile(r"\s*(?:#|//)@")
_ENTRY = re.compile(rf"\s*(\w+(?: {BARE_NAME})?)\s*:")
_KEYS = ("domain", "head", "atom", "class")


class RuleFile(NamedTuple):
    rules: "list[tuple[str, str]] | DecisionTree"
    domain: Mapping[str, Any] | None = None
    """As a `--domain` file has it."""
    head: str | None = None

    def listed(self, network: Network, domain: Box) -> Sequence[tuple[str, str]]:
        """Each rule after its place."""
        if isinstance(self.rules, list):
            return self.rules
        from verify.formats.tree_rules import leaf_rules

        return leaf_rules(self.rules, network, Domain.of(domain, network.inputs))

    def load(self, source: ModelSource, reading: Reading) -> tuple[Model, Reading]:
        """The model in the rules' own names, and what remains to be read: by default, their domain."""
        if self.domain is None or reading.get("domain") is not None:
            return self._headed(load(source, **reading)), reading
        model = load(source, **reading | {"domain": self.domain, "data": None})
        model = _spelt_as(self.domain, self._headed(model))
        rest: Reading = {"domain": self.domain, "ignore": reading.get("ignore")}
        with located("the rules"):
            domain = stated_domain(model, rest)
        if (data := reading.get("data")) is not None:
            rest["data"] = load_rows(data, model, rest["ignore"], domain)
        return model, rest

    def _headed(self, model: Model) -> Model:
        """A model that says what its outputs are knows best."""
        is_bare = model.head is None and getattr(model, "classes", None) != ()
        return load(model, head=self.head) if is_bare else model


def _spelt_as(domain: Mapping[str, Any], model: Model) -> Model:
    """An exporter's `hours_per_week` is the rules' `hours-per-week`."""
    if not isinstance(model, Network):
        return model
    declared, own = read_declared(domain), [each.name for each in own_features(model)]
    given, names = [each.name for each in declared.features] if own else declared.inputs, own or model.inputs
    with suppress(InputError):  # fitting the domain says why they don't match
        spelt = dict(zip(find_names(given, names, "feature"), given))
        return load(model, names=[spelt.get(place, name) for place, name in enumerate(names)])
    return model


def read_rules(source: Any) -> RuleFile:
    """From a `RuleSource`."""
    if isinstance(source, RuleFile):
        return source
    if isinstance(source, str | os.PathLike) and files.format_ending(source) != ".onnx":
        text = files.read_text(source)
        with located(source):
            return _parse(source, text.split("\n"))
    if isinstance(source, Verdict) and getattr(source, "network", None) and hasattr(source, "rules"):
        return _of_result(source)
    if isinstance(source, str | os.PathLike) or hasattr(source, "fit") or hasattr(source, "graph"):
        from verify.formats.tree_rules import read_tree  # text needs no ONNX

        return RuleFile(read_tree(source))
    if not isinstance(source, Iterable):
        raise InputError(f"rules are a file, a list of texts or a tree, not a {type(source).__name__}")
    return RuleFile(_numbered(source))


def _of_result(result: Any) -> RuleFile:
    domain = domain_content(result.domain, bool(result.network.features))
    return RuleFile(_numbered(each.rule for each in result.rules), domain, result.network.head)


def _numbered(rules: Iterable[object]) -> list[tuple[str, str]]:
    if not (listed := [(f"rule {number}", str(rule)) for number, rule in enumerate(rules, start=1)]):
        raise InputError("the list of rules is empty")
    return listed


def _parse(name: files.FileName, lines: list[str]) -> RuleFile:
    entries = _entries(lines)
    numbered = ((f"line {number}", line.strip()) for number, line in enumerate(lines, start=1))
    rules = [(place, line) for place, line in numbered if line and not line.startswith(("#", "//"))]
    if files.format_ending(name) == ".cl" and rules and not rules[0][1].startswith("("):
        rules = _base_rules("\n".join(lines), entries)
    if not rules:
        raise InputError("there is no rule; write one to a line, as in (y0 | x1 <= 2)")
    head, domain = entries["head"].strip() if "head" in entries else None, None
    if head is not None and head not in tuple(Head):
        raise unknown_name("head", head, map(str, Head))
    if "domain" in entries:
        with located("domain"):
            parse_declared(entries["domain"])
        domain = json.loads(entries["domain"], parse_float=str, parse_int=str)
    return RuleFile([(f"{name}: {place}", rule) for place, rule in rules], domain, head)


def _entries(lines: list[str]) -> dict[str, str]:
    """What the marked comments say. The domain runs over several, and keeps its place in the file."""
    entries: dict[str, str] = {}
    domain, key = [""] * len(lines), ""
    for place, line in enumerate(lines):
        if not (mark := _MARKED.match(line)):
            continue
        start = mark.end()
        with located(f"line {place + 1}"):
            if entry := _ENTRY.match(line, start):
                key, start = entry[1], entry.end()
                kind, _, name = key.partition(" ")
                if kind not in _KEYS or bool(name) != (kind in ("atom", "class")):
                    raise unknown_name("entry", key, ("domain", "head", "atom NAME", "class NAME"))
                if key in entries:
                    raise InputError(f"{key!r} is stated twice")
                entries[key] = line[start:].strip()
            elif key != "domain":
                raise InputError(f"after {mark[0].strip()} comes an entry, as in `head: softmax`")
        domain[place] = (" " * start + line[start:]) * (key == "domain")
    return entries | ({"domain": "\n".join(domain)} if "domain" in entries else {})


def _base_rules(text: str, entries: Mapping[str, str]) -> list[tuple[str, str]]:
    """Without a word on its atoms, a base uses the model's own names, as an extracted one does."""
    base, *others = parse_bases(text)
    if others:
        raise InputError("it holds several bases, and a set of rules is one")
    meanings = {key.partition(" ")[2]: meaning for key, meaning in entries.items() if " " in key}
    if "domain" in entries:
        meanings[IN_DOMAIN] = "Top"
    classes = {name for name in meanings if f"class {name}" in entries}
    rules = []
    for number, conditional in enumerate(base.conditionals, start=1):
        with located(place := f"conditional {number}"):
            rules.append(
                (place, _spelt_out(conditional, meanings, classes) if meanings else conditional.text)
            )
    return rules


def _spelt_out(conditional: Conditional, meanings: Mapping[str, str], classes: set[str]) -> str:
    def is_class(node: Proposition) -> bool:
        return node.op is Kind.ATOM and node.payload in classes

    def text(node: Proposition, args: list[str]) -> str:
        if node.op is Kind.THRESHOLD:
            raise InputError("a threshold can't weigh the conditions of rules")
        if node.op is Kind.ATOM:
            if node.payload not in meanings:
                raise InputError(f"no comment `//@ atom {node.payload}: …` says what that atom means")
            return meanings[node.payload]
        parts = {arg: part if is_one_condition(part) else f"({part})" for arg, part in zip(node.args, args)}
        if node.op is Kind.NOT:
            return "!" + parts[node.args[0]]
        if node.op is Kind.OR:
            return "; ".join(parts.values()) or "Bottom"
        own = next(filter(is_class, parts), None)  # which says already that it is no other class
        implied = {~arg for arg in map(atom, classes) if own is not None and arg is not own}
        return ", ".join(part for arg, part in parts.items() if part != "Top" and arg not in implied) or "Top"

    texts = fold([conditional.consequent, conditional.premise], text)
    return f"({texts[conditional.consequent]} | {texts[conditional.premise]})"


def domain_entries(network: Network, domain: Domain) -> list[str]:
    """For a file's marked comments."""
    lines = f"domain: {domain_file_text(domain, bool(network.features))}".rstrip("\n").split("\n")
    return [*[f"head: {network.head}"] * bool(network.head), *lines]
