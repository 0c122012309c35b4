"""What all evidence about a network at a tolerance τ shares."""

from typing import Annotated

from verify.core.evidence import Stated
from verify.core.stored import Form
from verify.domains.witness import domain_text
from verify.exact import Box, Rational, number_text
from verify.extraction.logistic import covered_box, tolerance
from verify.networks.network import Network

StoredTolerance = Annotated[Rational, Form(str, number_text, tolerance)]


def at_tolerance(network: Network, tau: Rational, domain: Box | None = None) -> Stated:
    return {"tau": number_text(tau), "domain": domain_text(covered_box(network, domain), network.inputs)}
