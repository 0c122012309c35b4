"""The process in which Z3 runs. It is started as a script, and imports nothing of the package.

Each line of standard input is a JSON request, and each line of standard output its answer.
"""

import json
import os
import signal
import sys
from queue import SimpleQueue
from threading import Thread
from typing import Any

import z3


def answer(script: str, logic: str | None, options: dict[str, Any], minimize: str | None) -> dict[str, Any]:
    substitute = options.pop("substitute", False)
    if minimize:
        solver, script = z3.Optimize(), f"{script}(minimize {minimize})"
    elif logic == "NRA":
        # Z3's default for quantifiers is incomplete, and its complete engine can't read `ite` in a term.
        solver = z3.Then("simplify", "blast-term-ite", "qe-light", "nlqsat").solver()
    elif substitute and logic == "QF_LRA":
        solver = z3.Then("simplify", "solve-eqs", "simplify", "smt").solver()
    else:
        solver = z3.SolverFor(logic) if logic else z3.Solver()
    solver.set(ctrl_c=False, **options)
    try:
        solver.from_string(script)
    except z3.Z3Exception as error:
        return {"error": str(error)}
    status = solver.check()
    if status == z3.unknown:
        return {"unknown": solver.reason_unknown()}
    if status == z3.unsat:
        return {"values": None}
    model = solver.model()
    return {"values": {symbol.name(): plain(model[symbol]) for symbol in model if not symbol.arity()}}


def plain(value: Any) -> Any:
    """A truth value, the text of a rational, or an algebraic number's polynomial and index."""
    if isinstance(value, z3.AlgebraicNumRef):
        return [[coefficient.as_string() for coefficient in value.poly()], value.index()]
    return z3.is_true(value) if isinstance(value, z3.BoolRef) else value.as_string()


def listen(requests: "SimpleQueue[bytes]") -> None:
    """Input ends when the parent does, however it dies, and then even a busy Z3 must go."""
    for line in sys.stdin.buffer:
        requests.put(line)
    os._exit(0)


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever Z3 prints must not pass for a reply
    requests: SimpleQueue[bytes] = SimpleQueue()
    Thread(target=listen, args=(requests,), daemon=True).start()
    while True:
        try:
            reply = answer(**json.loads(requests.get()))
        except z3.Z3Exception as error:
            reply = {"unknown": str(error)}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    serve()
