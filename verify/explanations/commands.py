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
from verify.domains.domain import Domain
from verify.domains.rows import Rows
from verify.errors import InputError
from verify.exact import Box
from verify.explanations.assembly import assemble
from verify.explanations.covering import find_rules
from verify.explanations.narrowing import narrow_rules
from verify.explanations.rule_set import RuleSet
from verify.explanations.verdict import Explanation, explain_row
from verify.explanations.writing import check_rule_file, write_rule_set
from verify.formats.domains import BoxSource, resolve_box, resolve_domain, stated_domain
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
from verify.formats.models import Model
from verify.formats.rule_file import RuleSource, read_rules
from verify.networks.network import Network

_BUDGET = 60.0
_SEED = option("--seed", "N", "of the search; default: 0", type=int)


@command(
    "find a short set of proved rules that covers most rows",
    (
        NETWORK,
        option("--test", "ROWS.csv", "more rows to count on, which the search doesn't see"),
        option("--max-rules", "N", "default: 20", type=int),
        option(
            "--from", "FILE", "narrow these rules, or this tree's leaves, until they are true", dest="from_"
        ),
        _SEED,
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
    from_: RuleSource | None = None,
    seed: int = 0,
    output: files.FileName | Sequence[files.FileName] = (),
    box: BoxSource = None,
    timeout: float | None = _BUDGET,
    **reading: Unpack[Reading],
) -> RuleSet:
    """A few rules that together cover many rows of `data`, each proved for every input of the domain.

    `timeout` is the budget, and what is proved by then is the result. `test` has more rows to count on.
    With `from_`, the rules are those of a file, a list or a tree, each narrowed until it is true.
    """
    paths = [output] if isinstance(output, str | os.PathLike) else list(output)

    def run() -> RuleSet:
        if reading.get("data") is None:
            raise InputError("rules are found for your rows; give them with --data ROWS.csv")
        _require_whole(max_rules, "--max-rules", 1)
        _require_whole(seed, "--seed", 0)
        model = load(network, **reading)
        require_classes(model)
        covered = resolve_domain(box, [model], reading)
        domain, rows = covered.domain, covered.rows
        assert rows is not None
        test_rows = None if test is None else load_rows(test, model, reading.get("ignore"), domain)
        for path in paths:
            check_rule_file(path)
        explained = proved_network(model, domain)
        listed = None if from_ is None else read_rules(from_).listed(explained, domain)
        with deadline.limit(max(0.95 * deadline.remaining(), deadline.remaining() - 1) or None):
            if listed is None:
                theorems = find_rules(explained, domain, rows, max_rules, seed)
            else:
                theorems = narrow_rules(explained, domain, rows, listed, max_rules, seed)
        found = Context().run(assemble, explained, domain, theorems, rows, test_rows)  # even if time is up
        return replace(found, notes=rounding_notes(domain, model))

    result = RuleSet.decide(run, timeout)
    for path in paths if result.rules else ():
        Context().run(write_rule_set, result, path)
    return result


@command(
    "a proved rule around one row, with no condition to spare",
    (
        NETWORK,
        ROWS,
        option("--row", "N", "0 is the first row after any header", type=int, required=True),
        _SEED,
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
    seed: int = 0,
    box: BoxSource = None,
    timeout: float | None = None,
    **reading: Unpack[Reading],
) -> Explanation:
    """The proved rule around one row that covers the most rows, and from which no condition can be dropped.

    Without a domain or ranges of the model's own, the rows give the domain: [0, 1] if they all lie there.
    Rows count from 0, and a header is not a row. If time runs out, the verdict is unknown: the conditions
    still guarantee the class and can be saved, but they may not be minimal.
    """

    def run() -> Explanation:
        _require_whole(seed, "--seed", 0)
        model = load(network, **reading)
        require_classes(model)
        table = load_rows(rows, model, reading.get("ignore"), stated_domain(model, reading))
        if not isinstance(row, int | np.integer) or not 0 <= row < len(table):
            raise InputError(f"there is no row {row}: the {counted(len(table), 'row')} count from 0")
        # The rows' header names the inputs first, so that a file for the box is read by the same names.
        if table.names and isinstance(model, Network) and not model.input_names:
            model = replace(model, input_names=table.names)
        domain = _domain_around(table, model, box, reading)
        explanation = explain_row(proved_network(model, domain), table, row, domain, seed)
        return replace(explanation, box=domain, notes=rounding_notes(domain, model))

    return Explanation.decide(run, timeout)


def _domain_around(table: Rows, model: Model, box: BoxSource, reading: Reading) -> Domain:
    if reading.get("data") is not None or reading.get("domain") is not None:
        return resolve_domain(box, [model], reading).domain
    named = named_rows(model, reading)
    tables = [table] if named is None or named.span() == table.span() else [table, named]
    domain = resolve_box(box, model, rows=tables, ignore=reading.get("ignore"))
    is_spanned = box is None and isinstance(model, Network) and not model.ranges and len(tables) == 1
    if is_spanned and (domain.is_typed or domain != Box.unit(len(domain))):
        return resolve_domain(None, [model], {"data": table}).domain
    return domain


def _require_whole(value: object, flag: str, least: int) -> None:
    if not isinstance(value, int | np.integer) or value < least:
        raise InputError(f"{flag} must be a whole number from {least}, not {value}")
