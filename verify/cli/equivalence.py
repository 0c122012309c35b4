"""The commands that translate models and compare them."""

from verify.cli.commands import Commands, add_box, add_engine, add_reading


def register(commands: Commands) -> None:
    translate = commands.add_check(
        "translate",
        "translate between networks, fuzzy formulas and terms, and prove the result",
        example="model.onnx -o model.fuzzy --box=-1:1",
    )
    translate.add_argument("model", metavar="MODEL", help="a network, .fuzzy or .term file")
    translate.add_argument(
        "-o", "--output", metavar="FILE", required=True, help="its ending picks .fuzzy, .term, .json or .onnx"
    )
    translate.add_argument(
        "--logic",
        choices=["rpl-product", "rpl", "lpi", "lpi-constants"],
        help="of a .fuzzy file; default: rpl-product",
    )
    translate.add_argument(
        "--simplify",
        metavar="E",
        help="use short fractions and fewer weights, moving no output by more than E",
    )

    equiv = commands.add_check(
        "equiv", "prove two models equivalent, or find where they differ", example="model.onnx model.fuzzy"
    )
    equiv.add_argument("left", metavar="MODEL", help="a network, .fuzzy or .term file")
    equiv.add_argument("right", metavar="MODEL", help="another, with as many inputs and outputs")
    equiv.add_argument("--epsilon", metavar="E", help="let the outputs, after the head, differ by this much")
    equiv.add_argument("--same-class", action="store_true", help="ask only that both pick the same class")

    for parser in (translate, equiv):
        add_box(parser)
        add_engine(parser, "normal-form", "z3")
        add_reading(parser)
