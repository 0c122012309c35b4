"""Any check's plain encoding, for an outside solver."""

from dataclasses import dataclass
from typing import Any

import verify
from verify.core import files
from verify.core.command import command, declaration_of, option
from verify.core.text import counted
from verify.core.verdict import Json, Result
from verify.errors import InputError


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
    "write a check as plain SMT-LIB",
    (
        option("command", "CHECK", "equiv, prove, check, ..., with its own arguments"),
        option("-o --output", "FILE", "default: standard output"),
    ),
    group="evidence",
    example="equiv a.onnx b.fuzzy -o a.smt2",
)
def encode(command: str, *models: Any, output: files.FileName | None = None, **options: Any) -> Encoding:
    """What `command` would decide on these arguments, as SMT-LIB. Its first line says what `unsat` means."""
    declared = declaration_of(getattr(verify, command)) if command in dir(verify) else None
    if declared is None or declared.pose is None:
        raise InputError(f"{command[:80]!r} is no check with an encoding, as equiv, prove and check are")
    if output:
        files.check_ending(output, "SMT-LIB", ".smt2", ".smt", ".smtlib")
        files.check_writable(output)
    posed = declared.pose(*models, **options)
    if posed.encode is None:
        raise InputError(f"this question of {command} has no plain encoding")
    text = posed.encode(posed.problem)
    if output:
        files.write(output, text)
    return Encoding(text, output)
