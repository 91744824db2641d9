"""What was read before changes no result, and what is remembered stays bounded."""

import msgspec
import pytest

from cudascope.frontend import lines
from cudascope.frontend.cpp.index import index_cpp
from cudascope.frontend.text_cache import Memo
from cudascope.frontend.units import code_of
from cudascope.model import ir


def test_a_text_is_computed_once():
    seen = []
    memo = Memo(lambda text: seen.append(text) or len(text))
    assert [memo["ab"], memo["c"], memo["ab"]] == [2, 1, 2]
    assert seen == ["ab", "c"]


def test_a_memo_is_bounded():
    memo = Memo(len, 10_000)
    assert memo["x" * 100_000] == 100_000
    assert not memo
    for number in range(5000):
        assert memo[str(number)] == len(str(number))
        assert len(memo) < 100


def test_a_repeated_statement_has_its_own_place_scope_and_strings():
    text = 'namespace a { const char *s = "x"; }\nstruct B { const char *s = "y"; };'
    first, second = (each for each in index_cpp(text, "cpp").definitions if each.name == "s")
    assert (first.scope, second.scope) == ("a", "B")
    assert (first.at, second.at) == (text.index("s = "), text.rindex("s = "))
    for each, value in ((first, "x"), (second, "y")):
        assert each.text == text[each.start : each.end]
        assert [n.value for n in ir.walk(code_of(each).body) if isinstance(n, ir.Text)] == [value]


def test_a_repeated_parse_has_its_own_offsets():
    text = "template <int N> V<N> f() { return g(N); }\n" * 2
    for each in index_cpp(text, "cpp").definitions:
        code = code_of(each)
        assert all(each.start <= node.at < each.end for node in ir.walk(*code.roots()))
        assert msgspec.msgpack.encode(code) == msgspec.msgpack.encode(code_of(each))


@pytest.mark.parametrize(
    ("text", "starts"),
    [("", [0]), ("a", [0, 2]), ("a\n", [0, 2]), ("核\f\n\nb", [0, 3, 4, 6])],
)
def test_line_starts_count_characters(text, starts):
    assert list(lines.line_starts(text)) == starts
