"""Validity, consequence, satisfiability and degree in the fuzzy logics."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TypeAlias, TypeVar

from verify.checks.prover.problem import Entailment
from verify.checks.prover.proof.direct import plain_encoding
from verify.checks.prover.search.settle import ENGINES
from verify.checks.prover.search.verdicts import (
    Degree,
    FuzzyVerdict,
    Satisfiability,
    check_follows,
    check_satisfiable,
    find_degree,
)
from verify.core import files
from verify.core.command import command, engine_option, option, switch
from verify.core.graph import building
from verify.core.problem import Posed
from verify.errors import InputError, located
from verify.exact import Number
from verify.formats.fuzzy_file import parse_fuzzy
from verify.formats.fuzzy_syntax import parse_formula
from verify.fuzzy.connectives import Connective
from verify.fuzzy.formula import Formula, atom, constant, substitute
from verify.fuzzy.model import SymbolicModel
from verify.fuzzy.vocabulary import Vocabulary

V = TypeVar("V", bound=FuzzyVerdict)

_SYNTAX = "in quotes, over ^ ~ Δ * (*) (+) (-) & | -> => ->G <->, which bind in that order"
_OPTIONS = (
    option("--model", "FILE.fuzzy", "use this file's names and ranges"),
    switch(
        "--rescaled", "a name means its number's place on its scale in the file, an output's before the head"
    ),
    engine_option(*ENGINES),
)
_CONSEQUENCE = (
    option("formula", "FORMULA", _SYNTAX, nargs="+"),
    option("--given", "F", "a premise; may be repeated", action="append"),
    *_OPTIONS,
)

FormulaSource: TypeAlias = Formula | files.FileName | Number
"""A formula, its text, or a constant. The name of a `.fuzzy` file is taken as the `model`."""
Formulas: TypeAlias = FormulaSource | Iterable[FormulaSource]
FuzzyModel: TypeAlias = SymbolicModel[Formula] | files.FileName | None


@command(
    "prove that a fuzzy formula is valid, or follows from premises",
    _CONSEQUENCE,
    group="fuzzy",
    example='"0.5 -> q" --given "0.8 -> p" --given "0.7 -> (p -> q)"',
).deciding(FuzzyVerdict)
def prove(
    formula: Formulas,
    *,
    given: Formulas = (),
    model: FuzzyModel = None,
    rescaled: bool = False,
    engine: str = "auto",
    timeout: float | None = None,
) -> Posed[Entailment, FuzzyVerdict]:
    """Prove that the formula has the value 1 wherever all the `given` ones do, or find a valuation where not.

    `model` is a `.fuzzy` file, whose names and ranges the formulas then use. A file with no formula stands
    for its outputs. With `rescaled`, a name may stand for its number's place on its scale in the file, and
    an output for its score before the head. `engine` is "auto", or "z3" for the plain encoding.
    """
    premises = _listed(given)
    claim = "the formula follows from the premises" if premises else "the formula is valid"
    meaning = "unsat: the formula has the value 1 wherever the premises do; sat: a counterexample"
    return _consequence(formula, premises, model, rescaled).posed(check_follows, engine, claim, meaning)


@command(
    "find a valuation that gives fuzzy formulas the value 1",
    (option("formulas", "FORMULA", _SYNTAX, nargs="+"), *_OPTIONS),
    group="fuzzy",
    example='"p (+) q" "p <-> ~p"',
).deciding(Satisfiability)
def satisfy(
    formulas: Formulas,
    *more: Formulas,
    model: FuzzyModel = None,
    rescaled: bool = False,
    engine: str = "auto",
    timeout: float | None = None,
) -> Posed[Entailment, Satisfiability]:
    """Find a valuation that gives all the formulas the value 1, or refute that there is one."""
    claim = "some valuation gives every formula the value 1"
    meaning = "unsat: no valuation gives every formula the value 1; sat: one that does"
    return _conjunction((formulas, *more), model, rescaled).posed(check_satisfiable, engine, claim, meaning)


@command("the infimum of a fuzzy formula's value", _CONSEQUENCE, group="fuzzy", example='"p | ~p"').deciding(
    Degree
)
def degree(
    formula: Formulas,
    *,
    given: Formulas = (),
    model: FuzzyModel = None,
    rescaled: bool = False,
    engine: str = "auto",
    timeout: float | None = None,
) -> Posed[Entailment, Degree]:
    """The infimum of the formula's value where all the `given` ones are 1, and whether it is attained."""
    meaning = "unsat: the degree is 1; sat: it is the infimum of the unknown in the last assertion"
    asked = _consequence(formula, given, model, rescaled, graded=True)
    return asked.posed(find_degree, engine, "the degree can be found", meaning)


