"""Tie evidence to the user's own models: is it about these very ones?"""

import os
from dataclasses import dataclass
from itertools import combinations, permutations
from pathlib import Path
from typing import cast

from verify.beliefs.base import BeliefBase
from verify.beliefs.proposition import Kind
from verify.checks.properties.problem.rules import spellings_of
from verify.checks.properties.problem.statements import StatementEvidence
from verify.checks.prover.proof.counterexample import ConstraintEvidence
from verify.core import files
from verify.core.evidence import Evidence, require
from verify.core.graph import postorder
from verify.core.text import counted
from verify.domains.names import is_numbering, places_by_name
from verify.errors import InputError, Rejected, located
from verify.exact import ZERO, Number, brief
from verify.formats.cl import parse_bases
from verify.formats.loading import ModelSource, Reading, load
from verify.formats.models import Model, input_names, output_names
from verify.formats.pairing import is_nameless, pair_inputs, pair_outputs
from verify.formats.subjects import fingerprint
from verify.networks.network import Network


@dataclass(frozen=True)
class _Given:
    """A model of the user's, or all the bases of one file."""

    label: str
    content: Model | list[BeliefBase]

    @classmethod
    def read(cls, source: ModelSource, reading: Reading) -> "_Given":
        if isinstance(source, BeliefBase):
            return cls("the given base", [source])
        if not isinstance(source, str | os.PathLike):
            return cls("the given model", load(source, **reading))
        if Path(source).suffix.lower() != ".cl":
            return cls(str(source), load(source, **reading))
        text = files.read_text(source)
        with located(source):
            return cls(str(source), parse_bases(text))


def tie(evidence: Evidence, sources: ModelSource, tau: Number | None, reading: Reading) -> dict[int, str]:
    """Which of the evidence's subjects each given model is. Raises `Rejected` unless each has its own."""
    # A list can also be one network, as its arrays.
    several = isinstance(sources, list | tuple) and not any(
        isinstance(each, list | tuple) or hasattr(each, "__array__") for each in sources
    )
    given = [_Given.read(each, reading) for each in (cast(list[object], sources) if several else [sources])]
    if not given:
        raise InputError("the list of models is empty")
    evidence.check_own()
    count = len(evidence.subjects())
    require(len(given) <= count, f"it is about {counted(count, 'model')}, and not {len(given)}")
    faults = []
    for places in (combinations if evidence.is_ordered else permutations)(range(count), len(given)):
        try:
            return _tied(evidence, dict(zip(places, given)), tau)
        except Rejected as fault:
            faults.append(fault)
    raise faults[0]


def _tied(evidence: Evidence, given: dict[int, _Given], tau: Number | None) -> dict[int, str]:
    subjects, labels = evidence.subjects(), {}
    for place, each in given.items():
        held, own, labels[place] = subjects[place], each.content, each.label
        try:
            if isinstance(held, BeliefBase):
                if not isinstance(own, list) and len(subjects) == 1:
                    own, labels[place] = _extracted(own, each.label, held, tau)
                require(
                    isinstance(own, list) and any(_is_base(base, held) for base in own), "the base differs"
                )
            elif isinstance(own, list):
                raise Rejected("that is a belief base")
            else:
                first = given[0].content if 0 in given else subjects[0]
                if place and not evidence.is_ordered and not isinstance(first, list | BeliefBase):
                    own = _paired(evidence, first, own)
                _require_function(evidence, place, held, own)
                _require_names(held, own)
                if isinstance(evidence, StatementEvidence | ConstraintEvidence) and isinstance(own, Network):
                    _require_spellings(held, own)
        except (Rejected, InputError) as fault:
            raise Rejected(f"it is not about {each.label}: {fault}") from None
    return labels


def _is_base(own: BeliefBase, held: BeliefBase) -> bool:
    return (own.signature, own.conditionals) == (held.signature, held.conditionals)


