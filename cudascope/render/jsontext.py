"""JSON as every command writes it."""

import codecs
import json

import msgspec

SCHEMA_VERSION = 1

_ESCAPE = "cudascope.json"


def dumps(document: object) -> str:
    """Indented ASCII, which no locale garbles and no terminal or CI log acts on."""
    try:
        # Many times faster than the standard library.
        data = msgspec.json.format(msgspec.json.encode(document), indent=2)
        if not data.isascii():
            data = data.decode().encode("ascii", _ESCAPE)
        text = data.decode()
    except UnicodeEncodeError:  # it refuses the lone surrogates of a path that isn't UTF-8
        text = json.dumps(document, indent=2)
    return text.replace("\x7f", "\\u007f").replace("##", "#\\u0023") + "\n"


def _escaped(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return json.dumps(error.object[error.start : error.end])[1:-1], error.end


codecs.register_error(_ESCAPE, _escaped)
