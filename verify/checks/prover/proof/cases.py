"""A question about a translated network, as a condition that branch and bound can search for."""

from collections.abc import Sequence
from dataclasses import replace

from verify.checks.properties.problem.cases import hull, split_cases
from verify.checks.properties.problem.rewriting import FALSE, TRUE, within
from verify.checks.prover.problem.entailment import Entailment
from verify.checks.prover.proof.pieces import Arm, Flattener
from verify.exact import ONE
from verify.fuzzy.connectives import Connective
from verify.fuzzy.formula import Formula
from verify.fuzzy.model import Input, Output, SymbolicModel
from verify.networks.condition import AllOf, AnyOf, Case, Comparison, Condition

_MOST_OPENED = 100


def as_cases(question: Entailment) -> tuple[SymbolicModel[Formula], tuple[Case, ...]] | None:
    """For a piecewise-linear question about a model: some subformulas, and the cases on them that answer it.

    They take the model's own units, since truth values may be too small for floating point.
    None for any other question, or if nothing is left for a network to compute.
    """
    if not question.is_like_a_network:
        return None
    inputs = question.model.inputs if question.model else ()
    conditions = _Conditions(question, inputs)
    wanted = [conditions.positive(Arm({premise: ONE}, -ONE), strict=False) for premise in question.premises]
    if question.goal is not None:
        wanted.append(conditions.positive(Arm({question.goal: -ONE}, question.bound), question.strict))
    violation = AllOf((*within([each.range for each in inputs]), *wanted))
    cases = split_cases(violation, [each.name for each in inputs])
    if not conditions.scores or (box := hull(cases)) is None:
        return None
    narrowed = tuple(replace(each, range=side) for each, side in zip(inputs, box))
    outputs = tuple(Output(f"y{index}", node) for node, index in conditions.scores.items())
    return SymbolicModel(narrowed, outputs), cases


class _Conditions:
    """Opens the outer connectives into and/or, since bounds on a truncated value can't show that it is 1."""

    def __init__(self, question: Entailment, inputs: Sequence[Input]) -> None:
        self.scores: dict[Formula, int] = {}
        self._inputs = {each.name: (index, each.scale) for index, each in enumerate(inputs)}
        self._flattener = Flattener(question)
        self._opened = 0

    def positive(self, form: Arm, strict: bool) -> Condition:
        """That the form is above 0, or unless `strict` equal to it."""
        weights = {node: weight for node, weight in form.weights.items() if weight}
        if not weights:
            return TRUE if (form.offset > 0 if strict else form.offset >= 0) else FALSE
        (node, weight), *others = weights.items()
        if others or node.op is Connective.ATOM or self._opened >= _MOST_OPENED:
            return self._comparison(Arm(weights, form.offset), strict)
        self._opened += 1
        piece = self._flattener.piece(node)
        factor, offset = (-weight, form.offset + weight) if piece.negated else (weight, form.offset)
        arms = [
            Arm({part: factor * each for part, each in arm.weights.items()}, factor * arm.offset + offset)
            for arm in piece.arms
        ]
        return (AllOf if factor > 0 else AnyOf)(tuple(self.positive(arm, strict) for arm in arms))

    def _comparison(self, form: Arm, strict: bool) -> Comparison:
        inputs, scores, offset = [], [], form.offset
        for node, weight in form.weights.items():
            if node.op is Connective.ATOM:
                index, scale = self._inputs[node.payload]
                inputs.append((index, -weight / scale.width))
                offset -= weight * scale.low / scale.width
            else:
                scores.append((self.scores.setdefault(node, len(self.scores)), -weight))
        return Comparison(tuple(inputs), tuple(scores), offset, strict)
