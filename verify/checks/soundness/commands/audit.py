"""The belief-base paper's propositions, checked on one network."""

from dataclasses import replace
from functools import partial
from typing import Unpack

from verify.beliefs.base import BeliefBase
from verify.checks.soundness.proof.audit.obligations import STATES_CONCERNED, joint_script
from verify.checks.soundness.proof.audit.premises import Audited
from verify.checks.soundness.search.audit import (
    FAITHFULNESS,
    PROPOSITIONS,
    Audit,
    check_faithfulness,
    check_propositions,
)
from verify.core import files
from verify.core.command import NETWORK, READING, command, option, tau_option
from verify.core.problem import Posed
from verify.errors import InputError, unknown_name
from verify.exact import Number
from verify.extraction.sufficient import Extraction
from verify.extraction.synaptic import synaptic_base
from verify.formats.cl import read_base
from verify.formats.domains import named_coverage
from verify.formats.loading import ModelSource, Reading, rounding_notes


@command(
    "check the belief-base paper's propositions on a network",
    (
        NETWORK,
        tau_option(),
        option(
            "--claim",
            "CLAIM",
            "proposition-1 to -5 or lemma-1 (default: all six), forward-faithful or backward-faithful",
        ),
        option("--beliefs", "BASE.cl", "audit this base instead of the extracted one"),
        *READING,
    ),
    group="beliefs",
    example="net.onnx --tau 0.3",
).deciding(Audit)
def audit(
    network: ModelSource,
    *,
    tau: Number,
    claim: str | None = None,
    beliefs: BeliefBase | files.FileName | None = None,
    timeout: float | None = None,
    **reading: Unpack[Reading],
) -> Posed[Audited, Audit]:
    """Check a claim of the belief-base paper on this network; by default Propositions 1 to 5 and Lemma 1.

    `claim` is "proposition-1" to "proposition-5" or "lemma-1". It can also be "forward-faithful" or
    "backward-faithful", that System Z on a synaptic base classifies as the network does, which is rarely so.
    `beliefs` is a base to audit instead of the extracted one. Its signature lists all neurons layer by layer.
    """
    statements = PROPOSITIONS | FAITHFULNESS
    if claim is not None and claim not in statements:
        raise unknown_name("claim", claim, statements)
    on_synaptic_bases = ("proposition-1", *FAITHFULNESS)
    if beliefs is not None and claim in on_synaptic_bases:
        raise InputError(f"{claim} is about the synaptic bases, and --beliefs is a base of sufficient sets")
    usual = [each for each in PROPOSITIONS if beliefs is None or each not in on_synaptic_bases]
    extraction = Extraction.read(network, tau, reading)
    model = extraction.network
    if beliefs is None:
        beliefs = (
            synaptic_base(extraction, claim.removesuffix("-faithful"))
            if claim in FAITHFULNESS
            else extraction.base
        )

    def search(audited: Audited) -> Audit:
        if claim in FAITHFULNESS:
            return check_faithfulness(extraction, claim)
        return check_propositions(audited, [claim] if claim else usual)

    def encode(audited: Audited) -> str:
        if claim is not None and claim not in STATES_CONCERNED:
            raise InputError(
                f"the claims with an encoding are {', '.join(STATES_CONCERNED)}; "
                "for the others, `extract` the base and encode `consistent` or `query`"
            )
        return joint_script(audited, [claim] if claim else list(STATES_CONCERNED))

    problem = Audited(
        model, extraction.tau, beliefs if isinstance(beliefs, BeliefBase) else read_base(beliefs)
    )
    box, worded = (
        extraction.box,
        partial(replace, claim=statements.get(claim or "", "the paper's propositions hold")),
    )
    return Posed(
        problem, search, encode, box, named_coverage(box, model, reading), rounding_notes(box, model), worded
    )
