"""Any check's plain encoding, for an outside solver."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import verify
from verify.core import files
from verify.core.command import command, declaration_of, option
from verify.core.text import counted
from verify.core.verdict import Json, Result
from verify.errors import InputError

_DIMACS = (".cnf", ".dimacs")


@dataclass(frozen=True, repr=False)
class Encoding(Result):
    text: str
    path: files.FileName | None = None

    def lines(self) -> list[str]:
        lines = self.text.splitlines()
        return [f"wrote {self.path}, {counted(len(lines), 'line')}", lines[0]] if self.path else lines

    def to_json(self) -> Json:
        return {"file": str(self.path)} if self.path else {"encoding": self.text}


@command(
    "write a check as plain SMT-LIB, or as DIMACS",
    (
        option("command", "CHECK", "equiv, prove, check, ..., with its own arguments"),
        option("-o --output", "FILE", "FILE.cnf is DIMACS; default: SMT-LIB on standard output"),
    ),
    group="evidence",
    example="equiv a.onnx b.fuzzy -o a.smt2",
)
def encode(command: str, *models: Any, output: files.FileName | None = None, **options: Any) -> Encoding:
    """What `command` would decide on these arguments, as SMT-LIB. Its first line says what `unsat` means.

    An `output` that ends in `.cnf` gets DIMACS, which `consistent` has, and `query` under System Z.
    """
    declared = declaration_of(getattr(verify, command)) if command in dir(verify) else None
    if declared is None or declared.pose is None:
        raise InputError(f"{command[:80]!r} is no check with an encoding, as equiv, prove and check are")
    as_dimacs = Path(output or "").suffix.lower() in _DIMACS
    if output:
        files.check_ending(output, "SMT-LIB or DIMACS", ".smt2", ".smt", ".smtlib", *_DIMACS)
        files.check_writable(output)
    posed = declared.pose(*models, **options)
    if posed.encode is None:
        raise InputError(f"this question of {command} has no plain encoding")
    text = _dimacs(posed.problem) if as_dimacs else posed.encode(posed.problem)
    if output:
        files.write(output, text)
    return Encoding(text, output)


def _dimacs(problem: object) -> str:
    from verify.checks.reasoning.problem import Reasoning
    from verify.encoders.beliefs.cnf import acceptance_to_cnf, consistency_to_cnf

    if not isinstance(problem, Reasoning) or problem.system != "z":
        raise InputError(
            "this question has only SMT-LIB, so end the name in .smt2; "
            "DIMACS is for `consistent`, and for `query` under System Z"
        )
    base, queries = problem.base, problem.queries
    return (acceptance_to_cnf(base, queries) if queries else consistency_to_cnf(base)).dimacs()
