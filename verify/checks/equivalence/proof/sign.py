"""A proof by branch and bound that a network's one score is never positive."""

from typing import NamedTuple

from verify.checks.properties.proof.tree import SplitTree
from verify.exact import ONE, ZERO, Box
from verify.formats.stored_models import StoredNetwork
from verify.networks.condition import Case, Comparison

IS_POSITIVE = Comparison((), ((0, -ONE),), ZERO, strict=True)


class SignProof(NamedTuple):
    network: StoredNetwork
    tree: SplitTree | None

    def check(self, box: Box) -> None:
        from verify.checks.properties.proof.reachability import PropertyCertificate

        PropertyCertificate(self.network, [Case(box, IS_POSITIVE)], [self.tree]).check()
