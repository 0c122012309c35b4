"""Are two models the same function, or nearly so?"""

from functools import partial
from typing import Unpack

from verify.checks.equivalence.problem import Agreement, Equivalence
from verify.checks.equivalence.search.check import ENGINES, check_equivalent, encode_plainly, quick_proof
from verify.checks.equivalence.search.rewriting import proved_network
from verify.core.command import BOX, READING, WHERE, command, engine_option, option, switch
from verify.core.graph import building
from verify.core.problem import Posed
from verify.core.verdict import Verdict
from verify.encoders.normal_form.layering import as_network
from verify.errors import InputError, Undecided
from verify.exact import Number, Rational, as_typed
from verify.formats.bare_pairs import with_shared_inputs
from verify.formats.domains import BoxSource, Narrowing, resolve_domain
from verify.formats.loading import ModelSource, Reading, load, require_classes, rounding_notes
from verify.formats.pairing import pair_inputs, pair_outputs
from verify.networks.network import Layer, Network


@command(
    "prove two models equivalent, or find where they differ",
    (
        option("left", "MODEL", "a network, .fuzzy or .term file, or a formula in quotes"),
        option("right", "MODEL", "another, with as many inputs and outputs"),
        option("--epsilon", "E", "let the outputs, after the head, differ by this much"),
        switch("--same-class", "ask only that both pick the same class"),
        BOX,
        WHERE,
        engine_option(*ENGINES),
        *READING,
    ),
    group="translate",
    example="model.onnx model.fuzzy",
).deciding(Verdict)
@building()
def equiv(
    left: ModelSource,
    right: ModelSource,
    *,
    box: BoxSource = None,
    where: str | None = None,
    epsilon: Number | None = None,
    same_class: bool = False,
    engine: str = "normal-form",
    timeout: float | None = None,
    **reading: Unpack[Reading],
) -> Posed[Agreement, Verdict]:
    """Prove that two networks, formula files or term files agree on a domain, or find where they don't.

    With one head their scores must be equal, and under softmax the scores' differences. With `epsilon`, their
    outputs may be that far apart instead. With `same_class`, they need only pick the same class.
    `where` is a premise that narrows the domain. `engine` is "normal-form", or "z3" for the plain encoding.
    """
    tolerance = _tolerance(epsilon, same_class)
    left, right = with_shared_inputs(left, right, reading)
    # The models' own names pair them, before any given ones can hide a difference.
    first, second = (load(each, activation=reading.get("activation")) for each in (left, right))
    first, second = (load(each, **reading) for each in (first, pair_inputs(first, second)))
    if pair_inputs(first, second) is not second:
        raise InputError("the given names are in another order than the inputs of the model that has names")
    paired = pair_outputs(first, second)
    if same_class:
        require_classes(first)
        require_classes(second)
    domain, coverage = resolve_domain(box, [first, second], reading, narrow=narrowing(where))
    problem = Agreement(Equivalence(first, paired, domain), tolerance, second if same_class else None)
    notes = rounding_notes(domain, first, paired)
    return Posed(problem, partial(_compare, engine=engine), _encode, domain, coverage, notes)


def narrowing(where: str | None) -> Narrowing:
    """By a premise on the inputs alone, which is read the same for any kind of model."""
    if where is None:
        return None
    from verify.checks.properties.problem.rules import narrowed

    return lambda domain: narrowed(
        domain, where, Network((Layer.of([[0] * len(domain)]),), input_names=domain.names)
    )


def _encode(problem: Agreement) -> str:
    if problem.epsilon or problem.rival:
        from verify.checks.properties.problem.encoding import encode_question
        from verify.checks.properties.problem.statements import Close, SameClass

        box = problem.equivalence.box
        networks = [as_network(model, box) for model in problem.models]
        statement = Close(networks, box, problem.epsilon) if problem.epsilon else SameClass(networks, box)
        return encode_question(statement.question)
    try:
        return str(encode_plainly(problem.equivalence)[0])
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


@building()
def _compare(problem: Agreement, engine: str) -> Verdict:
    question, rival = problem.equivalence, problem.rival
    if not problem.epsilon and not rival:
        return check_equivalent(question, engine)
    # Bounds can't show that two models tie in the same places, and equality is often quicker to show anyway.
    equality_suffices = not rival or (rival is question.right and not question.heads_differ)
    if engine != "z3" and equality_suffices and (verdict := quick_proof(question)) is not None:
        return verdict

    from verify.checks.properties.search.closeness import check_close, check_same_class

    left, right = (proved_network(model, question.box) for model in problem.models)
    bounding = "z3" if engine == "z3" else "auto"
    if problem.epsilon:
        return check_close(left, right, question.box, problem.epsilon, engine=bounding)
    return check_same_class(left, right, question.box, engine=bounding)
