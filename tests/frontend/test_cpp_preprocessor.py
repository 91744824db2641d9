"""The evaluator of `#if`, and the macro expander."""

import pytest

from cudascope.frontend.cpp.conditions import evaluate
from cudascope.frontend.cpp.expand import Expander, ExpansionError, tokenize
from cudascope.frontend.cpp.index import index_cpp
from cudascope.frontend.cpp.literals import number_value


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ("1 + 2 * 3 == 7", 1),
        ("-7 / 2", -3),
        ("ARCH >= 800 && defined(ARCH) && !defined OFF", 1),
        ("UNKNOWN || ARCH", 1),
        ("UNKNOWN && 0", 0),
        ("UNKNOWN && 1", None),
        ("UNKNOWN ? 2 : 2", 2),
        ("__has_include(<a/b.h>) || 0", None),
        ("1 / 0", None),
        ("1 << 9999999999", None),
        ("1 +", None),
        ("(" * 5000 + "1" + ")" * 5000, None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_conditions(test, expected):
    assert evaluate(test, {"ARCH": True, "OFF": False}.get, {"ARCH": 900}.get) == expected


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("0x20u", 32),
        ("040", 32),
        ("0b100000", 32),
        ("1'024ULL", 1024),
        (".5f", 0.5),
        ("1_km", None),
    ],
)
def test_numbers(text, value):
    assert number_value(text) == value


def expand(defines, text):
    macros = {each.name: (each, None) for each in index_cpp(defines, "cpp").definitions}
    return " ".join(token.text for token in Expander(macros.get).expand(tokenize(text, None, 0)))


@pytest.mark.parametrize(
    ("defines", "text", "expected"),
    [
        ("#define K(n) void n##_k()", "K(a)", "void a_k ( )"),
        ("#define C(a, b) a##b\n#define D(a, b) C(a, b)\n#define N 2", "C(x, N) D(x, N)", "xN x2"),
        ("#define V(f, ...) f(__VA_ARGS__)", "V(g, (1, 2), 3)", "g ( ( 1 , 2 ) , 3 )"),
        ("#define A A + B\n#define B A", "A", "A + A"),
        ("#define F(x) x", "F + F(", "F + F ("),
        ("#define F(x) [x]\n#define G F", "G(1)", "[ 1 ]"),
    ],
)
def test_expansion(defines, text, expected):
    assert expand(defines, text) == expected


def test_expansion_has_a_budget():
    defines = "".join(f"#define M{i + 1} M{i} M{i}\n" for i in range(40))
    with pytest.raises(ExpansionError):
        expand(defines, "M40")
