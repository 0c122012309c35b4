"""The steps that led to a fast encoding, as lemmas that can be checked one at a time."""

from collections.abc import Iterable

from verify.checks.prover.problem.entailment import Entailment
from verify.checks.prover.proof.direct import symbol
from verify.checks.prover.proof.proofs import Lemma
from verify.checks.prover.search.polarity import PolarityEncoding
from verify.core.smtlib import all_of, within
from verify.fuzzy.connectives import Connective
from verify.fuzzy.formula import Formula


def one_lemma(question: Entailment) -> list[Lemma]:
    """The contradiction straight from all the definitions."""
    return [Lemma("false", list(question.nodes.values()), [])]


def local_lemmas(encoding: PolarityEncoding) -> list[Lemma]:
    """One lemma for each narrowing and each piece's clauses, and the contradiction from those."""
    question = encoding.question
    lemmas: list[Lemma] = []
    bounded_by: dict[Formula, int] = {}

    def bounds_on(nodes: Iterable[Formula]) -> list[int]:
        return sorted({bounded_by[node] for node in nodes if node in bounded_by})

    def conclude(claim: str, node: Formula) -> int:
        piece = encoding.pieces[node]
        defined = [question.nodes[each] for each in _with_negations([node, *piece.absorbed])]
        lemmas.append(Lemma(claim, defined, bounds_on([node, *piece.parts])))
        return len(lemmas) - 1

    for source, bounds in encoding.narrowing.history:
        claim = all_of(within(symbol(question, node), side) for node, side in bounds.items())
        bounded_by |= dict.fromkeys(bounds, conclude(claim, source))
    clauses = [conclude(claim, node) for node, claim in reversed(encoding.clauses.items())]
    atoms = [question.nodes[node] for node in encoding.unknowns if not node.args]
    return _trimmed([*lemmas, Lemma("false", atoms, [*bounds_on(encoding.unknowns), *clauses])])


def _with_negations(nodes: list[Formula]) -> list[Formula]:
    """Pieces see through negations, so their definitions are needed too."""
    found = dict.fromkeys(nodes)
    for negation in (argument for node in nodes for argument in node.args):
        while negation.op is Connective.NOT and negation not in found:
            found[negation] = None
            negation = negation.args[0]
    return list(found)


def _trimmed(lemmas: list[Lemma]) -> list[Lemma]:
    """Only those that the last one rests on."""
    needed = {len(lemmas) - 1}
    for index in reversed(range(len(lemmas))):
        if index in needed:
            needed.update(lemmas[index].cites)
    places = {index: place for place, index in enumerate(sorted(needed))}
    return [lemmas[index]._replace(cites=[places[each] for each in lemmas[index].cites]) for index in places]
