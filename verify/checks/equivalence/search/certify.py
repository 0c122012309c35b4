"""Write down a finished proof as obligations: one per cut of a model, and two per unit of each rebuild."""

from collections.abc import Iterable
from itertools import pairwise

from verify.checks.equivalence.problem import Equivalence
from verify.checks.equivalence.proof.certificate import EquivalenceCertificate
from verify.checks.equivalence.proof.circuit import Circuit
from verify.checks.equivalence.proof.kinds import KindFacts
from verify.checks.equivalence.proof.obligations import ObligationWriter
from verify.checks.equivalence.search.stage import Merge, Round
from verify.core.graph import building
from verify.core.smtlib import within
from verify.encoders.normal_form.forms import CONSTANT, bounds, flatten
from verify.encoders.normal_form.lowering import Lowering
from verify.encoders.normal_form.units import Log, UnitKind
from verify.exact import ONE


def certify_at_once(question: Equivalence) -> EquivalenceCertificate:
    circuit = Circuit(question)
    premises = [*circuit.facts.values(), *KindFacts(question.box).all]
    return EquivalenceCertificate(question, {}, [ObligationWriter()(premises, circuit.goal)])


@building()
def certify(question: Equivalence, lowerings: list[Lowering], stages: list[Round]) -> EquivalenceCertificate:
    signs = [merge.sign for stage in stages for merge in stage.merges.values() if merge.sign]
    proof = _Proof(Circuit(question, [sign.network for sign in signs]))
    conclusion = [claim for lowering in lowerings for claim in proof.lowered(stages[0], lowering)]
    for old, new in pairwise(stages):
        conclusion += proof.rebuilt(old, new)
    obligations = proof.concluded(conclusion)
    definitions = {
        stage.smt.symbol(unit): stage.smt.expression(unit)
        for stage in stages
        for unit in range(len(question.box) + 1, len(stage.graph.units))
    }
    return EquivalenceCertificate(question, definitions, obligations, signs)


class _Proof:
    def __init__(self, circuit: Circuit) -> None:
        self._circuit, self._writer = circuit, ObligationWriter()
        self._wires, self._signs = iter(circuit.wires), iter(circuit.signs)
        self._lemmas: dict[str, list[str]] = {}
        """Each claim's premises. A claim comes after those that it relies on."""

    def lowered(self, stage: Round, lowering: Lowering) -> list[str]:
        """Each cut of the circuit's next model has its value and bounds. Returns its results' claims."""
        wires, claims = next(self._wires), dict[str, str]()
        for place, value, log in lowering.cuts:
            wire = wires[place]
            if wire.symbol and wire.symbol not in claims:
                form, known = flatten(value), self._down_to(claims, wire.symbol)
                claim = f"(and (= {wire} {stage.smt.text(form)}) {within(str(wire), bounds(value))})"
                claims[wire.symbol] = self._step(stage, log, known, claim, bounded=value[1].unit)
        return [claims[wires[index].symbol] for index in range(len(lowering.results))]

    def rebuilt(self, old: Round, new: Round) -> list[str]:
        """Each old unit equals its image. Returns the claims on the units of the old results."""
        merged = {unit: self._merged(old, unit, merge) for unit, merge in old.merges.items()}
        claims: dict[int, str] = {}

        def cited(units: Iterable[int]) -> list[str]:
            return [claims[unit] for unit in sorted(units) if unit in claims]

        for unit, image in new.images.items():
            if old.graph.units[unit].arguments or unit in merged:
                known = [merged.get(unit) or old.smt.definition(unit), *cited(old.parents(unit))]
                claim = f"(= {old.smt.symbol(unit)} {new.smt.text(flatten(image))})"
                if _is_identity(old, new, unit):
                    self._lemma(claim, [*known, *map(new.smt.definition, new.logs[unit].fetched)])
                claims[unit] = self._step(new, new.logs[unit], known, claim)
        return cited(old.roots)

    def concluded(self, premises: list[str]) -> list[str]:
        """The obligations that the goal rests on, and no others, so that none can be left out."""
        wanted, kept = {self._lemma(self._circuit.goal, premises)}, []
        for claim, needs in reversed(self._lemmas.items()):
            if claim in wanted:
                wanted.update(needs)
                kept.append(self._writer(needs, claim))
        return kept[::-1]

    def _lemma(self, claim: str, premises: list[str]) -> str:
        if claim not in premises:
            self._lemmas.setdefault(claim, list(dict.fromkeys(premises)))
        return claim

    def _merged(self, stage: Round, unit: int, merge: Merge) -> str:
        premises = stage.smt.premises(merge.window, {unit: ONE} | merge.form)
        if merge.sign:
            premises += [*self.lowered(stage, Lowering(stage.graph, merge.sign.network)), next(self._signs)]
        return self._lemma(f"(= {stage.smt.symbol(unit)} {stage.smt.text(merge.form)})", premises)

    def _step(self, stage: Round, log: Log, known: list[str], claim: str, bounded: int | None = None) -> str:
        """The same premises give the bounds of each new unit. The claim alone gives those of `bounded`."""
        smt = stage.smt
        made = [unit for unit in log.fetched if smt.range(unit) not in self._lemmas]
        premises = [*known, *map(smt.definition, log.fetched), *smt.ranges(set(log.consulted) - set(made))]
        premises += smt.kinds.about(unit - 1 for unit in log.flags)
        self._lemma(claim, premises)
        for unit in made:
            self._lemma(smt.range(unit), [claim] if unit == bounded else premises)
        return claim

    def _down_to(self, claims: dict[str, str], symbol: str) -> list[str]:
        """The equations from a symbol down to the nearest cuts, and the claims on those."""
        premises, stack, facts = {}, [symbol], self._circuit.facts
        while stack:
            if (symbol := stack.pop()) in claims:
                premises[symbol] = claims[symbol]
            elif symbol not in premises:
                premises[symbol] = fact = facts[symbol]
                stack += self._writer.symbols(fact)
        return list(premises.values())


def _is_identity(old: Round, new: Round, unit: int) -> bool:
    """Whether no bounds went into a unit's image. Citing none spares a solver the bounds of products."""
    if not all(new.graph.units[each].bounds.width for each in new.logs[unit].consulted if each != CONSTANT):
        return False
    if unit in old.merges or old.graph.units[unit].kind not in (UnitKind.RELU, UnitKind.RESIDUUM):
        return True
    read = set().union(*(flatten(new.images[parent]) for parent in old.parents(unit)))
    is_kept = not flatten(new.images[unit]).keys() <= read | {CONSTANT}
    return is_kept and old.graph.units[unit].kind is UnitKind.RELU
