"""Reads a template for a source file, as CMake, Jinja, Mako or Tempita would fill it in."""

import re

from cudascope.frontend.cpp.lexer import blank_spans
from cudascope.frontend.views.placeholders import filled, marked

_TAG = re.compile(
    r"""(?xm) \{%[-+]?\s*+(?P<jinja>\w++)(?P<test>(?>[^%]|%(?!\})){0,2000}+)%\}
    | ^[ \t]*+%[ \t]*+(?P<mako>(?:end)?(?:if|for)|elif|else)\b(?P<clause>[^\n]*+)
    | \{\{(?P<tempita>(?:end)?(?:if|for)|elif|else|py)\b[^}]{0,8000}+\}\}
    | \{\#(?>[^\#{]++|\{(?!\#)|\#(?!\}))*+\#\} | <%[^%]{0,8000}+%>
    | ^[ \t]*+\#[ \t]*+cmakedefine[^\n]*+"""
)
_JINJA_STATEMENT = re.compile(r"\{%[-+]?\s*+end(?:if|for|macro)\s*+[-+]?%\}")
_NAME = re.compile(r"(?!not\b)\b[A-Za-z_]\w*+")
_DIRECTIVES = {"if": "#if _{}", "elif": "#elif _{}", "else": "#else", "endif": "#endif"}


def has_jinja(source: str) -> bool:
    """Some projects keep their templates under plain names, such as `forward_template.cu`."""
    return "%}" in source and bool(_JINJA_STATEMENT.search(source))


def template_view(source: str, *, is_cpp: bool) -> str:
    """A loop's body is read once. In C++, an `if` becomes an `#if` that may go either way."""
    text = list(source)
    groups: list[list[re.Match[str]]] = []
    hidden = []
    for tag in _TAG.finditer(source):
        text[tag.start() : tag.end()] = re.sub(r"[^\n]", " ", tag[0])
        word = _word(tag)
        groups += [[]] if word == "if" else []
        if word in _DIRECTIVES and groups:
            groups[-1].append(tag)
        if word == "endif" and groups:
            group = groups.pop()
            if is_cpp and all(_has_own_lines(source, each) for each in group):
                for each in group:
                    text[each.start() : each.end()] = _directive(each)
            elif is_cpp and len(group) > 2:
                # The branches are alternatives within a statement, so only the first can stay.
                hidden.append((group[1].start(), tag.start()))
    return filled(marked(blank_spans("".join(text), hidden), "jinja", "$", "@"))


def _word(tag: re.Match[str]) -> str:
    return tag["jinja"] or tag["mako"] or tag["tempita"] or ""


def _has_own_lines(source: str, tag: re.Match[str]) -> bool:
    start = source.rfind("\n", 0, tag.start()) + 1
    after = source[tag.end() : tag.end() + 200].partition("\n")[0]
    is_continued = source.endswith("\\\n", 0, start)
    return not (source[start : tag.start()].strip() or after.strip() or is_continued)


def _directive(tag: re.Match[str]) -> str:
    """The leading `_` keeps the test from being taken for one of the build's options."""
    name = _NAME.search(tag["test"] or tag["clause"] or "")
    size = len(tag[0])
    return _DIRECTIVES[_word(tag)].format(name[0] if name else "")[:size].ljust(size)
