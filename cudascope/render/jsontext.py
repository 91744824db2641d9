"""JSON as every command writes it."""

import json

import msgspec

SCHEMA_VERSION = 1


def dumps(document: object) -> str:
    """Indented ASCII, which no locale garbles and no terminal or CI log acts on."""
    compact = json.dumps(document, separators=(",", ":"))
    try:
        # Several times faster than the standard library's indenting.
        text = msgspec.json.format(compact, indent=2)
    except msgspec.DecodeError:  # it refuses the lone surrogates of a path that isn't UTF-8
        text = json.dumps(document, indent=2)
    return text.replace("##", "#\\u0023") + "\n"
