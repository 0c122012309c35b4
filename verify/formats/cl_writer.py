"""Write belief bases as `.cl`."""

import re
from collections.abc import Iterable

from verify.beliefs.base import BeliefBase, Conditional
from verify.beliefs.proposition import Kind, Proposition
from verify.core import deadline
from verify.errors import InputError
from verify.formats.cl import BARE_NAME, KEYWORDS
from verify.formats.connectives import CONSTANTS, quoted

_RESERVED = frozenset((*KEYWORDS, *CONSTANTS))
_BARE = re.compile(rf"(?!-){BARE_NAME}")  # in a threshold, a leading dash would be a sign
_BINDING = {Kind.OR: 0, Kind.AND: 1, Kind.NOT: 2}


def base_text(base: BeliefBase, comments: Iterable[str] = ()) -> str:
    header = "".join(f"// {line}\n" for comment in comments for line in comment.splitlines())
    signature = ", ".join(map(name_text, base.signature))
    body = ",\n".join(f"  {_spelt_out(conditional)}" for conditional in base.conditionals)
    return f"{header}signature\n  {signature}\n\nconditionals\n{name_text(base.name)}{{\n{body}\n}}\n"


def conditional_text(conditional: Conditional) -> str:
    """As its author wrote it, if it has one."""
    return conditional.text or _spelt_out(conditional)


def _spelt_out(conditional: Conditional) -> str:
    deadline.check()
    return f"({proposition_text(conditional.consequent)}|{proposition_text(conditional.premise)})"


def proposition_text(proposition: Proposition) -> str:
    pieces = []
    pending: list[Proposition | str] = [proposition]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            pieces.append(node)
        elif node.op is Kind.ATOM:
            pieces.append(name_text(node.payload))
        elif node.op is Kind.THRESHOLD:
            pieces.append(_threshold_text(node))
        elif not node.args:
            pieces.append("Top" if node.op is Kind.AND else "Bottom")
        else:
            for arg in reversed(node.args):
                loose = arg.args and _BINDING.get(arg.op, 3) <= min(_BINDING[node.op], 1)
                pending += (")", arg, "(") if loose else (arg,)
                pending.append("," if node.op is Kind.AND else ";")
            pending[-1] = "!" if node.op is Kind.NOT else ""
    return "".join(pieces)


def _threshold_text(node: Proposition) -> str:
    from verify.exact import number_text  # plain bases never load the rationals

    weights, bound, odds = node.payload
    terms = " + ".join(
        f"{number_text(weight)}*{_literal_text(arg)}" for weight, arg in zip(weights, node.args)
    )
    return f"[{terms} >= {number_text(bound)}{'' if odds == 1 else f' + ln({number_text(odds)})'}]"


def _literal_text(literal: Proposition) -> str:
    sign, inner = ("!", literal.args[0]) if literal.op is Kind.NOT else ("", literal)
    if inner.op is Kind.ATOM:
        return sign + name_text(inner.payload)
    if inner.args or inner.op is Kind.THRESHOLD:
        raise InputError("in .cl, a threshold can only weigh atoms and negated atoms")
    return sign + proposition_text(inner)


def name_text(name: str) -> str:
    return name if _BARE.fullmatch(name) and name not in _RESERVED else quoted(name)


def plain_names(names: Iterable[str]) -> tuple[str, ...]:
    """Distinct names, close to the given ones, that every reader of `.cl` takes without quotes."""
    taken: dict[str, None] = {}
    copies: dict[str, int] = {}
    for name in names:
        stem = "_".join(re.findall(r"[A-Za-z0-9_-]+", name))
        candidate = stem = stem if stem[:1].isalpha() else f"n{stem}"
        while candidate in taken or candidate in _RESERVED:
            copies[stem] = copies.get(stem, 1) + 1
            candidate = f"{stem}_{copies[stem]}"
        taken[candidate] = None
    return tuple(taken)
