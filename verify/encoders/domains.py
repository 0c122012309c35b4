"""A domain in SMT-LIB."""

from collections.abc import Sequence

from verify.core.smtlib import Script, all_of, any_of, total, within
from verify.domains.domain import Domain
from verify.exact import Box


def encode_domain(script: Script, box: Box, inputs: Sequence[str]) -> str:
    """That the inputs lie in the box and, if it is a typed domain, are of their features' kinds."""
    return all_of([*map(within, inputs, box), *encode_kinds(script, box, inputs)])


def encode_kinds(script: Script, box: Box, inputs: Sequence[str]) -> list[str]:
    conditions = []
    for feature, places in zip(box.features, box.places) if isinstance(box, Domain) else ():
        symbols = [inputs[place] for place in places if place is not None]
        flags = symbols[1:] if feature.range else symbols
        conditions += [any_of([f"(<= {flag} 0.0)", f"(>= {flag} 1.0)"]) for flag in flags]
        if not feature.range:
            conditions.append(f"({'<=' if None in places else '='} {total(symbols)} 1.0)")
        elif feature.missing:
            conditions.append(
                f"(ite (>= {flags[0]} 1.0) (= {symbols[0]} 0.0) {within(symbols[0], feature.range)})"
            )
        if feature.range and feature.integer:
            script.logic = script.logic.replace("LRA", "LIRA").replace("NRA", "NIRA")
            conditions.append(f"(= {symbols[0]} (to_real {script.declare('whole', 'Int')}))")
    return conditions
