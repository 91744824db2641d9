"""Inputs with which fuzzing once broke a check in tests/fuzzing/targets.py."""

import pytest
from fuzzing.targets import TARGETS

CRASHES = [
    # Putting back an unclosed raw string made the text one character longer.
    b'enum asm(R"(',
    # A literal too large for a double had the value infinity.
    b"1e999",
]


@pytest.mark.parametrize("data", CRASHES)
@pytest.mark.parametrize("target", TARGETS)
def test_a_past_crash(target, data):
    TARGETS[target](data)
