"""Does a classifier that reasons from the extracted belief base imply the network?"""

from dataclasses import replace
from functools import partial
from typing import Unpack

from verify.checks.soundness.problem.claim import Classifier, SoundnessProblem
from verify.checks.soundness.proof.gap import gap_script
from verify.checks.soundness.search.check import check_soundness
from verify.checks.soundness.search.verdict import Soundness
from verify.core.command import NETWORK, READING, Argument, command, option, tau_option
from verify.core.problem import Posed
from verify.domains.rows import coverage_of
from verify.errors import InputError, unknown_name
from verify.exact import Number
from verify.extraction.sufficient import Extraction
from verify.formats.domains import named_coverage
from verify.formats.loading import ModelSource, Reading, RowSource, load_network, load_rows, rounding_notes


@command(
    "does a classifier that uses the extracted rules imply the network, on all inputs?",
    (
        NETWORK,
        tau_option(),
        Argument("--classifier", choices=["z", "cautious"], help="default: z, for System Z"),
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
    rows: RowSource | None = None,
    timeout: float | None = None,
    **reading: Unpack[Reading],
) -> Posed[SoundnessProblem, Soundness]:
    """Decide whether every output state that a classifier derives is the network's own, at tolerance `tau`.

    `classifier` is "z" for System Z, or "cautious". The claim covers all inputs that scale into [0, 1], or
    only those among `rows`. A proof is `vacuous` if the classifier never decides an output. A counterexample
    has the input, and the conditionals and cases by which the classifier went wrong.
    """
    if classifier not in tuple(Classifier):
        raise unknown_name("classifier", str(classifier), map(str, Classifier))
    model = load_network(network, **reading)
    extraction = Extraction.of(model, tau)
    data = None if rows is None else load_rows(rows, model, reading.get("ignore"))
    problem, box = SoundnessProblem.of(model, extraction, Classifier(classifier)), extraction.box

    def encode(_: SoundnessProblem) -> str:
        if classifier != Classifier.Z or data is not None:
            raise InputError(
                "the encoding is System Z's gap on all inputs; for the premises, use `encode audit`"
            )
        return gap_script(extraction.base, extraction.atoms[0], extraction.atoms[-1])

    search, notes = partial(check_soundness, rows=data), rounding_notes(box, model)
    if data is None:
        return Posed(problem, search, encode, box, named_coverage(box, model, reading), notes)
    on_rows = partial(replace, claim=f"{problem.claim}, on these rows")
    return Posed(problem, search, encode, None, coverage_of(box, data), notes, on_rows)
