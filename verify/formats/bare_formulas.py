"""A formula or term on its own, as a model: its names are the inputs, each in [0, 1]."""

import os
import re
from collections.abc import Sequence
from typing import Any

from verify.errors import InputError, located, unknown_name
from verify.formats.fuzzy_syntax import parse_formula
from verify.fuzzy.expression import Expression
from verify.fuzzy.model import Input, Output, SymbolicModel
from verify.fuzzy.notation import names_in

_CONNECTIVE = re.compile(r'[~*&|(>^"¬Δ⊙·⊗⊕⊖∧∨→⇒↔⊤⊥½⁰¹²³⁴-⁹]')
_FILE_ENDING = re.compile(r"\.[A-Za-z]\w*$")


def is_bare(source: object) -> bool:
    """Text is a formula if it has a connective or quotes, and neither names a file nor ends like one."""
    if not isinstance(source, str):
        return isinstance(source, Expression)
    return (
        bool(_CONNECTIVE.search(source)) and not _FILE_ENDING.search(source) and not os.path.lexists(source)
    )


def bare_model(
    source: Any, inputs: Sequence[str] | None = None, output: str = "y", *, constant: bool = False
) -> SymbolicModel[Any]:
    """The inputs are sorted by name, x2 before x10, unless they are given. Only a `constant` may lack any."""
    body = _body(source, inputs or ())
    used = names_in([body])
    if inputs is None:
        inputs = sorted(used, key=_numbers_in_order)
    if strays := [name for name in used if name not in inputs]:
        raise InputError(f"the formula: {unknown_name('input', strays[0], inputs)}")
    if not inputs and not constant:
        raise InputError("the formula has no atom, so it is no model; `degree` gives its value")
    while output in inputs:
        output += "'"
    return SymbolicModel(tuple(map(Input, inputs)), (Output(output, body),))


def over_same_atoms(left: Any, right: Any) -> tuple[SymbolicModel[Any], SymbolicModel[Any]]:
    """Two bare formulas, each a function of the atoms of both."""
    bodies = _body(left), _body(right)
    inputs = sorted(names_in(bodies), key=_numbers_in_order)
    return bare_model(bodies[0], inputs), bare_model(bodies[1], inputs)


def is_lone_word(source: object) -> bool:
    """Beside a bare formula, such text is an atom or a constant."""
    return (
        isinstance(source, str)
        and bool(re.fullmatch(r"\w+'*|[\d./]+", source))
        and not os.path.lexists(source)
    )


def _body(source: Any, names: Sequence[str] = ()) -> Any:
    with located("the formula"):
        return parse_formula(source, names=names) if isinstance(source, str) else source


def _numbers_in_order(name: str) -> list[Any]:
    parts = re.split(r"([0-9]+)", name)
    return [(len(part), part) if place % 2 else part for place, part in enumerate(parts)]
