"""The commands that go from a sigmoid network to its belief base."""

from verify.cli.commands import Commands, add_reading, add_tau, add_timeout


def register(commands: Commands) -> None:
    extract = commands.add(
        "extract", "extract the belief base of a sigmoid network", example="net.onnx --tau 0.3 -o base.cl"
    )
    extract.add_argument("network", metavar="NET")
    add_tau(extract, required=False)
    extract.add_argument("-o", "--output", metavar="BASE.cl", help="write the base to this file")
    extract.add_argument(
        "--kind",
        choices=["sufficient", "forward", "backward"],
        help="sufficient (in)activators (default), or one of the two synaptic bases",
    )
    extract.add_argument("--rules", type=int, metavar="N", help="show the N shortest rules of every neuron")
    extract.add_argument("--count", action="store_true", help="count each neuron's minimal rules")
    extract.add_argument("--svg", metavar="FLOW.svg", help="draw the information flow")
    add_timeout(extract)
    add_reading(extract)

    classify = commands.add(
        "classify",
        "classify rows by the network, by System Z and cautiously",
        example="net.onnx rows.csv --tau 0.3",
    )
    tolerances = commands.add(
        "tolerances",
        "count what each classifier decides at each tau, and suggest one",
        example="net.onnx rows.csv",
    )
    for parser in (classify, tolerances):
        parser.add_argument("network", metavar="NET")
        parser.add_argument("rows", metavar="ROWS.csv")
        add_timeout(parser)
        add_reading(parser)
    add_tau(classify)
    tolerances.add_argument("--taus", metavar="T,T,...", help="default: ten values from 0.01 to 0.45")

    audit = commands.add_check(
        "audit", "check the belief-base paper's propositions on a network", example="net.onnx --tau 0.3"
    )
    audit.add_argument("network", metavar="NET")
    add_tau(audit)
    audit.add_argument(
        "--claim",
        help="proposition-1 to -5 or lemma-1 (default: all six), forward-faithful or backward-faithful",
    )
    audit.add_argument("--beliefs", metavar="BASE.cl", help="audit this base instead of the extracted one")
    add_reading(audit)
