"""The entry point. It imports little, since most jobs are small."""

import argparse
import sys
from collections.abc import Sequence

from verify.cli import beliefs, equivalence, extraction, inspection, properties, prover, soundness, suite
from verify.cli.commands import Commands, Encodings

_TOPICS = (inspection, equivalence, prover, extraction, beliefs, soundness, properties)


def build_parser(*, with_encodings: bool) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="nesy-verify",
        description="Proofs and counterexamples for translations of neural networks into logic.",
        epilog="Exit status: 0 proved or done, 1 refuted, 2 bad input, 3 unknown, 4 a fault in nesy-verify.",
    )
    commands = Commands(parser)
    commands.add("demo", "see the three checks, and a published claim refuted")
    for topic in (*_TOPICS, suite):
        topic.register(commands)
    encode = commands.add(
        "encode", "write a check as plain SMT-LIB", example="equiv a.onnx b.fuzzy -o a.smt2"
    )
    if with_encodings:
        encodings = Encodings(encode)
        for topic in _TOPICS:
            topic.register(encodings)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    parser = build_parser(with_encodings="encode" in arguments)
    options = vars(parser.parse_args(arguments or ["--help"]))
    from verify.cli.run import run

    return run(options)
