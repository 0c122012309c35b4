"""The prover's evidence: a valuation that answers a question, or a proof that none does."""

from verify.evidence.fuzzy.proofs import LemmaProof, LogarithmProof
from verify.evidence.fuzzy.valuation import ValuationWitness

__all__ = ["LemmaProof", "LogarithmProof", "ValuationWitness"]
