"""Evidence on whether a classifier that reasons from the extracted base implies the network."""

from verify.evidence.soundness.certificate import RowsCertificate, SoundnessCertificate
from verify.evidence.soundness.witness import SoundnessWitness

__all__ = ["RowsCertificate", "SoundnessCertificate", "SoundnessWitness"]
