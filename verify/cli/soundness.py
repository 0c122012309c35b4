"""The command that compares a classifier with the network."""

from verify.cli.commands import Commands, add_reading, add_tau


def register(commands: Commands) -> None:
    parser = commands.add_check(
        "soundness",
        "does a classifier that uses the extracted rules imply the network, on all inputs?",
        example="net.onnx --tau 0.2",
    )
    parser.add_argument("network", metavar="NET")
    add_tau(parser)
    parser.add_argument("--classifier", choices=["z", "cautious"], help="default: z, for System Z")
    parser.add_argument("--rows", metavar="ROWS.csv", help="cover only these inputs")
    add_reading(parser)
