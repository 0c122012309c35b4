"""Write down a finished proof as obligations: one per cut of a model, and one per unit of each rebuild."""

from collections.abc import Hashable, Iterable, Mapping
from itertools import pairwise

from verify.checks.equivalence.stage import Stage
from verify.encoders.lowering import Lowering
from verify.encoders.normal_form import CONSTANT, bounds, flatten
from verify.encoders.obligations import SYMBOL, obligation
from verify.encoders.smtlib import within
from verify.evidence.equivalence.certificate import EquivalenceCertificate
from verify.evidence.equivalence.circuit import Circuit, Wire
from verify.evidence.equivalence.question import Question
from verify.graph import building

_Lemmas = dict[str, list[str]]
"""Each claim's premises. A claim comes after those that it relies on."""


def certify_at_once(question: Question) -> EquivalenceCertificate:
    circuit = Circuit(question)
    return EquivalenceCertificate(question, {}, [obligation(circuit.facts.values(), circuit.goal)])


@building()
def certify(question: Question, lowerings: list[Lowering], last: Stage) -> EquivalenceCertificate:
    circuit, stages = Circuit(question), [last]
    while stages[-1].previous:
        stages.append(stages[-1].previous)
    stages.reverse()
    lemmas: _Lemmas = {}
    conclusion = []
    for lowering, wires in zip(lowerings, circuit.wires):
        conclusion += _lower(lemmas, stages[0], lowering, circuit, wires)
    for old, new in pairwise(stages):
        conclusion += _rebuild(lemmas, old, new)
    lemmas[circuit.goal] = conclusion
    definitions = {
        stage.symbol(unit): stage.expression(unit)
        for stage in stages
        for unit in dict.fromkeys(stage.graph.fetched)
    }
    return EquivalenceCertificate(question, definitions, _needed(lemmas, circuit))


def _lower(
    lemmas: _Lemmas, stage: Stage, lowering: Lowering, circuit: Circuit, wires: Mapping[Hashable, Wire]
) -> list[str]:
    """Each cut has its value and bounds, given the cuts below. Returns the claims about the results."""
    claims: dict[str, str] = {}
    for place, value, fetched in lowering.cuts:
        wire = wires[place]
        if wire.symbol and (fetched or wire.symbol not in claims):
            claim = f"(and (= {wire} {stage.text(flatten(value))}) {within(str(wire), bounds(value))})"
            premises = [
                *_down_to(claims, wire.symbol, circuit),
                *map(stage.definition, dict.fromkeys(fetched)),
            ]
            lemmas.setdefault(claim, premises)
            claims[wire.symbol] = claim
    return [claims[wires[index].symbol] for index in range(len(lowering.results))]


def _down_to(claims: Mapping[str, str], symbol: str, circuit: Circuit) -> list[str]:
    """The equations from a symbol down to the nearest cuts, and the claims about those."""
    premises, stack = {}, [symbol]
    while stack:
        if (symbol := stack.pop()) not in premises:
            premises[symbol] = claims.get(symbol) or circuit.facts[symbol]
            if symbol not in claims:
                stack += SYMBOL.findall(premises[symbol])
    return list(premises.values())


def _rebuild(lemmas: _Lemmas, old: Stage, new: Stage) -> list[str]:
    """Each old unit equals its image. Returns the claims about the units of the old results."""
    images = {unit: flatten(image) for unit, image in new.images.items()}
    claims: dict[int, str] = {}

    def cited(units: Iterable[int]) -> list[str]:
        return [claims[unit] for unit in sorted(units) if unit in claims]

    for unit in dict.fromkeys(new.graph.fetched):
        [claim] = new.ranges([unit])
        lemmas[claim] = new.premises([unit], {})
    for unit, image in images.items():
        if unit == CONSTANT or not old.graph.units[unit].arguments:
            continue
        if merge := old.merges.get(unit):
            parents, equation = set(merge.form), f"(= {old.symbol(unit)} {old.text(merge.form)})"
            lemmas[equation] = old.premises(merge.window, {unit: 1} | merge.form)
        else:
            parents, equation = old.graph.units[unit].parents, old.definition(unit)
        fetched = dict.fromkeys(new.fetched[unit])
        read = set(fetched).union(*(images[parent] for parent in parents))
        claims[unit] = f"(= {old.symbol(unit)} {new.text(image)})"
        premises = [equation, *cited(parents), *map(new.definition, fetched), *new.ranges(read)]
        lemmas.setdefault(claims[unit], premises)
    return cited({unit for pair in old.pairs for form in pair for unit in form})


def _needed(lemmas: _Lemmas, circuit: Circuit) -> list[str]:
    """Only what the goal rests on, so that no obligation can be left out."""
    wanted, kept = {circuit.goal}, []
    for claim, premises in reversed(lemmas.items()):
        if claim in wanted and claim not in premises:
            wanted.update(premises)
            kept.append(obligation(premises, claim))
    return kept[::-1]
