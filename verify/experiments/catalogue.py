"""Every claim that pytest and `sweep` know by name."""

from collections.abc import Callable
from functools import partial
from typing import Any

import verify
from verify.checks.prover.commands import degree, prove
from verify.checks.reasoning.commands import consistent
from verify.checks.soundness.commands.audit import audit
from verify.checks.soundness.commands.soundness import soundness
from verify.core.command import declaration_of
from verify.core.verdict import Status, Verdict
from verify.errors import unknown_name
from verify.experiments import questions, rule_sets
from verify.experiments.claim import Claim
from verify.experiments.families import case_split_network, local_classifier, relu_classifier, sigmoid_network
from verify.translations.commands import translate

_TAU = {"tau": ("0.3",)}
_LOGICS = {"logic": ("rpl-product", "rpl", "lpi", "lpi-constants")}
_EQUIVALENCE_ENGINES = {"engine": ("normal-form", "z3")}
_BELIEF_ENGINES = {"engine": ("sat", "z3")}
_PROPERTY_ENGINES = {"engine": ("auto", "z3")}
_PROVER_ENGINES = {"engine": ("auto", "z3")}
_PROPOSITIONS = (*(f"proposition-{number}" for number in range(1, 6)), "lemma-1")

_on_sigmoid_networks = partial(Claim, family=sigmoid_network, options=_TAU)
_published_soundness = partial(
    _on_sigmoid_networks,
    check=soundness,
    if_refuted="The published soundness claim is refuted: Z-classification can differ from the network's",
)

_FIRST_SCORE: dict[str, Any] = {"output": "y0", "scores": True}
_ABOUT_OUTPUTS: dict[str, Callable[..., Verdict]] = {
    "monotonicity": partial(verify.check, increasing="x0", **_FIRST_SCORE),
    "independence": partial(verify.check, independent="x0"),
    "range": partial(verify.bound, **_FIRST_SCORE),
    "effect": partial(verify.bound, effect="x0", **_FIRST_SCORE),
}

CLAIMS = {
    claim.name: claim
    for claim in (
        Claim("equivalence", translate, options=_LOGICS | _EQUIVALENCE_ENGINES),
        Claim("round-trip", questions.round_trip, options=_LOGICS | _EQUIVALENCE_ENGINES),
        Claim("polynomial", questions.polynomial, options={"logic": ("rpl-product", "lpi")}),
        Claim("rearrangement", questions.rearrangement, options=_EQUIVALENCE_ENGINES),
        Claim("needle", questions.needle, expected=Status.REFUTED, options=_EQUIVALENCE_ENGINES),
        Claim("validity", questions.validity, options=_PROVER_ENGINES),
        Claim("constraint", partial(prove, formula="x0 -> y0"), sigmoid_network, expected=None),
        Claim("constraint-degree", partial(degree, formula="x0 -> y0"), sigmoid_network),
        _on_sigmoid_networks("consistency", consistent, options=_TAU | _BELIEF_ENGINES),
        _on_sigmoid_networks(
            "inference", questions.direct_inference, options=_TAU | {"system": ("z", "p", "w", "lex", "c")}
        ),
        *(_on_sigmoid_networks(name, partial(audit, claim=name)) for name in _PROPOSITIONS),
        _published_soundness("soundness", expected=None),
        _on_sigmoid_networks("soundness-cautious", partial(soundness, classifier="cautious")),
        _on_sigmoid_networks("soundness-unambiguous", questions.soundness_on_corners),
        _published_soundness("soundness-case-split", family=case_split_network, expected=Status.REFUTED),
        Claim("robustness", questions.robustness, local_classifier, expected=None, options=_PROPERTY_ENGINES),
        Claim("simplification", questions.simplification),
        Claim("explanation", questions.explanation, relu_classifier),
        Claim("counterfactual", questions.nearest_change, relu_classifier, expected=None),
        Claim("radius", questions.radius, relu_classifier),
        rule_sets.RULES,
        *(
            Claim(name, call, local_classifier, expected=None, options=_PROPERTY_ENGINES)
            for name, call in _ABOUT_OUTPUTS.items()
        ),
    )
}


def find_claim(name: str) -> Claim:
    """One of `CLAIMS`, or else any command that decides something, with no verdict expected."""
    if name in CLAIMS:
        return CLAIMS[name]
    declaration = declaration_of(getattr(verify, name)) if name in dir(verify) else None
    if declaration is None or declaration.pose is None:
        raise unknown_name("check", name, CLAIMS)
    claim = Claim(name, getattr(verify, name), relu_classifier, expected=None)
    return _on_sigmoid_networks(name, claim.check, expected=None) if claim.is_about_a_base else claim
