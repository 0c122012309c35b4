"""Write a rule set to a file, in the format that its ending names."""

import re
from pathlib import Path

from verify.beliefs.base import BeliefBase, Conditional
from verify.beliefs.proposition import Kind, Proposition, atom
from verify.checks.properties.problem.classes import is_multilabel
from verify.core import files
from verify.core.text import counted
from verify.errors import InputError, located
from verify.exact import number_text
from verify.explanations.conditions import FeatureRange, RuleCondition, Scorecard
from verify.explanations.report import report_html
from verify.explanations.rule_set import RuleSet
from verify.formats.cl_writer import base_text, plain_names
from verify.formats.rule import rule_name
from verify.formats.rule_file import IN_DOMAIN, domain_entries

_WORDS = {"<=": "le", ">=": "ge", "!=": "not", "<": "lt", ">": "gt", "=": "is"}
_LONGEST_ATOM = 48


def check_rule_file(path: files.FileName) -> None:
    """Before the search, so that a bad name costs no time."""
    if Path(path).suffix.lower() not in _WRITERS:
        raise InputError(f"{path}: a rule set's file ends in one of {', '.join(_WRITERS)}")
    files.check_writable(path)


def write_rule_set(result: RuleSet, path: files.FileName) -> None:
    with located(path):
        text = _WRITERS[Path(path).suffix.lower()](result)
    files.write(path, text)


def _rules_text(result: RuleSet) -> str:
    return _lines([*_header(result, "#"), "", *(each.rule for each in result.rules)])


def _base_text(result: RuleSet) -> str:
    """Every premise has the domain's atom, so the base says nothing of other inputs."""
    network = result.network
    assert network is not None
    classes = network.classes or network.outputs
    compete = bool(network.classes) or not is_multilabel(network)
    premises = [  # in the order of the text that was proved
        sorted((*result.scope, *each.conditions), key=lambda it: each.rule.find(str(it)))
        for each in result.rules
    ]
    conditions = {str(each): each for premise in premises for each in premise}
    signature = plain_names([IN_DOMAIN, *map(_in_words, classes), *map(_atom_stem, conditions.values())])
    domain, *atoms = map(atom, signature)
    named = dict(zip(conditions, atoms[len(classes) :]))
    conditionals = []
    for rule, premise in zip(result.rules, premises):
        said = (not rule.label.outputs[0], *rule.label.outputs) if network.classes else rule.label.outputs
        literals = sorted(zip(atoms, said), key=lambda pair: compete and not pair[1])
        consequent = _all_of([each if is_said else ~each for each, is_said in literals])
        conditionals.append(Conditional(consequent, _all_of([domain, *(named[str(it)] for it in premise)])))
    kinds = ["class" if compete else "atom"] * len(classes) + ["atom"] * len(conditions)
    meanings = zip(kinds, signature[1:], [*map(rule_name, classes), *conditions])
    legend = [f"// {IN_DOMAIN} is true of those inputs. The other atoms:"]
    legend += [f"//@ {kind} {name}: {meaning}" for kind, name, meaning in meanings]
    base = BeliefBase(signature, tuple(conditionals), "rules")
    return _lines([*_header(result, "//"), *legend, ""]) + base_text(base)


_WRITERS = {".txt": _rules_text, ".cl": _base_text, ".html": report_html}


def _header(result: RuleSet, comment: str) -> list[str]:
    assert result.network is not None
    title = f"{comment} {counted(len(result.rules), 'rule')}, proved for every input of this domain:"
    entries = [f"{comment}@ {line}" for line in domain_entries(result.network, result.domain)]
    return [title, *entries, *(f"{comment} note: {note}" for note in result.notes)]


def _lines(lines: list[str]) -> str:
    if broken := [line for line in lines if "\n" in line or "\r" in line]:
        raise InputError(f"a name with a line break can't be written there: {broken[0][:200]!r}")
    return "".join(f"{line}\n" for line in lines)


def _all_of(parts: list[Proposition]) -> Proposition:
    return Proposition(Kind.AND, tuple(parts)) if len(parts) > 1 else parts[0]


def _atom_stem(condition: RuleCondition) -> str:
    """Such as `age_le_30`, which every reader of `.cl` takes."""
    if isinstance(condition, Scorecard):
        return "scorecard"
    text = str(condition)
    if isinstance(condition, FeatureRange) and len({condition.low, condition.high, None}) == 3:
        text = f"{condition.feature} {number_text(condition.low)} to {number_text(condition.high)}"
    return _in_words(text if len(text) <= _LONGEST_ATOM else f"{condition.feature} condition")


def _in_words(text: str) -> str:
    return re.sub(
        "|".join(_WORDS), lambda sign: f" {_WORDS[sign[0]]} ", re.sub(r"(?<=\d)\.(?=\d)", "p", text)
    )
