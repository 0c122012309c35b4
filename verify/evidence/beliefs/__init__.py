"""Evidence on belief bases.

A file holds the base as `.cl` text, conditionals as positions in it from 0, and worlds as their true atoms.
Its `obligations` are SMT-LIB scripts for any solver to find unsatisfiable. Replay derives them anew.

Solvers and encoders are imported where they are used: a refuted query needs only `check_worlds`.
"""

from verify.evidence.beliefs.answers import Answers
from verify.evidence.beliefs.consistency import InconsistentCore, ToleranceWitnesses

__all__ = ["Answers", "InconsistentCore", "ToleranceWitnesses"]
