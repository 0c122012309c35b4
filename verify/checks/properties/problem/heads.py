"""Move comparisons from after a sigmoid, tanh or softmax to before it, where they are linear in the scores.

Order carries over exactly. A threshold turns into a logarithm, which is rounded to the chosen side.
"""

from dataclasses import replace

from verify.checks.properties.problem.question import Question, Signal, score_stage
from verify.checks.properties.problem.rewriting import substitute
from verify.exact import ONE, ZERO, Interval, Rational, enclose_log
from verify.networks.condition import Case, Comparison, Condition
from verify.networks.operators import Head

Terms = list[tuple[Signal, Rational]]

_BITS = 192


def pull_back(question: Question, *, widen: bool) -> Question:
    """The same question on earlier signals. Its cases hold at more inputs if `widen`, otherwise at fewer."""
    numbers: dict[Signal, int] = {}

    def rewrite(part: Comparison) -> Condition:
        terms = [(question.signals[index], factor) for index, factor in part.scores]
        terms, bound = _earlier(question, terms, part) or (terms, Interval(part.bound, part.bound))
        scores = tuple(sorted((numbers.setdefault(signal, len(numbers)), factor) for signal, factor in terms))
        return Comparison(part.inputs, scores, bound.high if widen else bound.low, part.strict)

    cases = tuple(Case(box, substitute(condition, rewrite)) for box, condition in question.cases)
    return replace(question, signals=tuple(numbers), cases=cases)


def _function(question: Question, signal: Signal) -> Head | None:
    """The smooth function that gives this signal, if any does."""
    network = question.networks[signal.network]
    if signal.stage > score_stage(network):
        return network.head
    activation = network.layers[signal.stage // 2].activation
    return Head.of(activation) if signal.stage % 2 else None


def _earlier(question: Question, terms: Terms, part: Comparison) -> tuple[Terms, Interval] | None:
    """Terms one stage earlier and an enclosure of their bound, if the comparison has such a form."""
    functions = {_function(question, signal) for signal, _ in terms}
    if len(functions) != 1 or (function := functions.pop()) is None:
        return None
    before = [(signal._replace(stage=signal.stage - 1), factor) for signal, factor in terms]
    balanced = not sum(factor for _, factor in terms)
    one_network = len({signal.network for signal, _ in terms}) == 1
    if function is Head.LOG_SOFTMAX:
        return (before, Interval(part.bound, part.bound)) if balanced and one_network else None
    if part.inputs:
        return None
    if len(terms) == 1:
        return _threshold(question, function, *before[0], part.bound)
    if len(terms) == 2 and balanced and not part.bound and (one_network or function is not Head.SOFTMAX):
        return before, Interval(ZERO, ZERO)
    return None


def _threshold(
    question: Question, function: Head, argument: Signal, factor: Rational, bound: Rational
) -> tuple[Terms, Interval] | None:
    """factor · function(argument) ≤ bound, by way of σ(z) = p ⟺ z = ln(p / (1 − p))."""
    sign = ONE if factor > 0 else -ONE
    level, terms = bound / factor, [(argument, sign)]
    classes = question.networks[argument.network].shape[-1]
    if curve := function.curve:
        level, terms = (level - curve.span.low) / curve.span.width, [(argument, curve.span.width * sign)]
    elif function is Head.SOFTMAX and classes == 1:
        return [], Interval(bound - factor, bound - factor)
    if not 0 < level < 1:
        truth = sign if level >= 1 else -sign
        return [], Interval(truth, truth)
    if function is Head.SOFTMAX:
        if classes > 2:
            return None
        terms.append((argument._replace(position=1 - argument.position), -sign))
    odds = (level / (1 - level)) ** int(sign)
    return terms, enclose_log(Interval(odds, odds), _BITS)
