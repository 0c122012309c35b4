import random
import re

import pytest

from support.worlds import random_base
from verify.beliefs.base import BeliefBase, Conditional
from verify.beliefs.evaluate import holds
from verify.beliefs.proposition import BOTTOM, TOP, Threshold, at_least, atom
from verify.errors import InputError
from verify.exact import Rational
from verify.formats.cl import parse_bases, parse_proposition, parse_queries, read_base
from verify.formats.cl_writer import base_text, plain_names, proposition_text

a, b, c = map(atom, "abc")


def text(conditionals, signature="a,b,c"):
    return f"signature\n{signature}\nconditionals\nk{{\n{conditionals}\n}}\n"


def test_not_binds_tightest_then_and_then_or():
    assert parse_proposition("!a,b;c,!(a;Top);!!Bottom").args == (~a & b, c & ~(a | TOP), BOTTOM)


@pytest.mark.parametrize("seed", range(20))
def test_a_written_base_reads_back_the_same(seed):
    base = random_base(random.Random(seed), thresholds=0.3)
    assert parse_bases(base_text(base, ["a comment\n(b|a) */"])) == [base]


def test_any_name_stays_a_name():
    names = ("petal length", 'say "hi"', "a|b", "=1+1", "Top", "conditionals", "-x", "3", "ü", "[", "//", "")
    weighed = at_least(map(atom, names), Threshold((Rational(1),) * len(names), Rational(-2), Rational(3)))
    base = BeliefBase(names, tuple(Conditional(~atom(name), weighed) for name in names), "my base")
    assert parse_bases(base_text(base)) == [base]
    plain = plain_names([*names, "petal_length"])
    assert len(set(plain)) == len(names) + 1
    assert all(re.fullmatch(r"[A-Za-z][\w-]*", name, re.ASCII) and name != "Top" for name in plain)


def test_threshold_weights_may_be_negative_zero_or_left_out():
    threshold = parse_proposition("[-2*a + b + 0*c - 1/2*!c >= -0.5]")
    for world in map(frozenset, ["", "a", "b", "c", "ab", "ac", "bc", "abc"]):
        assert holds(threshold, world) == (
            -2 * ("a" in world) + ("b" in world) - ("c" not in world) / 2 >= -0.5
        )


def test_byte_order_mark_comments_and_line_endings(tmp_path):
    messy = "\ufeff// one\nsignature a, /* two\n*/ b,c\nconditionals k {(b | a) // three\n(c|b),}"
    (tmp_path / "k.cl").write_bytes(messy.replace("\n", "\r\n").encode())
    assert read_base(tmp_path / "k.cl") == parse_bases(text("(b|a),(c|b)"))[0]


def test_every_base_of_a_file_is_read_and_one_must_be_picked(tmp_path):
    path = tmp_path / "two.cl"
    path.write_text(text("(b|a)") + "conditionals second{(c|a)}")
    assert read_base(path, "second").conditionals == (Conditional(c, a),)
    assert len(parse_queries(path.read_text())) == 2
    with pytest.raises(InputError, match="pick one with --base: k, second"):
        read_base(path)
    with pytest.raises(InputError, match="did you mean 'second'"):
        read_base(path, "secnod")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (text("(brid|a)", "a,bird"), "line 5, column 2: unknown atom 'brid'; did you mean 'bird'"),
        (text("(A|a)"), "unknown atom 'A'; did you mean 'a'"),
        (text("(b|a)") + "junk", "line 7"),
        (text("(b|a)") + "(c|a)", "line 7, column 1"),
        (text("(b|a)") + "/* (c|a)", "never closed"),
        (text("(b|a|c)"), r"expected '\)', found '\|'"),
        (text("(b|)"), "expected an atom"),
        (text("(b|a)", "a,b,a"), "listed twice"),
        (text("(b|a)", "a,b,Top"), "is a constant"),
        (text("(b|[a + d >= 1])"), "unknown atom 'd'"),
        (text("(b|[a b >= 1])"), "a threshold looks like"),
        (text("(b|[1e999999999*a >= 1])"), "exponent"),
        (text("(b|[a >= 1 + ln(0)])"), "not a number"),
        (text("(b|a)")[:-2], "found the end"),
        ("", "expected 'signature'"),
    ],
)
def test_faults_are_named_with_their_place(source, message):
    with pytest.raises(InputError, match=message):
        parse_bases(source)


def test_depth_is_harmless_up_to_the_limit(monkeypatch):
    deep = "!(a," * 3_000 + "b" + ")" * 3_000
    assert proposition_text(parse_proposition(deep)) == deep
    monkeypatch.setattr("verify.limits.NESTING", 100)
    with pytest.raises(InputError, match="at most 100 deep"):
        parse_proposition(deep)
