"""A proof of equivalence as a chain of small SMT-LIB obligations. encodings/equivalence.md specifies it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

from verify.checks.equivalence.problem import PairEvidence
from verify.checks.equivalence.proof.calculation import Calculator
from verify.checks.equivalence.proof.circuit import Circuit
from verify.checks.equivalence.proof.kinds import KindFacts
from verify.checks.equivalence.proof.obligations import SYMBOL, ObligationWriter, assertions_of
from verify.checks.equivalence.proof.sign import SignProof
from verify.checks.equivalence.proof.terms import Sort, parse_term
from verify.core import deadline
from verify.core.evidence import require
from verify.core.graph import building
from verify.core.stored import Form
from verify.core.text import counted
from verify.errors import Rejected
from verify.solvers.discharge import discharge


def _definitions(pairs: list[tuple[str, str]]) -> dict[str, str]:
    require(len(dict(pairs)) == len(pairs), "a symbol is defined twice")
    return dict(pairs)


@dataclass(frozen=True, eq=False, repr=False)
class EquivalenceCertificate(PairEvidence):
    kind = "equivalence.certificate"

    definitions: Annotated[dict[str, str], Form(list[tuple[str, str]], dict.items, _definitions)]
    """New symbols, each an expression in the inputs and the symbols before it."""
    obligations: list[str]
    """Each derives one claim from the models' equations, the definitions and the claims before it."""
    signs: Sequence[SignProof] = ()
    """Further networks. Their equations may be assumed too, and that their scores are never positive."""

    @building()
    def check(self) -> str:
        self._require_paired()
        circuit = Circuit(self.question, [sign.network for sign in self.signs])
        writer = ObligationWriter()
        known = {*circuit.facts.values(), *circuit.signs, *self._defining_equations(set(circuit.facts))}
        known.update(KindFacts(self.question.box).all)
        calculator, unsettled = Calculator(), {}
        total = len(self.obligations)
        for number, script in enumerate(self.obligations, start=1):
            deadline.report(f"{number - 1:,} of {total:,} obligations read", (number - 1) / total)
            *premises, negation = assertions_of(script) or [""]
            if not known.issuperset(premises):
                raise Rejected(
                    f"obligation {number} assumes what neither the models nor its forerunners give"
                )
            claim = parse_term(negation.removeprefix("(not ").removesuffix(")"), Sort.BOOL).text
            rewritten = writer(premises, claim)
            require(
                rewritten == script, f"obligation {number} is not a list of premises and one negated claim"
            )
            if not calculator.settles(premises, claim):
                unsettled[number] = rewritten
            known.add(claim)
        if circuit.goal not in known:
            raise Rejected("no obligation concludes that the models agree")
        for sign in self.signs:
            sign.check(self.question.box)
        discharge(list(unsettled.values()), {"substitute": True}, numbers=list(unsettled))
        count = f"{counted(total, 'obligation')}, of which {len(unsettled):,} needed Z3"
        return f"the two models are equivalent on {self.question.box}, by {count}"

    def _defining_equations(self, symbols: set[str]) -> Iterator[str]:
        """A symbol that is new, and is defined from old ones only, can't exclude any input."""
        for symbol, expression in self.definitions.items():
            fault = f"{symbol[:40]!r} is not a new symbol that is defined from earlier ones"
            try:
                term = parse_term(expression, Sort.REAL)
            except Rejected as cause:
                raise Rejected(f"{fault}: {cause}") from None
            require(SYMBOL.fullmatch(symbol) and symbol not in symbols and term.symbols <= symbols, fault)
            symbols.add(symbol)
            yield f"(= {symbol} {term.text})"
