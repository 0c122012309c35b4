"""Write an answer as harnesses read it: VNN-COMP's form for VNN-LIB 1.0, and the standard's own for 2.0."""

from collections.abc import Sequence
from decimal import Decimal, localcontext
from itertools import cycle

from verify.core.verdict import Status
from verify.exact import Rational
from verify.formats.vnnlib import Query

RESULT_WORDS = ("unsat", "sat", "unknown", "timeout", "timed-out")

_DIGITS = (120, 17)
"""For inputs, enough to write any float32 exactly, and for outputs, those of a float."""


def result_word(status: Status, version: int, timed_out: bool) -> str:
    if status is Status.UNKNOWN and timed_out:
        return "timeout" if version == 1 else "timed-out"
    return {Status.PROVED: "unsat", Status.REFUTED: "sat", Status.UNKNOWN: "unknown"}[status]


def assignment_lines(query: Query, values: Sequence[Sequence[Rational]]) -> list[str]:
    """`values` has those of each network's input tensor, then those of its output tensor."""
    tensors = [tensor for network in query.networks for tensor in (network.input, network.output)]
    lines = []
    for tensor, own, digits in zip(tensors, values, cycle(_DIGITS)):
        texts = (_decimal(value, digits) for value in own)
        if query.version == 1:
            lines += [f"({name} {text})" for name, text in zip(query.element_names(tensor), texts)]
        else:
            lines += [f"{tensor.name} {tensor.element_type} [{','.join(map(str, tensor.shape))}]", *texts]
    return ["(" + "\n ".join(lines) + ")"] if query.version == 1 else lines


def _decimal(value: Rational, digits: int) -> str:
    with localcontext(prec=digits):
        text = f"{Decimal(int(value.numerator)) / int(value.denominator):f}"
    return text if "." in text else f"{text}.0"
