"""Run one parsed command, and turn whatever happens into output and an exit status."""

import json
import os
import sys
from typing import Any

import verify
from verify.cli.progress import Progress
from verify.core import deadline, files
from verify.core.verdict import Result, Status, Verdict
from verify.errors import InputError, Undecided

BAD_INPUT, OUR_FAULT, INTERRUPTED, READER_LEFT = 2, 4, 130, 141


def run(options: dict[str, Any]) -> int:
    as_json = options.pop("json")
    try:
        result = _call(options)
        _show(result, as_json)
    except InputError as error:
        return _fail(BAD_INPUT, str(error), as_json)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return READER_LEFT
    except KeyboardInterrupt:
        return _fail(INTERRUPTED, "interrupted", as_json)
    except Exception as fault:
        sys.excepthook(type(fault), fault, fault.__traceback__)
        return _fail(
            OUR_FAULT, f"a fault in nesy-verify, which says nothing of your model: {fault!r}", as_json
        )
    return result.exit_status


@files.protecting_inputs()
def _call(options: dict[str, Any]) -> Result:
    function, save = options.pop("function"), options.pop("save", None)
    files.reserve_stream(sys.stdout, "standard output")
    if save:
        files.check_ending(save, "JSON", ".json")
        files.check_writable(save)
    given = {name: value for name, value in options.items() if value is not None}
    try:
        with Progress() as progress, deadline.listening(progress), deadline.limit(given.get("timeout")):
            result = getattr(verify, function)(**given)
    except Undecided as stop:
        result = Verdict(Status.UNKNOWN, "unfinished search", reason=str(stop))
    except MemoryError:
        result = Verdict(Status.UNKNOWN, "unfinished search", reason="memory ran out")
    if save and result.has_evidence:
        result.save(save)
    elif save:
        print(f"nothing saved: this {result.status} verdict has no evidence", file=sys.stderr)
    return result


def _show(result: Result, as_json: bool) -> None:
    print(json.dumps(result.to_json()) if as_json else result, flush=True)


def _fail(status: int, message: str, as_json: bool) -> int:
    print(f"error: {message}", file=sys.stderr)
    if as_json:
        print(json.dumps({"error": message}))
    return status
