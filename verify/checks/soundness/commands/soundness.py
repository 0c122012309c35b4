"""Does a classifier that reasons from the extracted belief base imply the network?"""

from dataclasses import replace
from functools import partial
from typing import Unpack

from verify.beliefs.base import BeliefBase
from verify.checks.reasoning.proof.grounds import System
from verify.checks.reasoning.search.consistency import check_consistency
from verify.checks.soundness.commands.classify import KIND
from verify.checks.soundness.problem.claim import Classifier, SoundnessProblem
from verify.checks.soundness.proof.gap import gap_script
from verify.checks.soundness.search.check import check_soundness, with_repair
from verify.checks.soundness.search.verdict import Soundness
from verify.core import files
from verify.core.command import NETWORK, READING, Argument, command, option, tau_option
from verify.core.problem import Posed
from verify.domains.rows import coverage_of
from verify.errors import InputError, located, unknown_name
from verify.exact import Number
from verify.extraction.kinds import BaseKind
from verify.extraction.sufficient import Extraction
from verify.formats.cl import read_base
from verify.formats.loading import (
    ModelSource,
    Reading,
    RowSource,
    load_rows,
    named_rows,
    rounding_notes,
)

_SYSTEMS = list(map(str, System))


@command(
    "does a classifier that uses the extracted rules imply the network, on all inputs?",
    (
        NETWORK,
        tau_option(),
        Argument("--classifier", choices=["z", "cautious"], help="default: z, for System Z"),
        Argument("--system", choices=_SYSTEMS, help="of inference, as the classifier; default: z"),
        KIND,
        option("--beliefs", "MORE.cl", "your own conditionals, to be added to the base"),
        option("--rows", "ROWS.csv", "cover only these inputs"),
        *READING,
    ),
    group="beliefs",
    example="net.onnx --tau 0.2",
).deciding(Soundness)
def soundness(
    network: ModelSource,
    *,
    tau: Number,
    classifier: str = "z",
    system: str | None = None,
    kind: str = "sufficient",
    beliefs: BeliefBase | files.FileName | None = None,
    rows: RowSource | None = None,
    timeout: float | None = None,
    **reading: Unpack[Reading],
) -> Posed[SoundnessProblem, Soundness]:
    """Decide whether every output state that a classifier derives is the network's own, at tolerance `tau`.

    `classifier` is "z" for System Z, or "cautious". The claim covers all inputs that scale into [0, 1], or
    only those among `rows`. A proof is `vacuous` if the classifier never decides an output. A counterexample
    has the input, and the conditionals and cases by which the classifier went wrong.

    `system` is another system of inference, as for `query`, `kind` another base, as for `extract`, and
    `beliefs` a base of more conditionals on its atoms. With `beliefs` or System P, a network with more than
    about seven inputs can be unknown.
    """
    if classifier not in tuple(Classifier):
        raise unknown_name("classifier", str(classifier), map(str, Classifier))
    if system is not None and system not in _SYSTEMS:
        raise unknown_name("system", system, _SYSTEMS)
    if system is not None and classifier not in (system, Classifier.Z):
        raise InputError(f"--classifier {classifier} and --system {system} each name a classifier; give one")
    extraction = Extraction.read(network, tau, reading)
    model = extraction.network
    data = None if rows is None else load_rows(rows, model, reading.get("ignore"), extraction.domain)
    problem = SoundnessProblem.of(model, extraction, Classifier(system or classifier))
    problem, box = replace(problem, base_kind=BaseKind.named(kind)), extraction.box
    if beliefs is not None:
        problem = _with_beliefs(problem, beliefs)
    given = named_rows(model, reading, extraction.domain) if data is None else data

    def search(claim: SoundnessProblem) -> Soundness:
        return with_repair(check_soundness(claim, data), claim, given)

    def encode(_: SoundnessProblem) -> str:
        if not (problem.splits_cases and problem.is_entailment) or data is not None:
            raise InputError(
                "the encoding is System Z's gap on all inputs; for the premises, use `encode audit`"
            )
        return gap_script(extraction.base, extraction.atoms[0], extraction.atoms[-1])

    notes, coverage = rounding_notes(box, model), None if given is None else coverage_of(box, given)
    if data is None:
        return Posed(problem, search, encode, box, coverage, notes)
    on_rows = partial(replace, claim=f"{problem.claim}, on these rows")
    return Posed(problem, search, encode, None, coverage, notes, on_rows)


def _with_beliefs(problem: SoundnessProblem, source: BeliefBase | files.FileName) -> SoundnessProblem:
    beliefs = source if isinstance(source, BeliefBase) else read_base(source)
    with located("the beliefs" if isinstance(source, BeliefBase) else source):
        problem = replace(problem, beliefs=beliefs)
        consistency = check_consistency(problem.base, "sat")
        if not consistency:
            raise InputError("the base is inconsistent with these conditionals, so it classifies nothing")
    return problem
