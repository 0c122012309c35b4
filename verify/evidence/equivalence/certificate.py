"""A proof of equivalence as a chain of small SMT-LIB obligations. encodings/equivalence.md specifies it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Self

from verify.encoders.obligations import SYMBOL, ObligationWriter, assertions_of
from verify.errors import Rejected
from verify.evidence.base import Evidence
from verify.evidence.discharge import discharge
from verify.evidence.equivalence.circuit import Circuit
from verify.evidence.equivalence.question import Question
from verify.evidence.equivalence.sign import SignProof
from verify.text import counted
from verify.verdict import Json

_ALPHABET = re.compile(r"[a-z0-9_.()+\-*/<= ]+")
_NOT_BRACKETS = re.compile(r"[^()]+")


@dataclass(frozen=True, eq=False, repr=False)
class EquivalenceCertificate(Evidence):
    kind = "equivalence.certificate"

    question: Question
    definitions: dict[str, str]
    """New symbols, each an expression in the inputs and the symbols before it."""
    obligations: list[str]
    """Each derives one claim from the models' equations, the definitions and the claims before it."""
    signs: Sequence[SignProof] = ()
    """Further networks. Their equations may be assumed too, and that their scores are never positive."""

    def check(self) -> str:
        circuit = Circuit(self.question, [sign.network for sign in self.signs])
        writer = ObligationWriter()
        known = {*circuit.facts.values(), *circuit.signs, *self._defining_equations(set(circuit.facts))}
        for number, script in enumerate(self.obligations, start=1):
            premises, claim = _parts(script, number, writer)
            if not known.issuperset(premises):
                raise Rejected(
                    f"obligation {number} assumes what neither the models nor its forerunners give"
                )
            known.add(claim)
        if circuit.goal not in known:
            raise Rejected("no obligation concludes that the models agree")
        for sign in self.signs:
            sign.check(self.question.box)
        discharge(self.obligations, {"substitute": True})
        count = counted(len(self.obligations), "obligation")
        return f"the two models are equivalent on {self.question.box}, by {count} that Z3 accepts"

    def _defining_equations(self, symbols: set[str]) -> list[str]:
        """A symbol that is new, and is defined from old ones only, can't exclude any input."""
        for symbol, expression in self.definitions.items():
            is_new = SYMBOL.fullmatch(symbol) and symbol not in symbols
            if not (is_new and _is_expression(expression) and symbols.issuperset(SYMBOL.findall(expression))):
                raise Rejected(f"{symbol[:40]!r} is not a new symbol that is defined from earlier ones")
            symbols.add(symbol)
        return [f"(= {symbol} {expression})" for symbol, expression in self.definitions.items()]

    def to_json(self) -> Json:
        return self.question.to_json() | {
            "definitions": [list(each) for each in self.definitions.items()],
            "obligations": self.obligations,
            "signs": [sign.to_json() for sign in self.signs],
        }

    @classmethod
    def from_json(cls, content: Json) -> Self:
        signs = list(map(SignProof.from_json, content["signs"]))
        return cls(Question.from_json(content), dict(content["definitions"]), content["obligations"], signs)


def _parts(script: str, number: int, writer: ObligationWriter) -> tuple[list[str], str]:
    """The premises and the claim of a script that holds nothing else."""
    *premises, negation = assertions_of(script) or [""]
    claim = negation.removeprefix("(not ").removesuffix(")")
    if not _is_expression(claim) or script != writer(premises, claim):
        raise Rejected(f"obligation {number} is not a list of premises and one negated claim")
    return premises, claim


def _is_expression(text: str) -> bool:
    """Exactly one, so that nothing can reach outside the place where it is put."""
    if not _ALPHABET.fullmatch(text):
        return False
    if not (text.startswith("(") and text.endswith(")")):
        return not re.search(r"[() ]", text)
    *inner, last = accumulate(1 if bracket == "(" else -1 for bracket in _NOT_BRACKETS.sub("", text))
    return last == 0 and min(inner) > 0
