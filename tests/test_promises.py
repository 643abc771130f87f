"""A program written against a release keeps working. Each file in fixtures/promises records one release."""

from promises import surface
from support import FIXTURES


def test_nothing_that_a_release_offered_has_gone():
    promised = {line for path in (FIXTURES / "promises").glob("*.txt") for line in path.read_text().splitlines()}
    assert promised and sorted(promised - surface()) == []
