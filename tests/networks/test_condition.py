from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st

from support.bounds import at_most
from verify.core.stored import from_content, to_content
from verify.exact import Interval, Rational
from verify.formats.stored_models import StoredCondition
from verify.networks.condition import (
    AllOf,
    AnyOf,
    comparisons,
    condition_text,
    conjunctions,
    holds,
    negate,
)

SMALL = st.integers(-2, 2)
CONDITIONS = st.recursive(
    st.builds(at_most, SMALL, st.tuples(SMALL), st.tuples(SMALL), st.booleans()),
    lambda parts: st.builds(
        lambda kind, some: kind(tuple(some)), st.sampled_from([AllOf, AnyOf]), st.lists(parts, max_size=3)
    ),
    max_leaves=6,
)


@settings(max_examples=60)
@given(CONDITIONS)
def test_negation_normal_form_and_json_keep_the_meaning(condition):
    (cover, is_whole), parts = conjunctions(condition), comparisons(condition)
    assert is_whole
    assert from_content(StoredCondition, to_content(StoredCondition, condition)) == condition
    for x, y in product(map(Rational, ("-1", "0", "1/2", "1")), repeat=2):
        at = [x], [Interval(y, y)]
        assert holds(negate(condition), *at) is not holds(condition, *at)
        assert any(all(holds(parts[i], *at) for i in each) for each in cover) is holds(condition, *at)


def test_scores_that_straddle_a_bound_decide_nothing():
    assert holds(at_most(0), [], [Interval(Rational(-1), Rational(1))]) is None


def test_opposite_comparisons_cancel_only_if_nothing_lies_between():
    assert conjunctions(AllOf((at_most(1), at_most(-2, [-2], strict=True))))[0] == []
    assert conjunctions(AllOf((at_most(1), at_most(-2, [-2]))))[0] == [(0, 1)]


def test_depth_and_sharing_are_harmless():
    condition = at_most(0)
    for level in range(3000):
        condition = (AllOf if level % 2 else AnyOf)((condition, condition))
    assert conjunctions(condition) == ([(0,)], True)
    assert len(to_content(StoredCondition, negate(condition))) == 3001
    assert len(condition_text(condition, ["x"], ["y"])) < 100_000
