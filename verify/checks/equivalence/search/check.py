"""Decide equivalence, through the normal form or with plain Z3. Both raise `Undecided`."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

import numpy as np

from verify.checks.equivalence.problem import Equivalence
from verify.checks.equivalence.proof.difference import Difference
from verify.checks.equivalence.search.certify import certify, certify_at_once
from verify.checks.equivalence.search.falsifier import Differ, Falsifier, sample
from verify.checks.equivalence.search.simulation import exact_point
from verify.checks.equivalence.search.stage import Round
from verify.core import deadline
from verify.core.graph import building
from verify.core.smtlib import Script, any_of
from verify.core.verdict import Status, Verdict
from verify.encoders.domains import encode_kinds
from verify.encoders.formulas import encode_scores
from verify.encoders.networks import encode_network
from verify.errors import Undecided, unknown_name
from verify.networks.network import Network

ENGINES = ("normal-form", "z3")
NORMAL_FORM, PLAIN = "normal form", "plain Z3"

_HEAD_TRIALS = 8
_FLOAT_NOISE = 1e-9
_QUICK_SECONDS = 20.0


def check_equivalent(question: Equivalence, engine: str = "normal-form") -> Verdict:
    if engine not in ENGINES:
        raise unknown_name("engine", engine, ENGINES)
    if question.heads_differ and (verdict := spot_check(question, _HEAD_TRIALS)) is not None:
        heads = " and ".join(model.head or "bare scores" for model in question.models)
        return replace(verdict, notes=(f"the models end in {heads}, so their outputs are compared",))
    if question.heads_differ and (question.has_softmax or engine == "z3"):
        raise Undecided("the models have different heads, and agree on every input that was tried")
    return _by_plain_z3(question) if engine == "z3" else _by_normal_form(question)


def spot_check(question: Equivalence, trials: int = 2) -> Verdict | None:
    """A refutation by the plain evaluators alone, if one of a few random inputs gives it."""
    for point in sample(question.box)[::-1][:trials]:
        deadline.check()
        if (witness := Difference(question, exact_point(point, question.box))).gap:
            return _refuted(witness, "evaluation")
    return None


def quick_proof(question: Equivalence) -> Verdict | None:
    """A proof of equivalence, if the models look equal in floats and one is found soon."""
    if question.heads_differ or not question.float_gaps(sample(question.box)).max() < _FLOAT_NOISE:
        return None
    with suppress(Undecided), deadline.limit(min(_QUICK_SECONDS, deadline.remaining() / 2) or None):
        if (verdict := _by_normal_form(question)).proved:
            return verdict
    return None


def encode_plainly(question: Equivalence) -> tuple[Script, list[str]]:
    """The whole question as one script, and the symbols of its inputs."""
    if question.heads_differ:
        raise Undecided("real arithmetic can't compare models with different heads")
    script = Script("unsat: the two models are equivalent on the box; sat: they differ at the x values")
    inputs = [script.bounded(side) for side in question.box]
    for condition in encode_kinds(script, question.box, inputs):
        script.require(condition)
    left, right = (
        encode_network(script, model, inputs)
        if isinstance(model, Network)
        else encode_scores(script, model, inputs)
        for model in question.models
    )
    left, right = (question.compared(scores, "(- {} {})".format) for scores in (left, right))
    script.require(any_of(f"(not (= {a} {b}))" for a, b in zip(left, right)))
    return script, inputs


def _by_plain_z3(question: Equivalence) -> Verdict:
    from verify.solvers.smt import solve

    script, inputs = encode_plainly(question)
    if (values := solve(script)) is None:
        return Verdict(Status.PROVED, PLAIN, certify=partial(certify_at_once, question))
    return _refuted(Difference(question, tuple(values[symbol] for symbol in inputs)), PLAIN)


@building()
def _by_normal_form(question: Equivalence) -> Verdict:
    try:
        first, lowerings = Round.first(question)
    except Undecided:  # the normal form doesn't know an activation
        if (verdict := spot_check(question, _HEAD_TRIALS)) is None:
            raise
        return verdict
    try:
        stages = [first, *_settle(question, first)] if first.pairs else [first]
    except Differ as found:
        return _refuted(found.witness, f"{NORMAL_FORM} and search")
    lemmas = [each for stage in stages[1:] for each in stage.merges.values()]
    tools = {"branch and bound" if each.sign else "Z3" for each in lemmas}
    method = f"{NORMAL_FORM} with {' and '.join(sorted(tools))}" if tools else NORMAL_FORM
    return Verdict(Status.PROVED, method, certify=cache(partial(certify, question, lowerings, stages)))


def _settle(question: Equivalence, stage: Round) -> Iterator[Round]:
    """Cheapest first: simulation, then the stronger rules, then lemmas until nothing is left."""
    from verify.checks.equivalence.search.sweep import Sweeper

    samples = sample(question.box)
    Falsifier(question, stage, samples).try_floats(samples, promise=np.linspace(0, 1, len(samples)))
    stage.merge_categories()
    while (stage := stage.rebuilt()).pairs:
        yield stage
        falsifier = Falsifier(question, stage, samples)
        Sweeper(stage, falsifier).run()
        samples = falsifier.samples
    yield stage


def _refuted(witness: Difference, method: str) -> Verdict:
    witness.check()
    return Verdict(Status.REFUTED, method, counterexample=witness)
