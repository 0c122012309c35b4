"""A domain in SMT-LIB."""

from collections.abc import Sequence

from verify.core.smtlib import Script, all_of, real, total, within
from verify.domains.domain import Domain
from verify.exact import Box

_FEW_VALUES = 128
"""Up to here, a clause for each gap keeps the script in real arithmetic, which Z3 decides far sooner."""


def encode_domain(script: Script, box: Box, inputs: Sequence[str]) -> str:
    """That the inputs lie in the box and, if it is a typed domain, are of their features' kinds."""
    return all_of([*map(within, inputs, box), *encode_kinds(script, box, inputs)])


def encode_kinds(script: Script, box: Box, inputs: Sequence[str]) -> list[str]:
    conditions = []
    for feature, places in zip(box.features, box.places) if isinstance(box, Domain) else ():
        symbols = [inputs[place] for place in places if place is not None]
        flags = symbols[1:] if feature.range else symbols
        conditions += [_not_between(flag, 0) for flag in flags]
        if not feature.range:
            conditions.append(f"({'<=' if None in places else '='} {total(symbols)} 1.0)")
        elif feature.missing:
            conditions.append(
                f"(ite (>= {flags[0]} 1.0) (= {symbols[0]} 0.0) {within(symbols[0], feature.range)})"
            )
        if feature.range and feature.integer and feature.range.width <= _FEW_VALUES:
            conditions += [_not_between(symbols[0], whole) for whole in range(*map(int, feature.range))]
        elif feature.range and feature.integer:
            script.logic = script.logic.replace("LRA", "LIRA").replace("NRA", "NIRA")
            conditions.append(f"(= {symbols[0]} (to_real {script.declare('whole', 'Int')}))")
    return conditions


def _not_between(symbol: str, whole: int) -> str:
    return f"(or (<= {symbol} {real(whole)}) (>= {symbol} {real(whole + 1)}))"
