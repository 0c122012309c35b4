"""What can be asked of a belief base."""

from collections.abc import Sequence
from dataclasses import dataclass

from verify.beliefs.base import BeliefBase, Conditional
from verify.core.problem import Problem
from verify.core.verdict import Json
from verify.formats.cl_writer import base_text, conditional_text


@dataclass(frozen=True, eq=False)
class Reasoning(Problem):
    """Does the base infer these conditionals under this system? Without any: is it consistent?"""

    base: BeliefBase
    queries: Sequence[Conditional] = ()
    system: str = "z"

    def to_json(self) -> Json:
        queries = list(map(conditional_text, self.queries))
        return {"base": base_text(self.base), "queries": queries, "system": self.system}
