"""Does a classifier that reasons from the extracted belief base imply the network?"""

from typing import Unpack

from verify.checks.soundness.problem.claim import Classifier
from verify.checks.soundness.proof.gap import gap_script
from verify.checks.soundness.search.check import check_soundness
from verify.checks.soundness.search.verdict import Soundness
from verify.domains.rows import Coverage
from verify.errors import InputError, unknown_name
from verify.exact import Number
from verify.extraction.sufficient import Extraction
from verify.formats.domains import named_coverage
from verify.formats.loading import ModelSource, Reading, RowSource, load_network, load_rows, rounding_notes


def soundness(
    network: ModelSource,
    *,
    tau: Number,
    classifier: str = "z",
    rows: RowSource | None = None,
    timeout: float | None = None,
    **reading: Unpack[Reading],
) -> Soundness:
    """Decide whether every output state that a classifier derives is the network's own, at tolerance `tau`.

    `classifier` is "z" for System Z, or "cautious". The claim covers all inputs that scale into [0, 1], or
    only those among `rows`. A proof is `vacuous` if the classifier never decides an output. A counterexample
    has the input, and the conditionals and cases by which the classifier went wrong.
    """
    if classifier not in tuple(Classifier):
        raise unknown_name("classifier", str(classifier), map(str, Classifier))
    chosen = Classifier(classifier)
    model = load_network(network, **reading)
    extraction = Extraction.of(model, tau)
    data = None if rows is None else load_rows(rows, model, reading.get("ignore"))
    box = extraction.box
    return Soundness.decide(
        lambda: check_soundness(model, extraction, chosen, data),
        timeout,
        claim=chosen.soundness(extraction.tau) + ("" if data is None else ", on these rows"),
        box=box if data is None else None,
        coverage=named_coverage(box, model, reading) if data is None else Coverage.of(box, data),
        notes=rounding_notes(box, model),
    )


def encode_soundness(
    network: ModelSource,
    *,
    tau: Number,
    classifier: str = "z",
    rows: RowSource | None = None,
    **reading: Unpack[Reading],
) -> str:
    """SMT-LIB that is satisfiable exactly if System Z ever decides more than the cautious classifier."""
    if classifier != Classifier.Z or rows is not None:
        raise InputError("the encoding is System Z's gap on all inputs; for the premises, use `encode audit`")
    extraction = Extraction.of(load_network(network, **reading), tau)
    return gap_script(extraction.base, extraction.atoms[0], extraction.atoms[-1])
