"""The entry point. It imports little, since most jobs are small."""

import argparse
import atexit
import codecs
import gc
import io
import re
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

import verify
from verify.core.command import Declaration, declaration_of
from verify.errors import unknown_name

_FUNCTIONS = {"eval": "evaluate"}
_IN_ASCII = str.maketrans(
    {
        "τ": "tau",
        "≤": "<=",
        "≥": ">=",
        "≈": "~",
        "×": "x",
        "−": "-",
        "…": "...",
        "→": "->",
        "½": "1/2",
        "Δ": "delta",
    }
)


def main(arguments: Sequence[str] | None = None) -> int:
    sys.stderr = sys.stderr or io.StringIO()  # it is None if the caller has closed it
    _survive_any_encoding()
    options = parse(sys.argv[1:] if arguments is None else arguments)
    from verify.cli.run import run

    atexit.register(gc.freeze)  # collecting a large formula at exit would take a tenth of the job's time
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
    name, *words = _with_negative_values(arguments) or ["--help"]
    declared = _find(name) or _show_overview(name)
    arguments_, fixed = declared.arguments, {"function": _FUNCTIONS.get(name, name)}
    if name == "encode" and words and (check := _find(words[0])) and check.pose:
        output = declared.arguments[-1]
        arguments_ = (*(each for each in check.arguments if not each.deciding), output)
        declared = declared._replace(name=f"encode {check.name}", job=check.job, example="")
        fixed["command"] = words.pop(0)
    parser = argparse.ArgumentParser(
        f"nesy-verify {declared.name}",
        description=declared.job,
        epilog=declared.example and f"example:\n  nesy-verify {declared.name} {declared.example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    for each in arguments_:
        parser.add_argument(*each.flags, **each.options)
    return vars(parser.parse_intermixed_args(words)) | fixed


def _find(name: str) -> Declaration | None:
    """Only this command's module is imported."""
    function = _FUNCTIONS.get(name, name)
    declared = declaration_of(getattr(verify, function)) if function in dir(verify) else None
    return declared if declared and declared.name == name else None


def _show_overview(word: str) -> NoReturn:
    from verify.cli.overview import declared, overview

    commands = list(declared())
    parser = argparse.ArgumentParser(
        "nesy-verify",
        usage="%(prog)s COMMAND [--help] ...",
        description=f"Proofs and counterexamples for neural networks and their logic.\n{overview(commands)}",
        epilog="Exit status: 0 proved or done, 1 refuted, 2 bad input, 3 unknown, 4 a fault in nesy-verify.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.parse_known_args([word])
    parser.error(str(unknown_name("command", word, (each.name for each in commands))))


def _with_negative_values(arguments: Sequence[str]) -> list[str]:
    """argparse would take the `-1:1` of `--box -1:1` for an option."""
    words: list[str] = []
    for word in arguments:
        if words and re.fullmatch(r"--[a-z-]+", words[-1]) and re.match(r"-\.?\d", word):
            words[-1] += f"={word}"
        else:
            words.append(word)
    return words
