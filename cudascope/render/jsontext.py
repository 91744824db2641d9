"""JSON as every command writes it."""

import codecs
import json
import re

import msgspec

SCHEMA_VERSION = 1

_ESCAPE = "cudascope.json"
_NOT_ASCII = re.compile(rb"[\x80-\xff]+")


def dumps(document: object) -> str:
    """Indented ASCII, which no locale garbles and no terminal or CI log acts on."""
    try:
        # Many times faster than the standard library.
        text = msgspec.json.format(msgspec.json.encode(document), indent=2).decode("ascii", _ESCAPE)
    except UnicodeEncodeError:  # it refuses the lone surrogates of a path that isn't UTF-8
        text = json.dumps(document, indent=2)
    return text.replace("\x7f", "\\u007f").replace("##", "#\\u0023") + "\n"


def _escaped(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    found = _NOT_ASCII.match(error.object, error.start)
    assert found
    return json.dumps(found[0].decode())[1:-1], found.end()


codecs.register_error(_ESCAPE, _escaped)
