"""The ways to settle a question with one call of Z3."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from verify.checks.prover.problem.entailment import Entailment, Valuation
from verify.checks.prover.proof.direct import plain_encoding, symbol
from verify.checks.prover.proof.logarithms import LogarithmEncoding, has_logarithms
from verify.checks.prover.proof.proofs import Lemma, LemmaProof, LogarithmProof, Proof
from verify.checks.prover.search.lemmas import local_lemmas, one_lemma
from verify.checks.prover.search.polarity import PolarityEncoding
from verify.core.graph import building
from verify.core.verdict import Savable
from verify.solvers.smt import solve

# Propagating equalities and tracking relevancy cost more than they save on these scripts.
_LINEAR_OPTIONS = {"relevancy": 0, "arith.propagate_eqs": False}


@dataclass(frozen=True)
class Settlement:
    """A valuation that answers the question, or else the makings of a proof that none does."""

    method: str
    valuation: Valuation | None = None
    lemmas: Callable[[], Sequence[Lemma]] = tuple
    proof_kind: type[Proof] = LemmaProof
    core: Sequence[int] | None = None
    """The conjuncts that were asked about, if not all."""
    network_proof: Callable[[], Savable] | None = None
    """Instead of the above, if the question was put to a network."""

    @building()
    def proof(self, question: Entailment) -> Savable:
        if self.network_proof:
            return self.network_proof()
        core = range(len(question.conjuncts)) if self.core is None else self.core
        return self.proof_kind(question, core, self.lemmas())


def solve_plainly(question: Entailment, *, lowest: bool = False) -> Settlement:
    """With `lowest`, which is for linear questions, Z3 also tries to minimise the goal."""
    script, atoms, goal = plain_encoding(question)
    solution = solve(script, minimize=goal if lowest else None)
    if solution is None:
        return Settlement("plain Z3", lemmas=lambda: one_lemma(question))
    return Settlement("plain Z3", question.completed({name: solution[each] for name, each in atoms.items()}))


def solve_exactly(question: Entailment, *, lowest: bool = False) -> Settlement:
    """By the best encoding. A nonlinear question is first tried with its products only bounded."""
    if not question.nonlinear_connectives:
        return _solve_pieces(question, lowest)
    if has_logarithms(question):
        return _solve_logarithms(question)
    relaxed = _solve_pieces(question, lowest=False)
    if relaxed.valuation is None or question.is_answered_by(relaxed.valuation):
        return relaxed
    return solve_plainly(question)


def _solve_pieces(question: Entailment, lowest: bool) -> Settlement:
    encoding = PolarityEncoding(question)
    if encoding.narrowing.is_contradictory:
        return Settlement("bound propagation", lemmas=lambda: local_lemmas(encoding))
    if lowest and question.goal is not None:
        solution = solve(encoding.script(), minimize=symbol(question, question.goal))
    else:
        solution = solve(encoding.script(), _LINEAR_OPTIONS)
    method = "bound propagation and Z3"
    if solution is None:
        return Settlement(method, lemmas=lambda: local_lemmas(encoding))
    return Settlement(method, question.completed(encoding.valuation(solution)))


def _solve_logarithms(question: Entailment) -> Settlement:
    encoding = LogarithmEncoding(question)
    solution = solve(encoding.script)
    if solution is None:
        return Settlement("Z3 on logarithms", proof_kind=LogarithmProof)
    return Settlement("Z3 on logarithms", question.completed(encoding.valuation(solution)))