def _extracted(
    network: Model, label: str, held: BeliefBase, tau: Number | None
) -> tuple[list[BeliefBase], str]:
    """The network's base of the same kind. Its thresholds show τ, since their least odds are (1 − τ)/τ."""
    from verify.extraction.commands import KINDS, extract
    from verify.extraction.synaptic import DIRECTIONS

    kind = held.name if held.name in KINDS else KINDS[0]
    if tau is None and kind not in DIRECTIONS:
        parts = postorder([each.premise for each in held.conditionals])
        odds = [node.payload.odds for node in parts if node.op is Kind.THRESHOLD]
        tau = 1 / (1 + min(odds)) if odds else ZERO
    result = extract(network, tau=tau, kind=kind)
    at_tau = f" at τ = {brief(result.extraction.tau)}" if kind not in DIRECTIONS else ""
    return [result.base], f"the {kind} base of {label}{at_tau}"


def _paired(evidence: Evidence, first: Model, second: Model) -> Model:
    """As `equiv` pairs them. To compare classes, it leaves the outputs in order, and goes by name."""
    second = pair_inputs(first, second)
    paired = pair_outputs(first, second)
    if not evidence.compares_classes:
        return paired
    own, held = (
        places_by_name(*map(output_names, pair)) or list(range(len(first.outputs)))
        for pair in ((first, second), evidence.subjects())
    )
    require(own == held, "its classes are paired otherwise")
    return second


def _require_function(evidence: Evidence, place: int, held: Model, own: Model) -> None:
    hint = "; give the --head that the proof was made with" if held.head and not own.head else ""
    require(own.head == held.head, f"the heads differ{hint}")
    box = evidence.rewritten_on(place)
    if box is None or isinstance(own, Network) or not isinstance(held, Network):
        require(fingerprint(own) == fingerprint(held), "the model differs")
        return
    from verify.checks.equivalence.problem import Equivalence
    from verify.checks.equivalence.search.rewriting import check_rewriting

    # `check` and `explain` rewrite formulas as a network, which takes their names.
    is_rewriting = held.input_names == input_names(own) and held.is_piecewise_linear
    require(is_rewriting and check_rewriting(Equivalence(own, held, box or own.box)), "the model differs")


def _require_names(held: Model, own: Model) -> None:
    """Either may lack names, but no name may mean one thing in the evidence and another to the user."""
    hint = "; give the --names that the proof was made with" * is_nameless(own)
    for names, lacks_them in (
        (input_names, is_nameless),
        (output_names, lambda model: is_numbering(output_names(model), "y")),
    ):
        ours, theirs = names(held), names(own)
        agree = places_by_name(ours, theirs) == list(range(len(ours)))
        require(agree or lacks_them(held) or lacks_them(own), "the names differ")
    if isinstance(own, Network) and isinstance(held, Network) and _encoding(own):
        require(_encoding(held) == _encoding(own), "the features differ")
    labels = [getattr(model, "classes", None) or () for model in (held, own)]
    require(labels[0] == labels[1] or not all(labels), "the classes differ")
    ours, theirs = (
        (*input_names(model), *output_names(model), *classes[:1])
        for model, classes in zip((held, own), labels)
    )
    moved = {name for place, name in enumerate(ours) if theirs[place : place + 1] != (name,)}
    require(moved.isdisjoint(theirs), f"a name means something else there{hint}")


def _encoding(network: Network) -> list[object]:
    """What the inputs of categories and missing numbers mean, whatever their features are called."""
    return [
        (each.categories, each.missing, [name is None for name in each.input_names])
        for each in network.features or ()
        if each.categories or each.missing
    ]


def _require_spellings(held: Network, own: Network) -> None:
    """A rule or a query must say of the user's network what it says of the one in the evidence."""
    require(not own.classes or held.classes == own.classes, "the classes differ")
    (ours, _), (theirs, refused) = spellings_of(held), spellings_of(own)
    same = all(theirs.get(name, place) == place and name not in refused for name, place in ours.items())
    require(same, "a name means something else there")
