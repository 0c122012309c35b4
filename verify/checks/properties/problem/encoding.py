"""Real arithmetic that is satisfiable exactly if a condition holds at some input of a network."""

from collections.abc import Sequence

from verify.checks.properties.problem.heads import pull_back
from verify.checks.properties.problem.joining import join
from verify.checks.properties.problem.outputs import OutputRange, PairClaim
from verify.checks.properties.problem.question import Question
from verify.core import deadline
from verify.core.smtlib import Script, all_of, any_of, linear, real
from verify.encoders.domains import encode_domain, encode_kinds
from verify.encoders.networks import encode_network
from verify.errors import InputError
from verify.exact import ONE, ZERO, Interval, Rational, linear_range
from verify.exact.arrays import Floats
from verify.networks.condition import Case, Comparison, Condition, comparisons, fold
from verify.networks.network import Network

_NO_CURVES = "SMT-LIB has no sigmoid, tanh or softmax, and this question can't do without"


def encode_condition(
    script: Script, condition: Condition, inputs: Sequence[str], scores: Sequence[str]
) -> str:
    """Each and/or gets a symbol, so that neither depth nor sharing shows in the text."""

    def compare(part: Comparison) -> str:
        terms = [(factor, inputs[index]) for index, factor in part.inputs]
        terms += [(factor, scores[index]) for index, factor in part.scores]
        return f"({'<' if part.strict else '<='} {linear(terms)} {real(part.bound)})"

    def named(formula: str) -> str:
        return script.define(formula, "c", "Bool")

    return fold(condition, compare, lambda parts: named(all_of(parts)), lambda parts: named(any_of(parts)))


def encode_cases(network: Network, cases: Sequence[Case]) -> str:
    """The plain encoding. The inputs are x0, x1 and so on."""
    script = Script("sat: the property is violated at the input x0, x1, ...\nunsat: the property holds")
    return script.asking(_some_case(script, network, cases)[0])


def encode_pairs(claim: PairClaim) -> str:
    """Two copies side by side. The second input's own values come after the first input."""
    first, *more = claim.pairings
    if more:
        raise InputError("the encoding takes one output; pick it with --of")
    return encode_cases(_piecewise_linear(first.joined), first.cases)


def encode_range(problem: OutputRange) -> str:
    """It ends by asking for both optima, which is an extension of SMT-LIB that Z3 reads."""
    script = Script(
        "unsat: no input meets the premise\nsat: the objectives are the least and the greatest value"
    )
    network = _piecewise_linear(problem.readout.network())
    network, cases = (
        (problem.changes.joined, problem.changes.cases) if problem.features else (network, problem.cases)
    )
    condition, scores = _some_case(script, network, cases)
    value = script.define(linear((factor, scores[index]) for index, factor in problem.objective.scores), "y")
    last = [
        "set-option :opt.priority box",
        f"minimize {value}",
        f"maximize {value}",
        "check-sat",
        "get-objectives",
    ]
    return script.asking(condition).removesuffix("(check-sat)\n") + "".join(f"({each})\n" for each in last)


def _piecewise_linear(network: Network) -> Network:
    if not network.is_piecewise_linear:
        raise InputError(_NO_CURVES)
    return network


def _some_case(script: Script, network: Network, cases: Sequence[Case]) -> tuple[str, list[str]]:
    """That one of them holds; and the symbols of the scores."""
    inputs = [script.declare("x") for _ in network.inputs]
    scores = encode_network(script, network, inputs)
    options = [
        all_of([encode_domain(script, box, inputs), encode_condition(script, condition, inputs, scores)])
        for box, condition in cases
    ]
    return any_of(options), scores


def encode_node(network: Network, case: Case, low: Floats, high: Floats) -> str:
    """The part of a case within bounds on the inputs and on each neuron, of which only the signs are used."""
    script = Script()
    given = zip(low.tolist(), high.tolist())
    spans = [
        Interval(Rational(max(side.low, first)), Rational(min(side.high, last)))
        for side, (first, last) in zip(case.box, given)
    ]
    values = inputs = list(map(script.bounded, spans))
    for condition in encode_kinds(script, case.box, inputs):
        script.require(condition)
    for layer in network.folded.layers:
        neurons = []
        for row, bias, operator, ends in zip(layer.weights, layer.bias, layer.operators, given):
            deadline.check()
            total = linear(zip(row, values), bias)
            # A sum of one term stays in place, so that the solver reads bounds on it as bounds on that term.
            total = script.define(total, "z") if sum(map(bool, row)) > 1 else total
            span = _keep_sign(script, total, linear_range(zip(row, spans), bias), *ends)
            neurons.append(_activate(script, total, operator.leak, span))
        values, spans = [value for value, _ in neurons], [span for _, span in neurons]
    return script.asking(encode_condition(script, case.condition, inputs, values))


def _keep_sign(script: Script, total: str, span: Interval, low: float, high: float) -> Interval:
    if low >= 0:
        script.require(f"(>= {total} 0.0)")
        return Interval(max(span.low, ZERO), span.high)
    if high <= 0:
        script.require(f"(<= {total} 0.0)")
        return Interval(span.low, min(span.high, ZERO))
    return span


def _activate(script: Script, total: str, leak: Rational, span: Interval) -> tuple[str, Interval]:
    """The symbol of the neuron's value, and an interval that holds it."""
    (low, high), leaked = span, linear([(leak, total)])
    if leak == ONE or low >= 0:
        return script.define(total, "h"), span
    if high <= 0:
        return script.define(leaked, "h"), Interval(*sorted((leak * low, leak * high)))
    value = script.declare("h")
    over, under = (">=", "<=") if leak < ONE else ("<=", ">=")
    script.require(f"(and ({over} {value} {total}) ({over} {value} {leaked}))")
    script.require(f"(or ({under} {value} {total}) ({under} {value} {leaked}))")
    # Redundant: the kink stays on one side of its chord, and meets it only at the ends. With that, the solver
    # sees ties, such as a sum of non-negative terms that must be zero, without trying every phase.
    slope = (high - leak * low) / (high - low)
    chord = linear([(slope, total)], high - slope * high)
    script.require(f"({under} {value} {chord})")
    script.require(f"(or (<= {total} {real(low)}) (>= {total} {real(high)}) (not ({over} {value} {chord})))")
    return value, Interval(min(leak * low, ZERO), max(leak * low, high))


_ROUNDED = (
    "; A threshold on an output was rounded outwards by less than 1e-50, so only unsat is conclusive.\n"
)


def encode_question(question: Question) -> str:
    """The plain encoding, for any outside solver."""
    wide, narrow = pull_back(question, widen=True), pull_back(question, widen=False)
    joined = join(wide)
    if joined is None or not joined[0].is_piecewise_linear:
        raise InputError(_NO_CURVES)
    pairs = zip(wide.cases, narrow.cases)
    exact = all(comparisons(first.condition) == comparisons(second.condition) for first, second in pairs)
    return ("" if exact else _ROUNDED) + encode_cases(*joined)
