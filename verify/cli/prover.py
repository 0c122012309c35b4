"""The commands of the fuzzy prover."""

from verify.cli.commands import Commands, add_engine

_FORMULA = "in quotes, over ~ * (*) (+) (-) & | -> => <->, which bind in that order"


def register(commands: Commands) -> None:
    prove = commands.add_check(
        "prove",
        "prove that a fuzzy formula is valid, or follows from premises",
        example='"0.5 -> q" --given "0.8 -> p" --given "0.7 -> (p -> q)"',
    )
    satisfy = commands.add_check(
        "satisfy", "find a valuation that gives fuzzy formulas the value 1", example='"p (+) q" "p <-> ~p"'
    )
    satisfy.add_argument("formulas", nargs="+", metavar="FORMULA", help=_FORMULA)
    degree = commands.add_check("degree", "the infimum of a fuzzy formula's value", example='"p | ~p"')

    for parser in (prove, degree):
        parser.add_argument("formula", nargs="+", metavar="FORMULA", help=_FORMULA)
        parser.add_argument("--given", action="append", metavar="F", help="a premise; may be repeated")
    for parser in (prove, satisfy, degree):
        parser.add_argument("--model", metavar="FILE.fuzzy", help="use this file's names and ranges")
        parser.add_argument(
            "--rescaled",
            action="store_true",
            help="a name means its number's place on its scale in the file, an output's before the head",
        )
        add_engine(parser, "auto", "z3")
