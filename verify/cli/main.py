"""The entry point. It imports little, since most jobs are small."""

import argparse
from collections.abc import Sequence

from verify.cli import beliefs, equivalence, extraction, inspection, properties, prover, soundness, suite
from verify.cli.commands import Commands


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="nesy-verify",
        description="Proofs and counterexamples for translations of neural networks into logic.",
        epilog="Exit status: 0 proved or done, 1 refuted, 2 bad input, 3 unknown, 4 a fault in nesy-verify.",
    )
    commands = Commands(parser)
    for topic in (inspection, equivalence, prover, extraction, beliefs, soundness, properties, suite):
        topic.register(commands)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    parser = build_parser()
    options = vars(parser.parse_args(arguments))
    if not options:
        parser.print_help()
        return 2
    from verify.cli.run import run

    return run(options)
