"""Validity, consequence, satisfiability and degree in the fuzzy logics."""

import os
import re
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, Unpack

from verify.checks.prover.problem.entailment import Entailment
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
from verify.core.command import BOX, READING, WHERE, command, engine_option, option, switch
from verify.core.graph import building
from verify.core.problem import Posed
from verify.errors import InputError, located
from verify.exact import UNIT, Number
from verify.formats.fuzzy_file import parse_fuzzy
from verify.formats.fuzzy_syntax import FORMULAS, Parser, StatementTokens, parse_formula
from verify.fuzzy.connectives import Connective
from verify.fuzzy.formula import Formula, atom, constant, substitute
from verify.fuzzy.model import SymbolicModel
from verify.fuzzy.notation import name_text, names_in
from verify.fuzzy.vocabulary import Vocabulary

if TYPE_CHECKING:
    from verify.checks.prover.problem.constraint import Constraint
    from verify.formats.domains import BoxSource
    from verify.formats.loading import ModelSource, Reading

V = TypeVar("V", bound=FuzzyVerdict)

_SYNTAX = "in quotes, over ^ ~ Δ * (*) (+) (-) & | -> => ->G <->, which bind in that order"
_OPTIONS = (
    option("--model", "MODEL", "a network or a .fuzzy file, whose outputs and features the formulas name"),
    switch(
        "--rescaled", "a name means its number's place on its scale in the file, an output's before the head"
    ),
    WHERE,
    BOX,
    *READING,
    engine_option(*ENGINES),
)
_CONSEQUENCE = (
    option("formula", "FORMULA", _SYNTAX, nargs="+"),
    option("--given", "F", "a premise; may be repeated", action="append"),
    *_OPTIONS,
)

FormulaSource: TypeAlias = Formula | files.FileName | Number
"""A formula, its text, or a constant. The name of a model's file is taken as the `model`."""
Formulas: TypeAlias = FormulaSource | Iterable[FormulaSource]

_ENDINGS = (".fuzzy", ".term", ".onnx", ".json", ".nnet", ".keras", ".h5", ".hdf5", ".safetensors", ".npz")
_CATEGORY = re.compile(r'"(?:[^"\\]|\\.)*+"|\b\w++=\w+')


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
    model: "ModelSource | None" = None,
    rescaled: bool = False,
    where: str | None = None,
    box: "BoxSource" = None,
    engine: str = "auto",
    timeout: float | None = None,
    **reading: "Unpack[Reading]",
) -> Posed[Any, FuzzyVerdict]:
    """Prove that the formula has the value 1 wherever all the `given` ones do, or find a valuation where not.

    `model` is a network or a `.fuzzy` file. The formulas then name its outputs, after the head, and its
    features that lie in [0, 1], on a domain as for `check`. A file with no formula stands for its outputs.
    With `rescaled`, a name in a `.fuzzy` file may stand for its number's place on its scale there, and an
    output for its score before the head. `engine` is "auto", or "z3" for the plain encoding.
    """
    premises = _listed(given)
    claim = "the formula follows from the premises" if premises else "the formula is valid"
    meaning = "unsat: the formula has the value 1 wherever the premises do; sat: a counterexample"
    scope = _Scope(_listed(formula), premises, model, rescaled, where, box, reading)
    if scope.constraint is None:
        return _consequence(scope).posed(check_follows, engine, claim, meaning)
    from verify.checks.prover.search.constraints import check_constraint

    claim = f"the formula has the value 1 {'wherever the premises do' if premises else 'at every input'}"
    return _consequence(scope).posed(check_constraint, engine, claim, meaning)


@command(
    "find a valuation that gives fuzzy formulas the value 1",
    (option("formulas", "FORMULA", _SYNTAX, nargs="+"), *_OPTIONS),
    group="fuzzy",
    example='"p (+) q" "p <-> ~p"',
).deciding(Satisfiability)
def satisfy(
    formulas: Formulas,
    *more: Formulas,
    model: "ModelSource | None" = None,
    rescaled: bool = False,
    where: str | None = None,
    box: "BoxSource" = None,
    engine: str = "auto",
    timeout: float | None = None,
    **reading: "Unpack[Reading]",
) -> Posed[Any, Satisfiability]:
    """Find a valuation that gives all the formulas the value 1, or refute that there is one."""
    claim = "some valuation gives every formula the value 1"
    meaning = "unsat: no valuation gives every formula the value 1; sat: one that does"
    sources = [source for each in (formulas, *more) for source in _listed(each)]
    scope = _Scope(sources, [], model, rescaled, where, box, reading)
    if scope.constraint is None:
        return _conjunction(scope).posed(check_satisfiable, engine, claim, meaning)
    from verify.checks.prover.search.constraints import satisfy_constraint

    return _conjunction(scope).posed(satisfy_constraint, engine, claim.replace("valuation", "input"), meaning)


