"""The distinct names and numbers in a piece of code.

All of a repository's code passes through here, so it uses only the methods of bytes, which are
several times as fast as a regular expression.
"""

import re
from itertools import filterfalse

from cudascope.model.grammars import grammar

LAUNCH = "<<<"
_LAUNCH = re.compile(rb"< ?< ?<")
#: What follows may be a member or a function's result, so it is mentioned as both.
_SPACED_ARROW = re.compile(rb"-> (\w++\(?)")
#: These stand in for `::` and `<<<` while lone colons and angle brackets are dealt with.
_SCOPE, _LAUNCHED = b"\x01", b"\x02"
_KEPT = b"_.(<" + _SCOPE + _LAUNCHED
#: A name before `<` counts as called.
_SEPARATORS = bytes(
    code if code > 127 or chr(code).isalnum() or code in _KEPT else ord(" ") for code in range(256)
).replace(b"<", b"(")
_NOISE = frozenset(
    word.encode() + tail
    for word in (*grammar("cuda")["words"]["keywords"], "", ".", _SCOPE.decode())
    for tail in (b"", b"(")
)


def mentions(masked: str) -> str:
    """See `Definition.mentions`. A launch is mentioned as `<<<`."""
    code = b" ".join(masked.encode(errors="replace").split()).replace(b" (", b"(")
    if b"<<" in code or b"< <" in code:
        code = _LAUNCH.sub(b" " + _LAUNCHED + b" ", code).replace(b"<<", b" ")
    # One byte is found many times as fast as several, so it says which passes can be spared.
    if b"-" in code and b"-> " in code:
        code = _SPACED_ARROW.sub(rb".\1 \1", code)
    if b"." in code:
        code = code.replace(b"...", b" ").replace(b". ", b".")
    if b"-" in code:
        code = code.replace(b"->", b".")
    code = code.replace(b"<=", b" ")
    if b":" in code:
        code = code.replace(b" :: ", b"::").replace(b"::", _SCOPE)
    if _SCOPE in code:
        code = code.replace(_SCOPE + b" ", _SCOPE)
    code = code.translate(_SEPARATORS).replace(b".", b" .").replace(b"(", b"( ")
    joined = b" ".join(filterfalse(_NOISE.__contains__, dict.fromkeys(code.split())))
    return joined.replace(_SCOPE, b"::").replace(_LAUNCHED, LAUNCH.encode()).decode()
