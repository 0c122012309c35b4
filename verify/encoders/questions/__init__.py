"""Questions on a network's own outputs and neurons, and their reduction to conditions on scores."""

from verify.encoders.properties import encode_cases
from verify.encoders.questions.heads import pull_back
from verify.encoders.questions.joining import join
from verify.encoders.questions.question import Question
from verify.errors import InputError
from verify.networks.condition import comparisons

_ROUNDED = (
    "; A threshold on an output was rounded outwards by less than 1e-50, so only unsat is conclusive.\n"
)


def encode_question(question: Question) -> str:
    """The plain encoding, for any outside solver."""
    wide, narrow = pull_back(question, widen=True), pull_back(question, widen=False)
    joined = join(wide)
    if joined is None or not joined[0].is_piecewise_linear:
        raise InputError("SMT-LIB has no sigmoid, tanh or softmax, and this question can't do without")
    pairs = zip(wide.cases, narrow.cases)
    exact = all(comparisons(first.condition) == comparisons(second.condition) for first, second in pairs)
    return ("" if exact else _ROUNDED) + encode_cases(*joined)
