"""Before 3.11.5, Python's `re` loses its place when a possessive repeat's group fails part way.

Debian 12 ships 3.11.2. An atomic group restores the place, so `(?>...)*+` is right everywhere.
"""

import ast
import re
import tomllib

import pytest
from commandline import ROOT

TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?>|\(|\)(?:(?:[*+?]|\{[\d,]+\})\+)?", re.S)


def is_unsafe(pattern):
    opened = []
    for token in TOKEN.findall(pattern):
        if token[0] == "(":
            opened.append(token)
        elif token[0] == ")":
            opener = opened.pop() if opened else ""
            if token != ")" and opener != "(?>":
                return True
    return False


def in_code(node):
    if isinstance(node, ast.JoinedStr):
        yield "".join(each.value if isinstance(each, ast.Constant) else "x" for each in node.values)
    elif isinstance(node, ast.Constant):
        yield from in_data(node.value)
    else:
        for child in ast.iter_child_nodes(node):
            yield from in_code(child)


def in_data(value):
    if isinstance(value, str | bytes):
        yield value if isinstance(value, str) else value.decode("latin-1")
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from in_data(each)


@pytest.mark.parametrize("pattern", ["(?:ab?c)*+", "(ab)++", "(?>(?:ab)?+)", "(?:a[)]){1,3}+"])
def test_a_possessive_group_is_seen(pattern):
    assert is_unsafe(pattern)


@pytest.mark.parametrize("pattern", ["(?>ab?c)*+", r"\)*+", "[()]++", "(?:a*+b)*"])
def test_other_repeats_pass(pattern):
    assert not is_unsafe(pattern)


def test_every_possessive_group_is_atomic():
    strings = []
    for path in (ROOT / "cudascope").rglob("*.py"):
        strings += in_code(ast.parse(path.read_bytes()))
    for path in (ROOT / "grammars").rglob("*.toml"):
        strings += in_data(tomllib.loads(path.read_text("utf-8")))
    assert any(")*+" in each for each in strings)
    assert list(filter(is_unsafe, strings)) == []
