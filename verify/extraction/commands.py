"""From a sigmoid network to a belief base."""

from dataclasses import replace
from typing import Unpack

from verify.core import deadline, files
from verify.core.command import NETWORK, READING, TIMEOUT, Argument, command, option, switch, tau_option
from verify.errors import InputError, unknown_name
from verify.exact import Number
from verify.extraction.drawing import flow_svg
from verify.extraction.kinds import BaseKind, BaseVocabulary
from verify.extraction.report import ExtractedBase, SufficientBase
from verify.extraction.sufficient import Extraction
from verify.extraction.synaptic import DIRECTIONS, synaptic_base
from verify.formats.domains import named_coverage
from verify.formats.loading import ModelSource, Reading, rounding_notes

KINDS = (*map(str, BaseKind), *DIRECTIONS)


@command(
    "extract the belief base of a sigmoid network",
    (
        NETWORK,
        tau_option(required=False),
        option("-o --output", "BASE.cl", "write the base to this file"),
        Argument("--kind", choices=KINDS, help="default: sufficient, the paper's; the last two are synaptic"),
        option("--rules", "N", "show the N shortest rules of every neuron", type=int),
        switch("--count", "count each neuron's minimal rules"),
        option("--svg", "FLOW.svg", "draw the information flow"),
        TIMEOUT,
        *READING,
    ),
    group="beliefs",
    example="net.onnx --tau 0.3 -o base.cl",
)
def extract(
    network: ModelSource,
    output: files.FileName | None = None,
    *,
    tau: Number | None = None,
    kind: str = "sufficient",
    rules: int | None = None,
    count: bool = False,
    svg: files.FileName | None = None,
    timeout: float | None = None,
    **reading: Unpack[Reading],
) -> ExtractedBase:
    """The belief base of a network with sigmoid or tanh layers, as `.base`; written to `output` as `.cl`.

    `kind` is "sufficient" for the paper's base of sufficient (in)activators, "three-valued" for the same with
    an atom for each state, which is sound, or "necessary" for that with the necessary (in)activators. The
    synaptic bases, "forward" and "backward", need no `tau`. For the others, the result shows the `rules`
    shortest rules of each neuron, with the `count` of all if asked, and `svg` names a file for a drawing.
    Counts and softmax heads can take long; running out of time raises `Undecided`.
    """
    if kind not in KINDS:
        raise unknown_name("kind of base", kind, KINDS)
    if kind in DIRECTIONS and (rules is not None or count or svg):
        raise InputError("--rules, --count and --svg are for the base of sufficient (in)activators")
    if kind not in DIRECTIONS and tau is None:
        raise InputError("a network's belief base depends on the tolerance; give one, as in --tau 0.3")
    if rules is not None and rules < 0:
        raise InputError(f"the number of rules can't be negative, as {rules} is")
    if svg and not str(svg).lower().endswith(".svg"):
        raise InputError(f"{svg}: the drawing's name must end in .svg")
    with deadline.limit(timeout):
        extraction = Extraction.read(network, 0 if tau is None else tau, reading)
        coverage = named_coverage(extraction.box, extraction.network, reading)
        for path in filter(None, (output, svg)):
            files.check_writable(path)
        if output:
            files.check_ending(output, "a belief base", ".cl")
        result: ExtractedBase
        if kind not in DIRECTIONS:
            result = SufficientBase.of(
                BaseVocabulary(extraction, BaseKind(kind)),
                rounding_notes(extraction.box, extraction.network),
                rules,
                count=count,
                to_file=bool(output),
            )
        else:
            result = ExtractedBase(
                extraction,
                synaptic_base(extraction, kind),
                rounding_notes(extraction.box, extraction.network),
            )
        if output:
            files.write(output, result.text())
        if svg:
            files.write(svg, flow_svg(extraction))
        return replace(result, coverage=coverage)
