"""The normal form against plain Z3, cvc5, the plain evaluators and ONNX Runtime."""

import random
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import verify
from support import equivalence as made
from support import plain_encoding_of
from verify.exact import Interval, Rational
from verify.experiments.families import rearranged, relu_network
from verify.fuzzy.primitives import expand_model


def networks_against_plain_z3(seed):
    rng, network = random.Random(seed), relu_network("2-2-2-1", seed)
    twin = rng.choice([rearranged(network, seed), made.duplicated(network, rng.randrange(2))])
    if seed % 2:
        twin = made.nudged(twin, rng.randrange(3), 0, rng.randrange(2))
    ours, plain = (verify.equiv(network, twin, engine=engine) for engine in ("normal-form", "z3"))
    assert bool(ours) == bool(plain)


def formulas_against_cvc5(seed):
    rng = random.Random(seed)
    left = made.model_of(made.random_formula(rng, 4))
    right = expand_model(left if seed % 2 else made.model_of(made.random_formula(rng, 2)))
    assert made.cvc5_answer(plain_encoding_of("equiv", left, right)) == (
        "unsat" if verify.equiv(left, right) else "sat"
    )


def terms_against_evaluation(seed):
    rng = random.Random(seed)
    term = made.model_of(
        made.random_term(rng, rng.randint(1, 4), 2), side=Interval(Rational(-2), Rational(1))
    )
    formulas = verify.translate(term, logic=rng.choice(["rpl-product", "lpi"])).model
    for point in made.random_points(term.box, 3, seed):
        assert made.scores(formulas, point) == made.scores(term, point)


def formulas_against_onnx_runtime(seed):
    import onnxruntime

    formula = made.model_of(made.random_formula(random.Random(seed), 5))
    with TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        assert verify.translate(formula, path)
        session = onnxruntime.InferenceSession(path.read_bytes())
    points = made.random_points(formula.box, 4, seed)
    kind = np.float32 if session.get_inputs()[0].type == "tensor(float)" else np.float64
    [found] = session.run(None, {"input": np.array(points, dtype=kind)})
    assert np.allclose(
        found, np.array([made.scores(formula, point) for point in points], dtype=float), atol=1e-5
    )


CASES = {
    "networks-z3": networks_against_plain_z3,
    "formulas-cvc5": formulas_against_cvc5,
    "terms-evaluation": terms_against_evaluation,
    "formulas-onnxruntime": formulas_against_onnx_runtime,
}
