"""Put a question about a translated network to branch and bound."""

from typing import cast

from verify.checks.equivalence.proof.certificate import EquivalenceCertificate
from verify.checks.equivalence.search.rewriting import confirm_rewriting
from verify.checks.properties.proof.reachability import PropertyCertificate, PropertyWitness
from verify.checks.properties.search.reachability import check_cases
from verify.checks.prover.problem.entailment import Entailment
from verify.checks.prover.proof.cases import as_cases
from verify.checks.prover.proof.network import NetworkProof
from verify.checks.prover.search.engines import Settlement
from verify.checks.prover.search.lemmas import one_lemma
from verify.encoders.normal_form.layering import as_network


def solve_as_network(question: Entailment) -> Settlement | None:
    """For a piecewise-linear question. None if nothing is left for a network to compute."""
    if (asked := as_cases(question)) is None:
        return None
    model, cases = asked
    network = as_network(model, model.box)
    verdict = check_cases(network, cases)
    if isinstance(verdict.counterexample, PropertyWitness):
        point = verdict.counterexample.point
        return Settlement(verdict.method, {each.name: each.truth(x) for each, x in zip(model.inputs, point)})
    equality = confirm_rewriting(model, network, model.box)

    def certify() -> NetworkProof:
        trees = cast(PropertyCertificate, verdict.evidence()).trees
        return NetworkProof(question, cast(EquivalenceCertificate, equality.evidence()), trees)

    return Settlement(
        verdict.method, lemmas=lambda: one_lemma(question), network_proof=verdict.certify and certify
    )
