"""Find rules that provably guarantee a class: a set for a table, or one for a row."""

import os
from collections.abc import Sequence
from contextvars import Context
from dataclasses import replace
from typing import Unpack

import numpy as np

from verify.checks.equivalence.search.rewriting import proved_network
from verify.core import deadline, files
from verify.core.command import BOX, NETWORK, READING, ROWS, SAVE, TIMEOUT, command, option
from verify.core.text import counted
from verify.errors import InputError
from verify.explanations.assembly import assemble
from verify.explanations.covering import find_rules
from verify.explanations.rule_set import RuleSet
from verify.explanations.verdict import Explanation, explain_row
from verify.explanations.writing import check_rule_file, write_rule_set
from verify.formats.domains import BoxSource, resolve_box, resolve_domain
from verify.formats.loading import (
    ModelSource,
    Reading,
    RowSource,
    load,
    load_rows,
    named_rows,
    require_classes,
    rounding_notes,
)
from verify.networks.network import Network

_BUDGET = 60.0


@command(
    "find a short set of proved rules that covers most rows",
    (
        NETWORK,
        option("--test", "ROWS.csv", "more rows to count on, which the search doesn't see"),
        option("--max-rules", "N", "default: 20", type=int),
        option("--seed", "N", "default: 0", type=int),
        option("-o --output", "FILE", "write .txt, .cl or .html; may be repeated", action="append"),
        BOX,
        *READING,
        option("--timeout", "SECONDS", "the budget; what is proved by then is the result (60)", type=float),
        SAVE,
    ),
    group="ask",
    example="net.onnx --data rows.csv -o report.html",
)
def rules(
    network: ModelSource,
    *,
    test: RowSource | None = None,
    max_rules: int = 20,
    seed: int = 0,
    output: files.FileName | Sequence[files.FileName] = (),
    box: BoxSource = None,
    timeout: float | None = _BUDGET,
    **reading: Unpack[Reading],
) -> RuleSet:
    """A few rules that together cover many rows of `data`, each proved for every input of the domain."""
    paths = [output] if isinstance(output, str | os.PathLike) else list(output)

    def run() -> RuleSet:
        if reading.get("data") is None:
            raise InputError("rules are found for your rows; give them with --data ROWS.csv")
        if not isinstance(max_rules, int | np.integer) or max_rules < 1:
            raise InputError(f"--max-rules must be a whole number from 1, not {max_rules}")
        model = load(network, **reading)
        require_classes(model)
        covered = resolve_domain(box, [model], reading)
        domain, rows = covered.domain, covered.rows
        assert rows is not None
        test_rows = None if test is None else load_rows(test, model, reading.get("ignore"), domain)
        for path in paths:
            check_rule_file(path)
        explained = proved_network(model, domain)
        with deadline.limit(0.95 * deadline.remaining() or None):
            theorems = find_rules(explained, domain, rows, max_rules, seed)
        found = Context().run(assemble, explained, domain, theorems, rows, test_rows)  # even if time is up
        return replace(found, notes=rounding_notes(domain, model))

    result = RuleSet.decide(run, timeout)
    for path in paths if result.rules else ():
        Context().run(write_rule_set, result, path)
    return result


@command(
    "a minimal set of feature conditions that guarantees a row's class",
    (
        NETWORK,
        ROWS,
        option("--row", "N", "0 is the first row after any header", type=int, required=True),
        BOX,
        *READING,
        TIMEOUT,
        SAVE,
    ),
    group="ask",
    example="net.onnx rows.csv --row 0",
)
def explain(
    network: ModelSource,
    rows: RowSource,
    *,
    row: int,
    box: BoxSource = None,
    timeout: float | None = None,
    **reading: Unpack[Reading],
) -> Explanation:
    """A subset-minimal set of conditions on features that guarantees the class of one row, within the box.

    Without `box` or ranges of the model's own, the box is the rows' ranges, or [0, 1] if they all lie there.
    Rows count from 0, and a header is not a row. If time runs out, the verdict is unknown: the conditions
    still guarantee the class and can be saved, but they may not be minimal.
    """

    def run() -> Explanation:
        model = load(network, **reading)
        require_classes(model)
        ignore = reading.get("ignore")
        table = load_rows(rows, model, ignore)
        if not isinstance(row, int | np.integer) or not 0 <= row < len(table):
            raise InputError(f"there is no row {row}: the {counted(len(table), 'row')} count from 0")
        # The rows' header names the inputs first, so that a file for the box is read by the same names.
        if table.names and isinstance(model, Network) and not model.input_names:
            model = replace(model, input_names=table.names)
        named = named_rows(model, reading)
        covered = resolve_box(box, model, rows=[table] if named is None else [table, named], ignore=ignore)
        explained = proved_network(model, covered)
        notes = rounding_notes(covered, model)
        return replace(explain_row(explained, table, row, covered), box=covered, notes=notes)

    return Explanation.decide(run, timeout)
