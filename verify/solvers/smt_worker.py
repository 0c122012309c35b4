"""The process in which Z3 runs."""

from typing import Any

import z3

from verify.core.processes import serve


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


def reply(request: dict[str, Any]) -> dict[str, Any]:
    try:
        return answer(**request)
    except z3.Z3Exception as error:
        return {"unknown": str(error)}


if __name__ == "__main__":
    serve(reply)
