"""JSON as every command writes it."""

import json
import re

import msgspec

SCHEMA_VERSION = 1

_NOT_PLAIN = re.compile(r"[^\x00-~]+")


def dumps(document: object) -> str:
    """Indented ASCII, which no locale garbles and no terminal or CI log acts on."""
    try:
        # Many times faster than the standard library.
        text = msgspec.json.format(msgspec.json.encode(document), indent=2).decode()
    except UnicodeEncodeError:  # it refuses the lone surrogates of a path that isn't UTF-8
        text = json.dumps(document, indent=2)
    if not text.isascii() or "\x7f" in text:
        text = _NOT_PLAIN.sub(lambda match: json.dumps(match[0])[1:-1], text)
    return text.replace("##", "#\\u0023") + "\n"
