"""The commands that ask the network itself."""

import argparse
from collections.abc import Sequence
from typing import Any

from verify.cli.commands import Commands, add_box, add_engine, add_reading, add_tau


class _SecondNetworkAndProperty(argparse.Action):
    """Of two files after the network, the first is a second network."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: str | Sequence[Any] | None,
        option_string: str | None = None,
    ) -> None:
        if len(values or ()) > 2:
            parser.error("too many files: give one or two networks, then the property")
        namespace.other, namespace.property = [None, None, *(values or ())][-2:]


def register(commands: Commands) -> None:
    check = commands.add_check(
        "check",
        "does a VNN-LIB property or a rule hold for every input?",
        example="""net.onnx --names rows.csv --rule '(y0 | "petal length" <= 0.2)'""",
    )
    check.add_argument("network", metavar="NET", help="a network, or formulas or terms of degree at most 1")
    check.add_argument(
        "property",
        nargs="*",
        action=_SecondNetworkAndProperty,
        metavar="PROPERTY.vnnlib",
        help="what must never happen; a query on two networks follows the second one's file",
    )
    check.add_argument("--rule", metavar="'(B|A)'", help="instead of a property: B holds wherever A does")
    add_tau(check, required=False)
    add_box(check)
    add_reading(check)
    check.add_argument(
        "--result", metavar="FILE", help="write VNN-LIB's sat or unsat, and the counterexample"
    )
    check.add_argument(
        "--real",
        action="store_true",
        default=None,
        help="let a proof for the reals answer a float32 query with unsat",
    )
    add_engine(check, "auto", "z3")

    explain = commands.add_check(
        "explain",
        "a minimal set of feature conditions that guarantees a row's class",
        example="net.onnx rows.csv --row 0",
    )
    explain.add_argument("network", metavar="NET")
    explain.add_argument("rows", metavar="ROWS.csv")
    explain.add_argument(
        "--row", type=int, required=True, metavar="N", help="0 is the first row after any header"
    )
    add_box(explain)
    add_reading(explain)
