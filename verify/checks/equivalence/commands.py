"""Are two models the same function, or nearly so?"""

from functools import partial
from typing import Unpack

from verify.checks.equivalence.problem import Question
from verify.checks.equivalence.search.check import ENGINES, check_equivalent, encode_plainly, quick_proof
from verify.checks.equivalence.search.rewriting import proved_network
from verify.core.graph import building
from verify.core.verdict import Verdict
from verify.domains.rows import Coverage, Covering
from verify.encoders.normal_form.layering import as_network
from verify.errors import InputError, Undecided, unknown_name
from verify.exact import Number, Rational, as_typed, brief
from verify.formats.domains import BoxSource, resolve_domain
from verify.formats.loading import ModelSource, Reading, load, require_classes, rounding_notes
from verify.formats.models import Model
from verify.formats.pairing import pair_inputs, pair_outputs


def equiv(
    left: ModelSource,
    right: ModelSource,
    *,
    box: BoxSource = None,
    epsilon: Number | None = None,
    same_class: bool = False,
    engine: str = "normal-form",
    timeout: float | None = None,
    **reading: Unpack[Reading],
) -> Verdict:
    """Prove that two networks, formula files or term files agree on the whole box, or find where they don't.

    With one head their scores must be equal, and under softmax the scores' differences. With `epsilon`, their
    outputs may be that far apart instead. With `same_class`, they need only pick the same class.
    `engine` is "normal-form", or "z3" for the plain encoding.
    """
    tolerance = _tolerance(epsilon, same_class)

    def search() -> Verdict:
        question, second, coverage = _question(left, right, box, same_class, reading)
        notes = rounding_notes(question.box, *question.models)
        compare = partial(_compare, question, second, tolerance, same_class, engine)
        verdict = Verdict.decide(compare, None, notes=notes, box=question.box)
        return Covering(**vars(verdict), coverage=coverage)

    with building():
        return Verdict.decide(search, timeout, claim=_claim(tolerance, same_class))


def encode_equiv(
    left: ModelSource,
    right: ModelSource,
    *,
    box: BoxSource = None,
    epsilon: Number | None = None,
    same_class: bool = False,
    **reading: Unpack[Reading],
) -> str:
    """The plain SMT-LIB encoding of `equiv`."""
    tolerance = _tolerance(epsilon, same_class)
    question, second, _ = _question(left, right, box, same_class, reading)
    if tolerance or same_class:
        from verify.checks.properties.problem import pairs
        from verify.checks.properties.problem.encoding import encode_question

        first, box = as_network(question.left, question.box), question.box
        if tolerance:
            return encode_question(pairs.closeness(first, as_network(question.right, box), box, tolerance))
        return encode_question(pairs.same_class(first, as_network(second, box), box))
    try:
        return str(encode_plainly(question)[0])
    except Undecided as reason:
        raise InputError(str(reason)) from None


def _tolerance(epsilon: Number | None, same_class: bool) -> Rational | None:
    if epsilon is None:
        return None
    if same_class:
        raise InputError("give either --epsilon or --same-class, not both")
    if (tolerance := as_typed(epsilon)) < 0:
        raise InputError(f"epsilon must not be negative, but it is {epsilon}")
    return tolerance


def _question(
    left: ModelSource, right: ModelSource, box: BoxSource, same_class: bool, reading: Reading
) -> tuple[Question, Model, Coverage | None]:
    """Also the second model with its outputs in its own order, which decides ties between classes."""
    # The models' own names pair them, before any given ones can hide a difference.
    first, second = (load(each, activation=reading.get("activation")) for each in (left, right))
    first, second = (load(each, **reading) for each in (first, pair_inputs(first, second)))
    if pair_inputs(first, second) is not second:
        raise InputError("the given names are in another order than the inputs of the model that has names")
    paired = pair_outputs(first, second)
    if same_class:
        require_classes(first)
        require_classes(second)
    domain = resolve_domain(box, [first, second], reading)
    return Question(first, paired, domain.box), second, domain.coverage


def _claim(tolerance: Rational | None, same_class: bool) -> str:
    if tolerance:
        return f"the two models' outputs differ by at most {brief(tolerance)}"
    return "the two models pick the same class" if same_class else "the two models are equivalent"


def _compare(
    question: Question, second: Model, tolerance: Rational | None, same_class: bool, engine: str
) -> Verdict:
    if not tolerance and not same_class:
        return check_equivalent(question, engine)
    if engine not in ENGINES:
        raise unknown_name("engine", engine, ENGINES)
    # Bounds can't show that two models tie in the same places, and equality is often quicker to show anyway.
    equality_suffices = not same_class or (second is question.right and not question.heads_differ)
    if engine != "z3" and equality_suffices and (verdict := quick_proof(question)) is not None:
        return verdict
    from verify.checks.properties.search.closeness import check_close, check_same_class

    models = question.models if tolerance else (question.left, second)
    left, right = (proved_network(model, question.box) for model in models)
    bounding = "z3" if engine == "z3" else "auto"
    if tolerance:
        return check_close(left, right, question.box, tolerance, engine=bounding)
    return check_same_class(left, right, question.box, engine=bounding)
