"""Obligations: complete SMT-LIB files that are unsatisfiable exactly if some premises imply a claim."""

import re
from collections.abc import Iterable

SYMBOL = re.compile(r"[a-z][0-9][0-9_]*")

_FUNCTIONS = {
    "relu": "(define-fun relu ((z Real)) Real (ite (<= z 0.0) 0.0 z))",
    "cap": "(define-fun cap ((z Real)) Real (ite (<= z 1.0) z 1.0))",
    "residuum": "(define-fun residuum ((a Real) (b Real)) Real (ite (<= a (relu b)) 1.0 (/ (relu b) a)))",
    # Any odd function with values in [-1, 1]. What holds for all of them holds for tanh.
    "squash": "(declare-fun curve (Real) Real)\n(define-fun squash ((z Real)) Real "
    "(- (cap (relu (curve (relu z)))) (cap (relu (curve (relu (- z)))))))",
}
_NONLINEAR = re.compile(r"\(residuum |\(\* (?!(?:\(- )?(?:\(/ )?[0-9])")


def obligation(premises: Iterable[str], claim: str) -> str:
    """Every `SYMBOL` is a real. A product is linear if its first factor is a number."""
    assertions = "".join(f"(assert {each})\n" for each in [*premises, f"(not {claim})"])
    functions = ["relu", "cap", *(name for name in ("residuum", "squash") if f"({name} " in assertions)]
    theories = ("UF" if "squash" in functions else "") + ("NRA" if _NONLINEAR.search(assertions) else "LRA")
    header = [f"(set-logic QF_{theories})", *(_FUNCTIONS[name] for name in functions)]
    header += [f"(declare-const {symbol} Real)" for symbol in dict.fromkeys(SYMBOL.findall(assertions))]
    return "\n".join([*header, f"{assertions}(check-sat)\n"])


def assertions_of(script: str) -> list[str]:
    """The premises, then the negated claim."""
    return [line[len("(assert ") : -1] for line in script.split("\n") if line.startswith("(assert ")]


def input_symbol(index: int) -> str:
    return f"x{index}"
