"""Evidence about a statement on the user's own networks: an input that breaks it, or split trees."""

from verify.evidence.queries.certificate import QuestionCertificate
from verify.evidence.queries.witness import QuestionWitness

__all__ = ["QuestionCertificate", "QuestionWitness"]
