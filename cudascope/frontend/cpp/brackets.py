"""Matches brackets in masked text."""

import re

from cudascope.model import limits

_PAIRS = ("()", "{}", "[]")
_CLOSERS = {pair[0]: pair[1] for pair in _PAIRS}
_EITHER = {pair: re.compile(f"[{re.escape(pair)}]") for pair in _PAIRS}
#: The regular expression engine steps over groups this shallow, which are nearly all.
_SHALLOW = 4
#: A bracket with this many others open inside it is taken for unclosed.
_HOPELESS = 100 * limits.NESTING


def balanced(pair: str, depth: int = _SHALLOW) -> str:
    """A pattern for one bracketed group, of up to `depth` levels."""
    opener, closer = map(re.escape, pair)
    plain = f"[^{opener}{closer}]*+"
    inner = f"(?>{balanced(pair, depth - 1)}{plain})*+" if depth > 1 else ""
    return f"{opener}{plain}{inner}{closer}"


def closing(text: str, at: int) -> int:
    """The offset of the bracket that closes the one at `at`, or -1."""
    opener = text[at]
    closer = _CLOSERS[opener]
    depth = 0
    while depth <= _HOPELESS and (end := text.find(closer, at + 1)) >= 0:
        depth += text.count(opener, at, end) - 1
        if not depth:
            return end
        at = end
    return -1


def is_too_deep(text: str) -> bool:
    """Whether brackets of one kind are nested past the limit."""
    if len(text) <= limits.NESTING:
        return False
    for pair, either in _EITHER.items():
        if text.count(pair[0]) > limits.NESTING:
            depth = 0
            for bracket in either.findall(text):
                depth = depth + 1 if bracket == pair[0] else max(depth - 1, 0)
                if depth > limits.NESTING:
                    return True
    return False
