"""The commands that span all checks."""

from verify.cli.commands import Commands, add_reading, add_timeout


def register(commands: Commands) -> None:
    parser = commands.add(
        "replay", "re-check a saved counterexample or certificate", example="evidence.json --model model.onnx"
    )
    parser.add_argument("evidence", metavar="FILE")
    parser.add_argument(
        "--model",
        action="append",
        metavar="MODEL",
        help="it must be about this model or base; repeat for two",
    )
    add_reading(parser)
    parser.add_argument("--tau", metavar="T", help="of a network's base, if its thresholds don't show it")
    parser.add_argument("--row", metavar="ROW.csv", help="write the counterexample's input, in your units")
    parser.add_argument("--plot", metavar="PLOT.png", help="draw where the claim fails")
    add_timeout(parser)
    _register_sweep(commands)


def _register_sweep(commands: Commands) -> None:
    parser = commands.add(
        "sweep",
        "run a check over sizes and seeds, or over a folder of models",
        example="equivalence --shapes 4-8-2,4-16-2 --seeds 5 -o results",
    )
    parser.add_argument("check", metavar="CHECK", help="equivalence, consistency, soundness, robustness, ...")
    parser.add_argument("-o", "--output", metavar="FOLDER", required=True, help="running again resumes")

    add = parser.add_argument_group("networks").add_argument
    add("--shapes", metavar="4-8-2,...", help="the inputs, then each layer's width")
    add("--inputs", metavar="N,...", help="or every combination of input counts (default: 4),")
    add("--widths", metavar="N,...", help="hidden widths (default: 8),")
    add("--depths", metavar="N,...", help="numbers of hidden layers (default: 1)")
    add("--outputs", metavar="N,...", help="and output counts (default: 2)")
    add("--seeds", type=int, metavar="N", help="networks per shape (default: 5)")
    add("--first-seed", type=int, metavar="N", help="default: 0")
    add("--models", metavar="FOLDER", help="your own networks, instead of random ones")
    add("--box", metavar="LO:HI", help="the inputs to cover in your own networks")
    add("--head", choices=["sigmoid", "softmax"], help="for your own networks that end in logits")

    add = parser.add_argument_group("options of the check; each combination is run").add_argument
    for option in ("tau", "logic", "system", "engine"):
        add(f"--{option}", metavar=f"{option[0].upper()},...")

    add = parser.add_argument_group("resources").add_argument
    add("--timeout", dest="time_limit", type=float, metavar="SECONDS", help="per job (default: 60)")
    add("--memory", dest="memory_limit", type=float, metavar="MB", help="per job (default: 4000)")
    add("--workers", type=int, metavar="N", help="default: all cores")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
