"""Bytes to text, however the file was saved."""

import codecs
import re

# UTF-32 comes first: its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_SAMPLE = 8192
_DOS_END = "\x1a"
# In GBK and Shift-JIS, 0x5C after a lead byte is half of a character, not a backslash.
_DOUBLE_BYTE = re.compile(r"[\x81-\xfe][\x80-\xfe\\]")
_HALF_CHARACTER = re.compile(r"[\x81-\xfe]\\(?=[ \t]*[\r\n])")


def decode(data: bytes) -> str:
    """The text with LF line ends. It never fails: unknown encodings are read as Latin-1."""
    text = _characters(data).removesuffix(_DOS_END)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def is_binary(text: str) -> bool:
    return "\0" in text[:_SAMPLE].rstrip("\0")


def _characters(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data[len(mark) :].decode(encoding, "replace")
    if wide := _unmarked_utf16(data[:_SAMPLE]):
        return data.decode(wide, "replace")
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError:
        text = _DOUBLE_BYTE.sub(_hide_backslash, data.decode("latin-1"))
        return _HALF_CHARACTER.sub(_hide_backslash, text)


def _hide_backslash(match: re.Match[str]) -> str:
    return match[0].replace("\\", "\N{REPLACEMENT CHARACTER}")


def _unmarked_utf16(sample: bytes) -> str | None:
    """Source code is mostly ASCII, so in UTF-16 every other byte is zero."""
    if 0 not in sample:
        return None
    even, odd = sample[0::2].count(0), sample[1::2].count(0)
    enough = max(len(sample) // 4, 1)
    if odd >= enough and even * 10 < odd:
        return "utf-16-le"
    if even >= enough and odd * 10 < even:
        return "utf-16-be"
    return None
