"""Validity, consequence, satisfiability and degree in the fuzzy logics."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypeAlias, TypeVar

from verify.checks.prover.search import ENGINES
from verify.checks.prover.verdicts import (
    Degree,
    Satisfiability,
    check_follows,
    check_satisfiable,
    find_degree,
)
from verify.encoders.fuzzy.direct import plain_encoding
from verify.errors import InputError, located, unknown_name
from verify.exact import UNIT, Number
from verify.formats import files
from verify.formats.fuzzy_file import parse_fuzzy
from verify.formats.fuzzy_syntax import parse_formula
from verify.fuzzy.formula import Connective, Formula, atom, constant, substitute
from verify.fuzzy.model import SymbolicModel
from verify.fuzzy.question import Question
from verify.graph import building
from verify.verdict import Verdict

V = TypeVar("V", bound=Verdict)

FormulaSource: TypeAlias = Formula | files.FileName | Number
"""A formula, its text, or a constant. The name of a `.fuzzy` file is taken as the `model`."""
Formulas: TypeAlias = FormulaSource | Iterable[FormulaSource]
FuzzyModel: TypeAlias = SymbolicModel[Formula] | files.FileName | None


def prove(
    formula: Formulas,
    *,
    given: Formulas = (),
    model: FuzzyModel = None,
    engine: str = "auto",
    timeout: float | None = None,
) -> Verdict:
    """Prove that the formula has the value 1 wherever all the `given` ones do, or find a valuation where not.

    `model` is a `.fuzzy` file, whose names and ranges the formulas then use. A file with no formula stands
    for its outputs. `engine` is "auto", or "z3" for the plain encoding.
    """
    premises = _listed(given)
    claim = "the formula follows from the premises" if premises else "the formula is valid"
    return _decide(
        Verdict, check_follows, lambda: _consequence(formula, premises, model), engine, timeout, claim
    )


def satisfy(
    formulas: Formulas,
    *more: Formulas,
    model: FuzzyModel = None,
    engine: str = "auto",
    timeout: float | None = None,
) -> Satisfiability:
    """Find a valuation that gives all the formulas the value 1, or refute that there is one."""
    claim = "some valuation gives every formula the value 1"
    return _decide(
        Satisfiability,
        check_satisfiable,
        lambda: _conjunction((formulas, *more), model),
        engine,
        timeout,
        claim,
    )


def degree(
    formula: Formulas,
    *,
    given: Formulas = (),
    model: FuzzyModel = None,
    engine: str = "auto",
    timeout: float | None = None,
) -> Degree:
    """The infimum of the formula's value where all the `given` ones are 1, and whether it is attained."""
    claim = "the degree can be found"
    return _decide(Degree, find_degree, lambda: _consequence(formula, given, model), engine, timeout, claim)


def encode_prove(formula: Formulas, *, given: Formulas = (), model: FuzzyModel = None) -> str:
    """The plain SMT-LIB encoding of `prove`."""
    meaning = "unsat: the formula has the value 1 wherever the premises do; sat: a counterexample"
    return str(plain_encoding(_consequence(formula, given, model), meaning).script)


def encode_satisfy(formulas: Formulas, *more: Formulas, model: FuzzyModel = None) -> str:
    """The plain SMT-LIB encoding of `satisfy`."""
    meaning = "unsat: no valuation gives every formula the value 1; sat: one that does"
    return str(plain_encoding(_conjunction((formulas, *more), model), meaning).script)


def encode_degree(formula: Formulas, *, given: Formulas = (), model: FuzzyModel = None) -> str:
    """The plain SMT-LIB encoding of `degree`."""
    meaning = "unsat: the degree is 1; sat: it is the infimum of the unknown in the last assertion"
    return str(plain_encoding(_consequence(formula, given, model), meaning).script)