@command("the infimum of a fuzzy formula's value", _CONSEQUENCE, group="fuzzy", example='"p | ~p"').deciding(
    Degree
)
def degree(
    formula: Formulas,
    *,
    given: Formulas = (),
    model: "ModelSource | None" = None,
    rescaled: bool = False,
    where: str | None = None,
    box: "BoxSource" = None,
    engine: str = "auto",
    timeout: float | None = None,
    **reading: "Unpack[Reading]",
) -> Posed[Any, Degree]:
    """The infimum of the formula's value where all the `given` ones are 1, and whether it is attained.

    On a network, the verdict's `enclosure` is two decimals that hold it, at most 0.001 apart.
    """
    meaning = "unsat: the degree is 1; sat: it is the infimum of the unknown in the last assertion"
    scope = _Scope(_listed(formula), _listed(given), model, rescaled, where, box, reading)
    if scope.constraint is None:
        return _consequence(scope, graded=True).posed(find_degree, engine, "the degree can be found", meaning)
    from verify.checks.prover.search.constraints import enclose_degree

    meaning = "unsat: the degree is 1; sat: it is less"
    return _consequence(scope).posed(enclose_degree, engine, "the degree can be found", meaning)


@dataclass(frozen=True)
class _Asked:
    """The formulas as they were stated, before a model's names are unfolded."""

    scope: "_Scope"
    goal: Formula | None
    premises: tuple[Formula, ...]

    def posed(self, check: Callable[[Any, str], V], engine: str, claim: str, meaning: str) -> Posed[Any, V]:
        """`meaning` is what an answer to the plain encoding says."""
        scope, model = self.scope, self.scope.model
        formulas, premises = (self.premises, ()) if self.goal is None else ((self.goal,), self.premises)
        rescaled = Vocabulary(model).rescalings((*formulas, *premises)) if model else {}

        def finish(verdict: V) -> V:
            shown = replace(
                verdict, formulas=formulas, premises=premises, rescaled=rescaled, where=scope.where
            )
            return replace(shown, claim=verdict.claim or claim)

        search = building()(lambda problem: check(problem, engine))
        if scope.constraint:
            from verify.checks.prover.proof.levels import plain_text

            problem = replace(scope.constraint, formula=self.goal, premises=self.premises)
            encode = partial(plain_text, meaning=meaning)
            return Posed(problem, search, encode, problem.box, scope.coverage, scope.notes, finish)
        with building():
            goal = self.goal and scope.unfolded(self.goal)
            question = Entailment(tuple(map(scope.unfolded, self.premises)), goal, model=model)
        return Posed(
            question,
            search,
            lambda problem: str(plain_encoding(problem, meaning).script),
            box=model.box if model else None,
            finish=finish,
        )


@building()
def _consequence(scope: "_Scope", graded: bool = False) -> _Asked:
    if len(scope.stated) > 1:
        raise InputError("expected one formula; put it in quotes, and each premise after its own --given")
    goals = scope.formulas(graded)
    goal = goals[0] if len(goals) == 1 else Formula(Connective.MIN, goals)
    return _Asked(scope, goal, scope.read(scope.given, "premise"))


@building()
def _conjunction(scope: "_Scope") -> _Asked:
    return _Asked(scope, None, scope.formulas())


def _listed(formulas: Formulas) -> list[FormulaSource]:
    return list(formulas) if isinstance(formulas, Iterable) and not isinstance(formulas, str) else [formulas]


