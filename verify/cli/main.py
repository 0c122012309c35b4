"""The entry point. It imports little, since most jobs are small."""

import argparse
import codecs
import io
import re
import sys
from collections.abc import Sequence
from typing import Any

from verify.cli import beliefs, equivalence, extraction, inspection, properties, prover, soundness, suite
from verify.cli.commands import Commands, Encodings

_TOPICS = (inspection, equivalence, prover, extraction, beliefs, soundness, properties)
_IN_ASCII = str.maketrans(
    {"τ": "tau", "≤": "<=", "≥": ">=", "≈": "~", "×": "x", "−": "-", "…": "...", "→": "->", "½": "1/2"}
)


def main(arguments: Sequence[str] | None = None) -> int:
    sys.stderr = sys.stderr or io.StringIO()  # it is None if the caller has closed it
    _survive_any_encoding()
    options = parse(sys.argv[1:] if arguments is None else arguments)
    from verify.cli.run import run

    return run(options)


def _survive_any_encoding() -> None:
    codecs.register_error("nesy-verify", _spelt_in_ascii)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="nesy-verify")


def _spelt_in_ascii(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    text = error.object[error.start : error.end].translate(_IN_ASCII)
    return text.encode("ascii", "backslashreplace").decode(), error.end


def parse(arguments: Sequence[str]) -> dict[str, Any]:
    """The function to call and its arguments. Options may stand anywhere among a command's files."""
    words = _with_negative_values(arguments) or ["--help"]
    commands = _commands()
    if words[0] == "encode":
        commands, words = _encodings(commands.parsers["encode"]), words[1:]
    if words and words[0] in commands.parsers:
        return vars(commands.parsers[words[0]].parse_intermixed_args(words[1:]))
    return vars(commands.parent.parse_args(words))


def _commands() -> Commands:
    parser = argparse.ArgumentParser(
        prog="nesy-verify",
        description="Proofs and counterexamples for translations of neural networks into logic.",
        epilog="Exit status: 0 proved or done, 1 refuted, 2 bad input, 3 unknown, 4 a fault in nesy-verify.",
    )
    commands = Commands(parser)
    commands.add("demo", "see the three checks, and a published claim refuted")
    for topic in (*_TOPICS, suite):
        topic.register(commands)
    commands.add("encode", "write a check as plain SMT-LIB", example="equiv a.onnx b.fuzzy -o a.smt2")
    return commands


def _encodings(parser: argparse.ArgumentParser) -> Commands:
    encodings = Encodings(parser)
    for topic in _TOPICS:
        topic.register(encodings)
    return encodings


def _with_negative_values(arguments: Sequence[str]) -> list[str]:
    """argparse would take the `-1:1` of `--box -1:1` for an option."""
    words: list[str] = []
    for word in arguments:
        if words and re.fullmatch(r"--[a-z-]+", words[-1]) and re.match(r"-\.?\d", word):
            words[-1] += f"={word}"
        else:
            words.append(word)
    return words