@building()
def _decide(
    kind: type[V],
    check: Callable[[Question, str], V],
    ask: Callable[[], Question],
    engine: str,
    timeout: float | None,
    claim: str,
) -> V:
    if engine not in ENGINES:
        raise unknown_name("engine", engine, ENGINES)

    def search() -> V:
        question = ask()
        verdict = check(question, engine)
        if question.model is None:
            return verdict
        return replace(verdict, box=question.model.box, notes=(*verdict.notes, *_model_notes(question.model)))

    verdict = kind.decide(search, timeout)
    return replace(verdict, claim=verdict.claim or claim)


def _model_notes(model: SymbolicModel[Formula]) -> Iterable[str]:
    if {each.scale for each in model.inputs} | {each.scale for each in model.outputs} != {UNIT}:
        yield "a name stands for a truth value: the number's place on its scale in the file, from 0 to 1"
    if len({output.scale for output in model.outputs}) > 1:
        yield "the outputs' scales differ, so comparing their truth values does not compare their scores"
    if model.head:
        yield f"the outputs are the scores before the {model.head}"


def _consequence(formula: Formulas, given: Formulas, model: FuzzyModel) -> Question:
    scope = _Scope(_listed(formula), model)
    if len(scope.stated) > 1:
        raise InputError("expected one formula; put it in quotes, and each premise after its own --given")
    goals = scope.formulas()
    goal = goals[0] if len(goals) == 1 else Formula(Connective.MIN, goals)
    return Question(scope.read(_listed(given), "premise"), goal, model=scope.model)


def _conjunction(formulas: Iterable[Formulas], model: FuzzyModel) -> Question:
    scope = _Scope([source for each in formulas for source in _listed(each)], model)
    return Question(scope.formulas(), model=scope.model)


def _listed(formulas: Formulas) -> list[FormulaSource]:
    return list(formulas) if isinstance(formulas, Iterable) and not isinstance(formulas, str) else [formulas]


class _Scope:
    """The formulas that were stated, and the model, if any, whose names they use."""

    def __init__(self, sources: list[FormulaSource], model: FuzzyModel) -> None:
        self.stated = [source for source in sources if not _is_file(source)]
        models = [*filter(_is_file, sources), *([] if model is None else [model])]
        if len(models) > 1:
            raise InputError("only one .fuzzy file can be given")
        self.model = _load(models[0]) if models else None
        self._names = _names(self.model) if self.model else None

    def formulas(self) -> tuple[Formula, ...]:
        if self.stated:
            return self.read(self.stated, "formula")
        if self.model is None:
            raise InputError("there is no formula")
        return tuple(output.body for output in self.model.outputs)

    def read(self, sources: list[FormulaSource], role: str) -> tuple[Formula, ...]:
        formulas = []
        for number, source in enumerate(sources, 1):
            with located(f"{role} {number}" if len(sources) > 1 else f"the {role}"):
                formulas.append(self._formula(source))
        return tuple(formulas)

    def _formula(self, source: FormulaSource) -> Formula:
        if isinstance(source, str):
            return parse_formula(source, self._meaning)
        if not isinstance(source, Formula):
            return constant(source)
        return source if self._names is None else substitute(source, self._meaning)

    def _meaning(self, name: str) -> Formula:
        if self._names is None:
            return atom(name)
        if name not in self._names:
            raise unknown_name("name", name, self._names)
        return self._names[name]


def _names(model: SymbolicModel[Formula]) -> dict[str, Formula]:
    outputs = {output.name: output.body for output in model.outputs}
    return {**model.definitions, **outputs, **{each.name: atom(each.name) for each in model.inputs}}


def _is_file(source: object) -> bool:
    """No formula ends like a model's file name."""
    endings = (".fuzzy", ".term", ".onnx", ".json", ".nnet")
    return isinstance(source, os.PathLike) or (isinstance(source, str) and source.lower().endswith(endings))


def _load(source: object) -> SymbolicModel[Formula]:
    if isinstance(source, str | os.PathLike) and os.fspath(source).lower().endswith(".fuzzy"):
        text = files.read_text(source)
        with located(source):
            return parse_fuzzy(text)
    if isinstance(source, SymbolicModel) and isinstance(source.outputs[0].body, Formula):
        return source
    raise InputError("the prover takes a .fuzzy file as its model; `translate MODEL -o NAME.fuzzy` makes one")
