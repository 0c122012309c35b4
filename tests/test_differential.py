"""A quick slice of the campaign that `python tests/campaign.py` runs in full."""

import pytest

from support.differential import all_cases

CASES = all_cases()


@pytest.mark.parametrize("name", CASES)
def test_the_product_agrees_with_its_referee(name, pytestconfig):
    first = pytestconfig.getoption("verify_seed")
    for seed in range(first, first + 6):
        CASES[name](seed)
