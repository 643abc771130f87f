import re

import pytest

from linear import assert_linear


def test_the_check_tells_a_quadratic_pattern_from_a_linear_one():
    assert_linear(re.compile(r"^a*b").search, lambda size: "a" * size)
    with pytest.raises(AssertionError, match="times as much"):
        assert_linear(re.compile(r"[ac]*[bd]").search, lambda size: "a" * size, size=3_600)
