"""The commands that reason with a belief base."""

import argparse

from verify.cli.commands import Commands, add_engine, add_reading, add_tau, add_timeout


def register(commands: Commands) -> None:
    parser = commands.add_check("consistent", "partition a belief base, or find why not", example="birds.cl")
    _add_base(parser)
    add_engine(parser, "sat", "z3")

    example = "birds.cl '(!f|p,b)' --system w"
    parser = commands.add_check("query", "does a belief base infer a conditional?", example=example)
    _add_base(parser)
    parser.add_argument("query", metavar="QUERY", help="a conditional (B|A), or a file of them")
    parser.add_argument("--system", choices=["z", "p", "w", "lex", "c"], help="of inference; default: z")

    example = "birds.cl 'p,f' --world p,b"
    parser = commands.add("rank", "the System Z ranks of formulas and worlds", example=example)
    _add_base(parser)
    parser.add_argument("formulas", nargs="*", metavar="FORMULA", help="such as 'p,!f'")
    parser.add_argument(
        "--world", dest="worlds", action="append", metavar="ATOMS", help="a world, as its true atoms: p,b"
    )
    add_timeout(parser)


def _add_base(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("base", metavar="BASE", help="a .cl file, or a network to extract the base from")
    parser.add_argument("--base", dest="base_name", metavar="NAME", help="which of the file's bases")
    add_tau(parser, required=False)
    parser.add_argument(
        "--kind",
        choices=["sufficient", "forward", "backward"],
        help="of a network's base; default: sufficient",
    )
    add_reading(parser)
