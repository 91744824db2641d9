"""Turns a template's placeholders into names, or into nothing, without moving the code."""

import re

#: Until `filled` runs, a placeholder is a mark, its name, and padding up to its length.
_MARK, _PAD = "\x01", "\x02"
#: The pattern for one such placeholder, whose group is the name.
MARKED = rf"{_MARK}(\w*+){_PAD}*+"
_MARKED_WORD = re.compile(rf"(?<![\w{_MARK}{_PAD}])\w*+(?>{_MARK}\w*+{_PAD}*+\w*+)++")
_ONLY_PLACEHOLDERS = re.compile(rf"(?>{_MARK}\w*+{_PAD}*+)+")
_BEFORE_KEYWORD = re.compile(
    rf"({_MARK}\w*+{_PAD}++)(?=(?:const|auto|for|if|while|return|extern|template|__\w+__)\b)"
)
_STATEMENT_START = re.compile(r"(?:\A|[;{}]|(?:#|//)[^\n]*\n|\*/)\s*+\Z")
_STATEMENT_END = re.compile(r"[ \t]*+(?:\n|\Z|\}|//|(?:for|if|while|return|template|extern)\b)")
_NAME = re.compile(r"[A-Za-z_]\w*+")

_STYLES = {
    "@": re.compile(r"@(?P<key>[A-Za-z_]\w*+)@"),
    "$": re.compile(r"\$(\{)?(?P<key>(?(1)[^{}\n]++|[A-Za-z_]\w*+))(?(1)\})"),
    "jinja": re.compile(r"""\{\{-?\s*+(?P<key>[A-Za-z_("'][^{};]{0,400}+)\}\}"""),
    "{": re.compile(r"\{\{|\}\}|\{(?P<key>[\w.]*+)(?::[^{}\n]*+)?\}"),
    "%": re.compile(r"%%|%\d++%|%[-+#0]*+\d*+(?:\.\d++)?(?:hh?|ll?|z)?[sdiufgexXc]"),
}


def placeholder(name: str, size: int) -> str:
    """What stands in a view for `size` characters, two or more, until the view is `filled`."""
    return f"{_MARK}{name or '_'}"[:size].ljust(size, _PAD)


def marked(text: str, *styles: str) -> str:
    """`styles` are `@` and `$` for CMake's, `jinja`, `{` for `std::format` and `%` for printf."""

    def mark(match: re.Match[str]) -> str:
        if match[0] in ("{{", "}}", "%%"):
            return match[0][0] + " "
        name = _NAME.search(match.groupdict().get("key") or "")
        return placeholder(name[0] if name else "", len(match[0]))

    for style in styles:
        text = _STYLES[style].sub(mark, text)
    return text


def filled(text: str) -> str:
    """A placeholder joins the word that it touches. One that stands for statements vanishes."""
    if _MARK not in text:
        return text
    text = _BEFORE_KEYWORD.sub(lambda match: " " * len(match[0]), text)

    def spell(match: re.Match[str]) -> str:
        before = _MARKED_WORD.sub("", text[max(match.start() - 400, 0) : match.start()])
        is_statement = (
            _ONLY_PLACEHOLDERS.fullmatch(match[0])
            and _STATEMENT_START.search(before)
            and _STATEMENT_END.match(text, match.end())
        )
        word = "" if is_statement else match[0].replace(_MARK, "").replace(_PAD, "")
        return word.ljust(len(match[0]))

    return _MARKED_WORD.sub(spell, text)
