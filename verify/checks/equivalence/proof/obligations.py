"""Obligations: complete SMT-LIB files that are unsatisfiable exactly if some premises imply a claim."""

import re
from collections.abc import Iterable
from functools import cache
from itertools import chain

from verify.core.smtlib import Script

SYMBOL = re.compile(r"[a-z][0-9][0-9_]*")

symbols_in = re.compile(r"[a-z](?<!\w.)[0-9][0-9_]*").findall  # a leading \b would take thrice as long
_WHOLE = re.compile(r"\bwhole[0-9]+")
"""The integer that an input equals. Only a domain's own facts can name one."""

_ASSERTED = re.compile(r"\n\(assert (.*)\)")

_FUNCTIONS = {
    "relu": "(define-fun relu ((z Real)) Real (ite (<= z 0.0) 0.0 z))",
    "cap": "(define-fun cap ((z Real)) Real (ite (<= z 1.0) z 1.0))",
    "residuum": "(define-fun residuum ((a Real) (b Real)) Real (ite (<= a (relu b)) 1.0 (/ (relu b) a)))",
    # Any odd function with values in [-1, 1]. What holds for all of them holds for tanh.
    "squash": "(declare-fun curve (Real) Real)\n(define-fun squash ((z Real)) Real "
    "(- (cap (relu (curve (relu z)))) (cap (relu (curve (relu (- z)))))))",
}
_NONLINEAR = re.compile(r"\(residuum |\(\* (?!(?:\(- )?(?:\(/ )?[0-9])")
"""A product is linear if its first factor is a number."""


class ObligationWriter:
    """Every `SYMBOL` is a real. Obligations share most of their premises, so each is scanned only once."""

    def __init__(self) -> None:
        self.symbols = cache(symbols_in)
        self._is_nonlinear = cache(_NONLINEAR.search)
        self._declaration = cache("(declare-const {} Real)".format)

    def __call__(self, premises: Iterable[str], claim: str) -> str:
        listed = [*premises, f"(not {claim})"]
        whole = "".join(listed)
        functions = ["relu", "cap", *(name for name in ("residuum", "squash") if name in whole)]
        integers = dict.fromkeys(_WHOLE.findall(whole) if "whole" in whole else ())
        arithmetic = f"{'N' if any(map(self._is_nonlinear, listed)) else 'L'}{'I' * bool(integers)}RA"
        is_curved = "squash" in functions
        logic = "ALL" if integers and is_curved else f"QF_{'UF' * is_curved}{arithmetic}"
        reals = dict.fromkeys(chain.from_iterable(map(self.symbols, listed)))
        preamble = [*map(_FUNCTIONS.__getitem__, functions), *map(self._declaration, reals)]
        script = Script(logic=logic, preamble=preamble)
        for symbol in integers:
            script.introduce(symbol, "Int")
        return script.asking(*listed)


def assertions_of(script: str) -> list[str]:
    """The premises, then the negated claim."""
    return _ASSERTED.findall(script)


def input_symbol(index: int) -> str:
    return f"x{index}"
