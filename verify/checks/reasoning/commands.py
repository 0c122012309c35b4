"""Reason with a conditional belief base: its consistency, what it infers, and its ranks."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, Unpack

from verify.beliefs.base import BeliefBase
from verify.beliefs.proposition import Kind, Proposition, all_of, atom
from verify.checks.reasoning.problem import Reasoning
from verify.checks.reasoning.search.consistency import Consistency, check_consistency
from verify.checks.reasoning.search.inference import Inference, check_inference
from verify.checks.reasoning.search.ranks import Ranks, rank_all
from verify.core import deadline, files
from verify.core.command import READING, TIMEOUT, Argument, command, engine_option, option, tau_option
from verify.core.graph import postorder
from verify.core.problem import Posed
from verify.errors import InputError, located
from verify.formats import cl
from verify.formats.belief_sources import BaseSource, QuerySource, load_base, load_queries
from verify.formats.cl_writer import name_text, proposition_text

if TYPE_CHECKING:
    from verify.core.verdict import Coverage
    from verify.exact import Box, Number
    from verify.formats.loading import Reading

_NETWORK_SUFFIXES = (
    *(".onnx", ".json", ".nnet", ".npz", ".safetensors", ".keras", ".h5", ".hdf5"),
    *(".pt", ".pth", ".pkl"),  # whose refusal says how to export
)
_BASE = (
    option("base", "BASE", "a .cl file, or a network to extract the base from"),
    option("--base", "NAME", "which of the file's bases", dest="base_name"),
    tau_option(required=False),
    option("--kind", "KIND", "of a network's base, as for extract"),
    *READING,
)


@command(
    "partition a belief base, or find why not",
    (*_BASE, engine_option("sat", "z3")),
    group="beliefs",
    example="birds.cl",
).deciding(Consistency)
def consistent(
    base: BaseSource,
    *,
    engine: str = "sat",
    base_name: str | None = None,
    tau: Number | None = None,
    kind: str | None = None,
    timeout: float | None = None,
    **reading: Unpack[Reading],
) -> Posed[Reasoning, Consistency]:
    """Is the base consistent? The verdict has its Z-`partition`, or else a minimal inconsistent `core`.

    `engine` is "sat" or the plain "z3". `base_name` picks one of a file's bases. For a network, the base is
    that of `extract` with the same `tau`, `kind` and options for reading.
    """
    loaded, box, coverage, notes = _load(base, base_name, tau, kind, reading)
    return Posed(
        Reasoning(loaded),
        lambda each: check_consistency(each.base, engine),
        _encode_consistency,
        box,
        coverage,
        notes,
    )


@command(
    "does a belief base infer a conditional?",
    (
        *_BASE,
        option("query", "QUERY", "a conditional (B|A), or a file of them"),
        Argument("--system", choices=["z", "p", "w", "lex", "c"], help="of inference; default: z"),
    ),
    group="beliefs",
    example="birds.cl '(!f|p,b)' --system w",
).deciding(Inference)
def query(
    base: BaseSource,
    query: QuerySource,
    *,
    system: str = "z",
    base_name: str | None = None,
    tau: Number | None = None,
    kind: str | None = None,
    timeout: float | None = None,
    **reading: Unpack[Reading],
) -> Posed[Reasoning, Inference]:
    """Does the base infer the conditionals? The verdict has the `answers`, each with its reason.

    `system` is "z", "p", "w", "lex" or "c". The base must be at least weakly consistent. The other options
    are those of `consistent`.
    """
    loaded, box, coverage, notes = _load(base, base_name, tau, kind, reading)
    problem = Reasoning(loaded, load_queries(query, loaded), system)
    # Inference is not one satisfiability question, so the encoding confirms answers that were found first.
    return Posed(problem, _infer, lambda each: _infer(each).encoding(), box, coverage, notes)


@command(
    "the System Z ranks of formulas and worlds",
    (
        *_BASE,
        option("formulas", "FORMULA", "such as 'p,!f'", nargs="*"),
        option("--world", "ATOMS", "a world, as its true atoms: p,b", dest="worlds", action="append"),
        TIMEOUT,
    ),
    group="beliefs",
    example="birds.cl 'p,f' --world p,b",
)
def rank(
    base: BaseSource,
    formulas: str | Proposition | Iterable[str | Proposition] = (),
    *,
    worlds: str | Iterable[str | Iterable[str]] = (),
    base_name: str | None = None,
    tau: Number | None = None,
    kind: str | None = None,
    timeout: float | None = None,
    **reading: Unpack[Reading],
) -> Ranks:
    """The System Z `ranks` of formulas such as "p,!f", then those of worlds. A time-out raises `Undecided`.

    A world is given by its true atoms, as "p,b" or {"p", "b"}. The other options are those of `consistent`.
    """
    with deadline.limit(timeout):
        loaded = _load(base, base_name, tau, kind, reading)
        listed = [formulas] if isinstance(formulas, str | Proposition) else formulas
        subjects = [_formula(each, loaded.base) for each in listed]
        subjects += [_world(each, loaded.base) for each in ([worlds] if isinstance(worlds, str) else worlds)]
        if not subjects:
            raise InputError("give a formula, such as 'p,!f', or a world, such as --world p,b")
        ranks = rank_all(loaded.base, subjects)
        covers = [f"the box {loaded.coverage}"] if loaded.coverage else []
        return replace(ranks, notes=(*ranks.notes, *loaded.notes, *covers))


def _encode_consistency(problem: Reasoning) -> str:
    from verify.encoders.beliefs.propositions import consistency_script

    return consistency_script(problem.base)


def _infer(problem: Reasoning) -> Inference:
    return check_inference(problem.base, problem.queries, problem.system)


class _Loaded(NamedTuple):
    base: BeliefBase
    box: Box | None = None
    coverage: Coverage | None = None
    notes: tuple[str, ...] = ()


def _load(
    source: BaseSource,
    base_name: str | None,
    tau: Number | None,
    kind: str | None,
    reading: Reading,
) -> _Loaded:
    suffix = files.format_ending(source) if isinstance(source, str | os.PathLike) else None
    if isinstance(source, BeliefBase) or (suffix is not None and suffix not in _NETWORK_SUFFIXES):
        for name, value in {"tau": tau, "kind": kind, **reading}.items():
            if value is not None:
                raise InputError(f"--{name} is not an option for bases; --tau and its like are for networks")
        return _Loaded(load_base(source, base_name))
    if base_name is not None:
        raise InputError("--base picks a base from a .cl file; a network has only one")
    from verify.extraction.commands import extract

    result = extract(source, tau=tau, kind=kind or "sufficient", **reading)
    return _Loaded(result.base, result.extraction.box, result.coverage, result.notes)


def _formula(source: str | Proposition, base: BeliefBase) -> tuple[str, Proposition]:
    if isinstance(source, Proposition):
        _check_declared([source], base)
        return proposition_text(source), source
    with located("the formula"):
        return source, cl.parse_proposition(source, base.signature)


def _world(source: str | Iterable[str], base: BeliefBase) -> tuple[str, Proposition]:
    with located("the world"):
        true = set(cl.parse_names(source) if isinstance(source, str) else source)
        _check_declared(map(atom, true), base)
    listed = ", ".join(name_text(name) for name in base.signature if name in true)
    return f"world {{{listed}}}", all_of(
        atom(name) if name in true else ~atom(name) for name in base.signature
    )


def _check_declared(propositions: Iterable[Proposition], base: BeliefBase) -> None:
    base.check_declared(node.payload for node in postorder(propositions) if node.op is Kind.ATOM)
