"""How a command is declared, and the options that several share.

An argument's `dest` is the parameter of the function in `verify` that the command calls.
"""

import argparse


class Commands:
    def __init__(self, parser: argparse.ArgumentParser) -> None:
        self.parent = parser
        self.parsers: dict[str, argparse.ArgumentParser] = {}
        self._subparsers = parser.add_subparsers(metavar="COMMAND", title="commands", required=True)

    def add(self, name: str, job: str, *, function: str = "", example: str = "") -> argparse.ArgumentParser:
        parser = self.parsers[name] = self._subparsers.add_parser(
            name,
            help=job,
            description=job,
            epilog=example and f"example:\n  nesy-verify {name} {example}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        parser.set_defaults(function=function or name)
        parser.add_argument("--json", action="store_true", help="print one JSON object")
        return parser

    def add_check(self, name: str, job: str, *, example: str = "") -> argparse.ArgumentParser:
        """A command whose result is a verdict."""
        parser = self.add(name, job, example=example)
        add_timeout(parser)
        parser.add_argument("--save", metavar="FILE", help="save the counterexample or certificate as JSON")
        return parser


class Encodings(Commands):
    """The checks again, below `encode`, with a file to write in place of a time-out and evidence."""

    CHECKS = ("equiv", "prove", "satisfy", "degree", "consistent", "query", "audit", "soundness", "check")

    def add(self, name: str, job: str, *, function: str = "", example: str = "") -> argparse.ArgumentParser:
        return argparse.ArgumentParser()  # not a check, so not attached

    def add_check(self, name: str, job: str, *, example: str = "") -> argparse.ArgumentParser:
        if name not in self.CHECKS:
            return self.add(name, job)
        parser = super().add(name, job, function="encode")
        parser.set_defaults(command=name)
        parser.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
        return parser


def add_timeout(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="then give up, as unknown")


def add_reading(parser: argparse.ArgumentParser) -> None:
    """What a network file may leave unsaid."""
    parser.add_argument("--head", choices=["sigmoid", "softmax"], help="for a network that ends in logits")
    parser.add_argument("--names", metavar="ROWS.csv", help="feature names, and the rows to cover")
    parser.add_argument("--ignore", metavar="A,B", help="the columns of a CSV file that are not features")
    parser.add_argument("--activation", metavar="NAME", help="of the hidden layers in safetensors or .npz")


def add_box(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--box",
        metavar="LO:HI",
        help="the inputs to cover: one range for all (--box=-1:1), one each (0:1,2:5), or a CSV file of rows",
    )


def add_tau(parser: argparse.ArgumentParser, *, required: bool = True) -> None:
    parser.add_argument(
        "--tau",
        metavar="T",
        required=required,
        help="the tolerance, in [0, 0.5): a neuron is active from 1 - T and inactive up to T",
    )


def add_engine(parser: argparse.ArgumentParser, default: str, *others: str) -> None:
    parser.add_argument("--engine", choices=[default, *others], help=f"default: {default}")
