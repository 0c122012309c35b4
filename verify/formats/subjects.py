"""The models that evidence is about, as a replay shows them."""

import hashlib
from dataclasses import replace
from typing import TYPE_CHECKING

from verify.beliefs.base import BeliefBase
from verify.core.text import counted
from verify.core.verdict import Json

if TYPE_CHECKING:
    from verify.formats.models import Model

    Subject = Model | BeliefBase

_SHOWN_NAMES = 6
_SHOWN_DIGITS = 12


def fingerprint(subject: "Subject") -> str:
    """A hash of what the model computes, however its numbers were written. A network's names don't count."""
    return hashlib.sha256(_plain_text(subject).encode()).hexdigest()


def _plain_text(subject: "Subject") -> str:
    if isinstance(subject, BeliefBase):
        from verify.formats.cl_writer import base_text

        return base_text(replace(subject, name="base"))
    from verify.networks.network import Network  # a base never loads NumPy

    if not isinstance(subject, Network):
        from verify.formats.fuzzy_file import model_text

        return model_text(replace(subject, logic=None, definitions={}))
    scaler = subject.scaler
    rows = [(subject.head, *subject.shape), (*scaler.factor, *scaler.offset) if scaler else ()]
    rows += [
        (each.activation.name, each.activation.parameter, *each.bias, *each.weights.flat)
        for each in subject.layers
    ]
    return "\n".join(" ".join(map(str, row)) for row in rows)


def describe(subject: "Subject") -> Json:
    digest = {"digest": fingerprint(subject)[:_SHOWN_DIGITS]}
    if isinstance(subject, BeliefBase):
        size = counted(len(subject.conditionals), "conditional")
        return {"type": "belief base", "shape": size, "atoms": list(subject.signature)} | digest
    from verify.formats.models import input_names, output_names
    from verify.fuzzy.term import Term
    from verify.networks.network import Network

    names = {"inputs": list(input_names(subject)), "outputs": list(output_names(subject))}
    if isinstance(subject, Network):
        kind, shape = "network", subject.shape
        names |= {"classes": list(subject.classes)} if subject.classes else {}
    else:
        kind = "terms" if isinstance(subject.outputs[0].body, Term) else "formulas"
        shape = (len(subject.inputs), len(subject.outputs))
    head = subject.head and str(subject.head)
    return {"type": kind, "shape": "-".join(map(str, shape)), "head": head} | names | digest


def description_line(described: Json) -> str:
    head = f", {described['head']} head" if described.get("head") else ""
    names = [
        f"{key} {', '.join(listed[:_SHOWN_NAMES])}{', …' * (len(listed) > _SHOWN_NAMES)}"
        for key, listed in described.items()
        if isinstance(listed, list)
    ]
    return "; ".join(
        [f"{described['type']}, {described['shape']}{head}, digest {described['digest']}", *names]
    )
