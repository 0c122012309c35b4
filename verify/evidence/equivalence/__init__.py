"""Evidence that two models differ, or that they are equivalent."""

from verify.evidence.equivalence.certificate import EquivalenceCertificate
from verify.evidence.equivalence.difference import Difference

__all__ = ["Difference", "EquivalenceCertificate"]
