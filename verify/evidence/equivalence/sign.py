"""A proof by branch and bound that a network's one score is never positive."""

from typing import TYPE_CHECKING, NamedTuple, Self

from verify.exact import ONE, ZERO, Box
from verify.formats.network_json import network_from_json, network_to_json
from verify.networks.condition import Case, Comparison
from verify.networks.network import Network
from verify.verdict import Json

if TYPE_CHECKING:
    from verify.formats.split_tree import SplitTree

IS_POSITIVE = Comparison((), ((0, -ONE),), ZERO, strict=True)


class SignProof(NamedTuple):
    network: Network
    tree: "SplitTree | None"

    def check(self, box: Box) -> None:
        from verify.evidence.properties import PropertyCertificate

        PropertyCertificate(self.network, [Case(box, IS_POSITIVE)], [self.tree]).check()

    def to_json(self) -> Json:
        return {"network": network_to_json(self.network), "tree": self.tree and self.tree.to_json()}

    @classmethod
    def from_json(cls, content: Json) -> Self:
        from verify.formats.split_tree import SplitTree

        tree = content["tree"] and SplitTree.from_json(content["tree"])
        return cls(network_from_json(content["network"]), tree)
