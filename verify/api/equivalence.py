"""Are two models the same function, or nearly so?"""

from dataclasses import replace

from verify.api.boxes import BoxSource, resolve_box
from verify.api.loading import ModelSource, Names, load, rounding_notes
from verify.checks.equivalence.check import ENGINES, check_equivalent, encode_plainly, quick_proof
from verify.encoders.layering import as_network
from verify.errors import InputError, Undecided, unknown_name
from verify.evidence.equivalence.question import Question
from verify.exact import Number, Rational, as_typed, brief
from verify.formats.models import Model
from verify.graph import building
from verify.verdict import Verdict


def equiv(
    left: ModelSource,
    right: ModelSource,
    *,
    box: BoxSource = None,
    epsilon: Number | None = None,
    same_class: bool = False,
    engine: str = "normal-form",
    head: str | None = None,
    names: Names = None,
    activation: str | None = None,
    timeout: float | None = None,
) -> Verdict:
    """Prove that two networks, formula files or term files agree on the whole box, or find where they don't.

    With one head their scores must be equal, and under softmax the scores' differences. With `epsilon`, their
    outputs may be that far apart instead. With `same_class`, they need only pick the same class.
    `engine` is "normal-form", or "z3" for the plain encoding.
    """
    tolerance = _tolerance(epsilon, same_class)

    def search() -> Verdict:
        question = _question(left, right, box, head, names, activation)
        notes = rounding_notes(question.box, *question.models)
        verdict = Verdict.decide(lambda: _compare(question, tolerance, same_class, engine), None, notes=notes)
        return replace(verdict, box=question.box)

    with building():
        return Verdict.decide(search, timeout, claim=_claim(tolerance, same_class))


def encode_equiv(
    left: ModelSource,
    right: ModelSource,
    *,
    box: BoxSource = None,
    epsilon: Number | None = None,
    same_class: bool = False,
    head: str | None = None,
    names: Names = None,
    activation: str | None = None,
) -> str:
    """The plain SMT-LIB encoding of `equiv`."""
    tolerance = _tolerance(epsilon, same_class)
    question = _question(left, right, box, head, names, activation)
    if tolerance or same_class:
        from verify.encoders import pairs
        from verify.encoders.questions import encode_question

        first, second = (as_network(model, question.box) for model in question.models)
        if tolerance:
            return encode_question(pairs.closeness(first, second, question.box, tolerance))
        return encode_question(pairs.same_class(first, second, question.box))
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
    left: ModelSource,
    right: ModelSource,
    box: BoxSource,
    head: str | None,
    names: Names,
    activation: str | None,
) -> Question:
    models: list[Model] = [
        load(each, head=head, names=names, activation=activation) for each in (left, right)
    ]
    return Question(models[0], models[1], resolve_box(box, *models))


def _claim(tolerance: Rational | None, same_class: bool) -> str:
    if tolerance:
        return f"the two models' outputs differ by at most {brief(tolerance)}"
    return "the two models pick the same class" if same_class else "the two models are equivalent"


def _compare(question: Question, tolerance: Rational | None, same_class: bool, engine: str) -> Verdict:
    if not tolerance and not same_class:
        return check_equivalent(question, engine)
    if engine not in ENGINES:
        raise unknown_name("engine", engine, ENGINES)
    # Bounds can't show that two models tie in the same places, and equality is often quicker to show anyway.
    if engine != "z3" and (verdict := quick_proof(question)) is not None:
        return verdict
    from verify.checks.closeness import check_close, check_same_class

    left, right = (as_network(model, question.box) for model in question.models)
    bounding = "z3" if engine == "z3" else "auto"
    if tolerance:
        return check_close(left, right, question.box, tolerance, engine=bounding)
    return check_same_class(left, right, question.box, engine=bounding)
