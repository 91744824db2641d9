"""The values of C++ literals."""

import re
from functools import lru_cache
from math import isfinite

#: A pattern for what stands between a string's quotes. It needs `re.DOTALL`.
STRING_BODY = r'(?>[^"\\]++|\\.)*+'

_INTEGER = re.compile(r"(0x[0-9a-f]{1,32}|0b[01]{1,128}|\d{1,38})[ulz]*")
_FLOAT = re.compile(r"((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)(?:f|l|f16|f32|f64|bf16)?")
_STRING = re.compile(rf'"({STRING_BODY})"', re.DOTALL)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_ESCAPES = {"n": "\n", "t": "\t", "\n": ""}


@lru_cache(maxsize=4096)
def number_value(text: str) -> int | float | None:
    """None for a form that isn't understood, or a number that 64 bits can't hold."""
    text = text.replace("'", "").lower()
    if integer := _INTEGER.fullmatch(text):
        digits = integer[1]
        is_octal = digits[0] == "0" and set(digits) <= set("01234567")
        value = int(digits, 8 if is_octal else 10 if digits.isdigit() else 0)
        return value if value < 1 << 64 else None
    decimal = _FLOAT.fullmatch(text) if len(text) < 400 else None
    return float(decimal[1]) if decimal and isfinite(float(decimal[1])) else None


def string_value(text: str) -> str:
    """The joined contents of the string literals in the text."""
    joined = "".join(_STRING.findall(text))
    return _ESCAPE.sub(lambda match: _ESCAPES.get(match[1], match[1]), joined)
