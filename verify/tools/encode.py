"""Any check's plain encoding, for an outside solver."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

from verify.core import files
from verify.core.text import counted
from verify.core.verdict import Json, Result
from verify.errors import unknown_name

_MODULES = {
    "equiv": "equivalence",
    "prove": "prover",
    "satisfy": "prover",
    "degree": "prover",
    "consistent": "beliefs",
    "query": "beliefs",
    "audit": "extraction",
    "soundness": "soundness",
    "check": "properties",
}


@dataclass(frozen=True, repr=False)
class Encoding(Result):
    text: str
    path: files.FileName | None = None

    def lines(self) -> list[str]:
        lines = self.text.splitlines()
        return [f"wrote {self.path}, {counted(len(lines), 'line')}", lines[0]] if self.path else lines

    def to_json(self) -> Json:
        return {"file": str(self.path)} if self.path else {"encoding": self.text}


@files.protecting_inputs()
def encode(command: str, *models: Any, output: files.FileName | None = None, **options: Any) -> Encoding:
    """What `command` would decide on these arguments, as SMT-LIB. Its first line says what `unsat` means."""
    if command not in _MODULES:
        raise unknown_name("check", command, _MODULES)
    if output:
        files.check_ending(output, "SMT-LIB", ".smt2", ".smt", ".smtlib")
        files.check_writable(output)
    module = import_module(f"verify.api.{_MODULES[command]}")
    options.pop("engine", None)  # the plain encoding is the same whichever engine would decide it
    text = getattr(module, f"encode_{command}")(*models, **options)
    if output:
        files.write(output, text)
    return Encoding(text, output)
