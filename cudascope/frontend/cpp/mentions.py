"""The distinct names and numbers in a piece of code."""

import re

from cudascope.model.grammars import grammar

LAUNCH = "<<<"
_TOKEN = re.compile(r"(?:\.|->|::)?\w++(?:::\w++)*+(?:[ \t]*+\(|<(?![<=]))?|<\s*+<\s*+<")
_NOISE = frozenset(
    word + tail for word in grammar("cuda")["words"]["keywords"] for tail in ("", "(", " (", "<")
)


def mentions(masked: str) -> str:
    """See `Definition.mentions`. A launch is mentioned as `<<<`."""
    tokens = [token for token in dict.fromkeys(_TOKEN.findall(masked)) if token not in _NOISE]
    joined = "".join("|".join(tokens).split())
    joined = joined.replace(LAUNCH, "\0").replace("<", "(").replace("\0", LAUNCH)
    return joined.replace("->", ".").replace("|", " ")