class _Scope:
    """The formulas that were stated, and the `.fuzzy` file or the network, if any, whose names they use."""

    def __init__(
        self,
        sources: list[FormulaSource],
        given: list[FormulaSource],
        model: "ModelSource | None",
        rescaled: bool,
        where: str | None,
        box: "BoxSource",
        reading: "Reading",
    ) -> None:
        self.stated, self.given = [source for source in sources if not _is_file(source)], given
        self.where, self._rescaled = where, rescaled
        self.model: SymbolicModel[Formula] | None = None
        self.constraint: Constraint | None = None
        self._vocabulary: Vocabulary | None = None
        self._parser = Parser(FORMULAS, atom)  # which reads each name once, however many formulas have it
        named = filter(_is_file, sources) if len(self.stated) < len(sources) else ()
        models = [*named, *([] if model is None else [model])]
        if len(models) > 1:
            raise InputError("only one model can be given")
        has_domain = any(option is not None for option in (where, box, *reading.values()))
        if not models:
            if has_domain:
                raise InputError("--box, --data, --where and the like go with a --model, and none is given")
            return
        self.model = _as_formulas(models[0])
        self._vocabulary = Vocabulary(self.model) if self.model else None
        if self.model is None or has_domain or (not rescaled and self._speaks_of_head(self.model)):
            if rescaled:
                raise InputError("--rescaled is for a .fuzzy file on its own ranges")
            self._constrain(self.model or models[0], box, reading)

    def _speaks_of_head(self, model: SymbolicModel[Formula]) -> bool:
        """Whether the formulas name an output after its head, and nothing that only the file has."""
        if model.head not in ("sigmoid", "softmax"):
            return False
        outputs = {each.name for each in model.outputs}
        try:
            names = set(names_in(map(self._formula, [*(self.stated or map(atom, outputs)), *self.given])))
        except InputError:  # which `read` reports, with its place
            return False
        features = {each.name for each in model.inputs if all(map(UNIT.holds, each.range))}
        if names.isdisjoint(outputs) or not names <= outputs | features:
            return False
        return Entailment(tuple(each.body for each in model.outputs)).is_like_a_network

    def _constrain(self, source: "ModelSource", box: "BoxSource", reading: "Reading") -> None:
        from verify.checks.properties.commands.vnnlib import network_on
        from verify.checks.prover.problem.constraint import Constraint
        from verify.formats.domains import resolve_domain
        from verify.formats.loading import load, rounding_notes

        model = load(source, **reading)
        domain, self.coverage, *_ = resolve_domain(box, [model], reading)
        self.constraint = Constraint(network_on(model, domain), domain, None, (), self.where)
        self.notes = rounding_notes(domain, self.constraint.network)
        self.model = self._vocabulary = None

    def formulas(self, graded: bool = False) -> tuple[Formula, ...]:
        if self.stated:
            return self.read(self.stated, "formula", graded)
        if self.constraint:
            return self.read(list(map(atom, self.constraint.network.outputs)), "output")
        if self.model is None:
            raise InputError("there is no formula")
        return self.read([atom(output.name) for output in self.model.outputs], "output", graded)

    def read(self, sources: list[FormulaSource], role: str, graded: bool = False) -> tuple[Formula, ...]:
        formulas = []
        try:
            for source in sources:
                formula = self._formula(source)
                if self._vocabulary and not self._rescaled:
                    self._vocabulary.refuse_rescaled(formula, graded=graded)
                formulas.append(formula)
        except InputError:
            with located(f"{role} {len(formulas) + 1}" if len(sources) > 1 else f"the {role}"):
                raise
        return tuple(formulas)

    def unfolded(self, formula: Formula) -> Formula:
        return substitute(formula, self._vocabulary.meaning) if self._vocabulary else formula

    def _formula(self, source: FormulaSource) -> Formula:
        vocabulary = self.constraint or self._vocabulary
        if isinstance(source, str):
            if vocabulary is None:
                is_plain = "=" not in source.replace("=>", "") and "\n" not in source
                tokens = is_plain and StatementTokens(source.strip())
                return self._parser.expression(tokens) if tokens and tokens.items else parse_formula(source)
            return parse_formula(_quoted(source, vocabulary), vocabulary.known, vocabulary)
        if not isinstance(source, Formula):
            return constant(source)
        return source if vocabulary is None else substitute(source, vocabulary.known)


def _quoted(text: str, names: Container[str]) -> str:
    """A category such as sex=Male needs no quotes."""
    return _CATEGORY.sub(lambda it: name_text(it[0]) if it[0][0] != '"' and it[0] in names else it[0], text)


def _is_file(source: object) -> bool:
    """No formula ends like a model's file name."""
    if isinstance(source, str) and "." in source[-16:]:
        return files.format_ending(source) in _ENDINGS or source.lower().endswith(".gz")
    return isinstance(source, os.PathLike)


def _as_formulas(source: object) -> SymbolicModel[Formula] | None:
    """None for any other model. A `.fuzzy` file is read without NumPy."""
    if isinstance(source, str | os.PathLike) and files.format_ending(source) == ".fuzzy":
        text = files.read_text(source)
        with located(source):
            return parse_fuzzy(text)
    return (
        source if isinstance(source, SymbolicModel) and isinstance(source.outputs[0].body, Formula) else None
    )
