"""Source text in HTML."""

import re

from markupsafe import Markup, escape

from cudascope.model.location import Location
from cudascope.render.escape import printable

_CODE_SPAN = re.compile(r"`([^`]+)`")
_APOSTROPHE = re.compile(r"(?<=\w)'(?=[st] )")
_WORD_END = re.compile(r"(?<=[_:])(?=[^_:])|(?<=[a-z])(?=[A-Z])")
_CODE = Markup("<code>{}</code>")
_BREAK = Markup("<wbr>")


def text(value: object) -> Markup:
    """Escapes anything but markup, and spells out control characters."""
    return value if isinstance(value, Markup) else escape(printable(str(value)))


def prose(message: str) -> Markup:
    """A message or a fix, in which backticks mark code."""
    return Markup().join(
        _CODE.format(text(part)) if i % 2 else text(_APOSTROPHE.sub("\u2019", part))
        for i, part in enumerate(_CODE_SPAN.split(message))
    )


def path(place: object) -> Markup:
    """A path that may wrap after its slashes."""
    return ("/" + _BREAK).join(map(text, str(place).split("/")))


def name(identifier: str, longest: int = 20) -> Markup:
    """A name that, if long, wraps between its words."""
    if len(identifier) <= longest:
        return text(identifier)
    return _BREAK.join(map(text, _WORD_END.split(identifier)))


def short_place(at: Location) -> str:
    return f"{at.file.rpartition('/')[2]}:{at.line}"


def shorten(label: str, most: int) -> str:
    """Keeps both ends, since long names often differ only in their last word."""
    label = printable(label)
    head = most // 2
    return label if len(label) <= most else f"{label[:head]}…{label[head - most + 1 :]}"
