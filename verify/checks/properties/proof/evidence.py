"""What evidence about one network on one domain has in common."""

from collections.abc import Sequence
from typing import Protocol

from verify.core.evidence import Evidence
from verify.exact import Box
from verify.networks.network import Network


class _OnOneNetwork(Protocol):
    @property
    def network(self) -> Network: ...

    @property
    def box(self) -> Box: ...


class OneNetworkEvidence(Evidence):
    problem: _OnOneNetwork

    def subjects(self) -> Sequence[Network]:
        return [self.problem.network]

    def rewritten_on(self, number: int) -> Box:
        return self.problem.box
