"""What must hold for any bytes. atheris drives these, and so do the seeded property tests."""

import contextlib
import math

import msgspec

from cudascope.frontend.cpp.brackets import is_too_deep
from cudascope.frontend.cpp.conditions import evaluate
from cudascope.frontend.cpp.expand import Expander, ExpansionError, tokenize
from cudascope.frontend.cpp.index import index_cpp
from cudascope.frontend.cpp.lexer import mask
from cudascope.frontend.cpp.lower import lower
from cudascope.frontend.cpp.repair import repair
from cudascope.frontend.cpp.retry import retry
from cudascope.model import ir, limits
from cudascope.model.index import Kind, Unit
from cudascope.sources.decode import decode


def lexer(data):
    text = decode(data)
    assert "\r" not in text
    assert len(mask(text).text) == len(text)
    unit = index_cpp(text, "cuda")
    for each in unit.definitions:
        assert 0 <= each.start <= each.end <= len(text)
        assert len(each.text) == each.end - each.start
    msgspec.msgpack.decode(msgspec.msgpack.encode(unit), type=Unit)


def repairer(data):
    text = decode(data)
    if not is_too_deep(text):
        for is_macro in (False, True):
            repaired = repair(text, is_macro=is_macro).text
            assert repaired.isascii()
            assert len(repaired) == len(retry(repaired)) == len(text)


def expander(data):
    text = decode(data)
    found = index_cpp(text, "cuda").definitions
    macros = {each.name: (each, None) for each in found if each.kind is Kind.MACRO}
    with contextlib.suppress(ExpansionError):
        tokens = Expander(macros.get).expand(tokenize(text, None, 0))
        assert sum(len(token.text) for token in tokens) <= limits.EXPANSION_CHARS
        assert all(0 <= token.at < len(text) for token in tokens)


def evaluator(data):
    value = evaluate(decode(data), {"A": True, "B": False}.get, {"A": 32, "B": 0, "F": 0.5}.get)
    if isinstance(value, int):
        assert value.bit_length() <= limits.CONSTANT_BITS + 1
    else:
        assert value is None or math.isfinite(value)


def lowering(data):
    for each in index_cpp(decode(data), "cuda").definitions:
        msgspec.msgpack.decode(msgspec.msgpack.encode(lower(each)), type=ir.Code)


TARGETS = {each.__name__: each for each in (lexer, repairer, expander, evaluator, lowering)}
