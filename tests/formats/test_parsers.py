from contextlib import suppress

import pytest

from support.parsers import PARSERS
from verify import InputError


@pytest.mark.parametrize("name", PARSERS)
def test_a_file_cut_short_is_read_or_refused_cleanly(name):
    parse, sample = PARSERS[name]
    assert parse(sample) is not None
    for length in range(0, len(sample), 1 + len(sample) // 300):
        with suppress(InputError):
            parse(sample[:length])