@dataclass(frozen=True)
class _Asked:
    """A question, and its formulas as they were stated, before a model's names were unfolded."""

    question: Entailment
    formulas: tuple[Formula, ...]
    premises: tuple[Formula, ...] = ()

    def posed(
        self, check: Callable[[Entailment, str], V], engine: str, claim: str, meaning: str
    ) -> Posed[Entailment, V]:
        """`meaning` is what an answer to the plain encoding says."""
        model = self.question.model
        rescaled = Vocabulary(model).rescalings((*self.formulas, *self.premises)) if model else {}

        def finish(verdict: V) -> V:
            shown = replace(verdict, formulas=self.formulas, premises=self.premises, rescaled=rescaled)
            return replace(shown, claim=verdict.claim or claim)

        return Posed(
            self.question,
            building()(lambda problem: check(problem, engine)),
            lambda problem: str(plain_encoding(problem, meaning).script),
            box=model.box if model else None,
            finish=finish,
        )


@building()
def _consequence(
    formula: Formulas, given: Formulas, model: FuzzyModel, rescaled: bool, graded: bool = False
) -> _Asked:
    scope = _Scope(_listed(formula), model, rescaled)
    if len(scope.stated) > 1:
        raise InputError("expected one formula; put it in quotes, and each premise after its own --given")
    goals, premises = scope.formulas(graded), scope.read(_listed(given), "premise")
    goal = goals[0] if len(goals) == 1 else Formula(Connective.MIN, goals)
    question = Entailment(tuple(map(scope.unfolded, premises)), scope.unfolded(goal), model=scope.model)
    return _Asked(question, (goal,), premises)


@building()
def _conjunction(formulas: Iterable[Formulas], model: FuzzyModel, rescaled: bool) -> _Asked:
    scope = _Scope([source for each in formulas for source in _listed(each)], model, rescaled)
    stated = scope.formulas()
    return _Asked(Entailment(tuple(map(scope.unfolded, stated)), model=scope.model), stated)


def _listed(formulas: Formulas) -> list[FormulaSource]:
    return list(formulas) if isinstance(formulas, Iterable) and not isinstance(formulas, str) else [formulas]


class _Scope:
    """The formulas that were stated, and the model, if any, whose names they use."""

    def __init__(self, sources: list[FormulaSource], model: FuzzyModel, rescaled: bool) -> None:
        self.stated = [source for source in sources if not _is_file(source)]
        models = [*filter(_is_file, sources), *([] if model is None else [model])]
        if len(models) > 1:
            raise InputError("only one .fuzzy file can be given")
        self.model = _load(models[0]) if models else None
        self._vocabulary = Vocabulary(self.model) if self.model else None
        self._rescaled = rescaled

    def formulas(self, graded: bool = False) -> tuple[Formula, ...]:
        if self.stated:
            return self.read(self.stated, "formula", graded)
        if self.model is None:
            raise InputError("there is no formula")
        return self.read([atom(output.name) for output in self.model.outputs], "output", graded)

    def read(self, sources: list[FormulaSource], role: str, graded: bool = False) -> tuple[Formula, ...]:
        formulas = []
        for number, source in enumerate(sources, 1):
            with located(f"{role} {number}" if len(sources) > 1 else f"the {role}"):
                formulas.append(self._formula(source))
                if self._vocabulary and not self._rescaled:
                    self._vocabulary.refuse_rescaled(formulas[-1], graded=graded)
        return tuple(formulas)

    def unfolded(self, formula: Formula) -> Formula:
        return substitute(formula, self._vocabulary.meaning) if self._vocabulary else formula

    def _formula(self, source: FormulaSource) -> Formula:
        if isinstance(source, str):
            return parse_formula(
                source, self._vocabulary.known if self._vocabulary else atom, self._vocabulary or ()
            )
        if not isinstance(source, Formula):
            return constant(source)
        return substitute(source, self._vocabulary.known) if self._vocabulary else source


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
