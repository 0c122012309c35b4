"""Rewriting formulas or terms as a network is a translation, so it is proved like any other."""

from verify.checks.equivalence.problem import Equivalence
from verify.checks.equivalence.search.check import check_equivalent, spot_check
from verify.core.verdict import Verdict
from verify.encoders.normal_form.layering import as_network
from verify.errors import Rejected
from verify.exact import Box
from verify.formats.models import Model
from verify.networks.network import Network


def check_rewriting(question: Equivalence, engine: str = "normal-form") -> Verdict:
    """For a model that was read off the checker's own normal form, so the plain evaluators get a say too."""
    verdict = spot_check(question)
    return check_equivalent(question, engine) if verdict is None else verdict


def confirm_rewriting(model: Model, network: Network, box: Box) -> Verdict:
    """Raises `Undecided`, or `Rejected` for a fault in the rewriting."""
    if (verdict := check_rewriting(Equivalence(model, network, box))).refuted:
        raise Rejected("the network that the formulas were rewritten to differs from them")
    return verdict


def proved_network(model: Model, box: Box) -> Network:
    """The model itself, or a network that is proved equal to it on the box."""
    network = as_network(model, box)
    if network is not model:
        confirm_rewriting(model, network, box)
    return network
