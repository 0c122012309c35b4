"""Every parser of the project, with a sample that it reads."""

from functools import partial

from support import EXPORTS
from verify.exact import ONE
from verify.formats.cl import parse_bases
from verify.formats.csv_rows import parse_rows
from verify.formats.fuzzy_file import parse_fuzzy, parse_term_file
from verify.formats.network_json import parse_network
from verify.formats.nnet import parse_nnet
from verify.formats.onnx.reader import parse_onnx
from verify.formats.rule import RuleNames, Truth, parse_rule
from verify.formats.vnnlib import parse_vnnlib
from verify.networks.condition import AllOf


def textual(parse, sample):
    return lambda content: parse(content.decode(errors="replace")), sample.encode()


VOCABULARY = RuleNames(
    {"x": {("input", 0): ONE}, "a b": {("input", 1): ONE}}, {"y": Truth.two_valued(AllOf(()))}, {}
)

PARSERS = {
    "onnx": (parse_onnx, (EXPORTS / "iris_sklearn_logistic_softmax_4-6-3.onnx").read_bytes()),
    "json": textual(
        parse_network,
        '{"inputs": ["a"], "scaler": {"factor": [2], "offset": [0]}, "head": "softmax", "layers": ['
        '{"weights": [[4], ["-1/3"]], "bias": [-2.5, 1e-3], "activation": "leaky_relu", "slope": 0.1},'
        '{"weights": [[1, 1], [0, 2]]}]}',
    ),
    "nnet": textual(
        parse_nnet, "// c\n2,1,1,2,\n1,2,1,\n0,\n0,\n1,\n0,0,\n1,1,\n1,\n-2e-1,\n0,\n1,\n1,1,\n0.5,\n"
    ),
    "csv": textual(
        partial(parse_rows, inputs=("a", "b")), 'Title\nid;b;"a";label\n1;0,5;1/3;x\n\n2;1e-3;2;y\n'
    ),
    "fuzzy": textual(
        parse_fuzzy,
        '# c\nlogic rpl-product\nhead sigmoid\ninput x range [0, 1] scale [-1, 1]\ninput "a b"\n'
        'let h = (1/2 * x (+) 0.25) (-) ~"a b"\noutput y scale [0, 2] = (h -> x) & (h (*) x | h <-> x)\n',
    ),
    "term": textual(
        parse_term_file, "input x range [-1, 1]\nlet h = relu(2*x - 1/3)\noutput y = -h * (x + 1)\n"
    ),
    "cl": textual(
        parse_bases,
        'signature\n a, b, "c d" // c\nconditionals\nk{(b|a;Top), /* c */ (!b,a|[1*a + 2*!b >= 1 + ln(3)])}',
    ),
    "rule": textual(
        partial(parse_rule, vocabulary=VOCABULARY), '(y; !y | 2*x - "a b" <= 2.5, (x > 1/3; Top))'
    ),
    "vnnlib": textual(
        parse_vnnlib,
        "(vnnlib-version <2.0>)(declare-network f (declare-input X real [1,2]) (declare-output Y real [2]))\n"
        "(assert (and (<= X[0,0] 1) (>= X[0,0] (- 1)) (== X[0,1] 0.5))) ; c\n"
        "(assert (or (>= Y[0] (/ 1 3)) (< (+ Y[0] (* 2 Y[1])) 1e-5)))",
    ),
}
