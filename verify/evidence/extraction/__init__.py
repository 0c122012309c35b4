"""Evidence on whether a belief base describes a network."""

from verify.evidence.extraction.certificate import AuditCertificate
from verify.evidence.extraction.disagreement import Disagreement
from verify.evidence.extraction.premises import PremiseFault

__all__ = ["AuditCertificate", "Disagreement", "PremiseFault"]
