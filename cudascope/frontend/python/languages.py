"""Names the kernels of Triton and other languages, and lowers only their inline PTX.

A decorator and a string are all that is read, so these files, often huge, are never parsed.
"""

import re
from collections.abc import Iterator

from cudascope.frontend.cpp.brackets import closing
from cudascope.frontend.python.definitions import define
from cudascope.frontend.python.lexer import Lexed
from cudascope.frontend.python.templates import decoded
from cudascope.model import ir, limits
from cudascope.model.grammars import grammar
from cudascope.model.index import Definition, Kind, Note

_LANGUAGES: dict[str, str] = grammar("python")["languages"]
_LAST_NAMES = "|".join(sorted({name.rpartition(".")[2] for name in _LANGUAGES}))
_PACKAGES = tuple(sorted({name.partition(".")[0] for name in _LANGUAGES}))
_DECORATOR = re.compile(rf"@((?>\w++\.)*+(?:{_LAST_NAMES}))\b")
_DEF = re.compile(r"^([ \t]*+)def[ \t]++(\w++)", re.MULTILINE)
_ASSEMBLY = re.compile(rf"(?:{'|'.join(grammar('python')['assembly']['calls'])})\s*+\(")
_INSTRUCTION = re.compile(r"[a-z]\w*[.\s][^;]*;|^\s*[a-z]\w*\.[\w.]+ \$\d")
_NEXT_ARGUMENT = re.compile(r"[^\s\"rRfF+()\\]")
#: Languages with one decorator for kernels and for the functions that they call.
_UNDIVIDED = ("triton", "gluon")


def may_hold_kernels(source: str) -> bool:
    has_decorator = "@" in source and _DECORATOR.search(source)
    return "inline_asm" in source or bool(has_decorator and any(p in source for p in _PACKAGES))


def kernel_notes(lexed: Lexed) -> Iterator[Note]:
    """Notes of the kind `kernel`, whose value is `language:name`."""
    masked = lexed.masked
    for decorator in _DECORATOR.finditer(masked):
        language = _LANGUAGES.get(lexed.qualified(decorator[1]))
        function = _DEF.search(masked, decorator.end()) if language else None
        if function and (language not in _UNDIVIDED or _is_launched(masked, function)):
            yield Note("kernel", f"{language}:{function[2]}", *function.span(2))


def _is_launched(masked: str, function: re.Match[str]) -> bool:
    """A helper returns a value, or is called without a grid."""
    name, start = function[2], function.end()
    if re.search(rf"{name}\s*\[", masked):
        return True
    dedent = re.compile(rf"\n[ \t]{{0,{len(function[1])}}}[\w@]").search(masked, start)
    body = masked[start : dedent.start() if dedent else len(masked)]
    is_called = len(re.findall(rf"{name}\(", masked)) > 1
    return not is_called and not re.search(r"\breturn[ \t]+\S", body)


def assembly(lexed: Lexed) -> Iterator[Definition]:
    """A device function for each that holds PTX, with nothing else in it."""
    masked = lexed.masked
    found: dict[tuple[str, int], list[ir.Node]] = {}
    functions = iter(_DEF.finditer(masked) if "inline_asm" in masked else ())
    owner, following = None, next(functions, None)
    for call in _ASSEMBLY.finditer(masked):
        while following and following.start() < call.start():
            owner, following = following, next(functions, None)
        at = call.end() - 1
        size = closing(masked[at : at + limits.INITIALIZER_CHARS], 0)
        template = _template(lexed, at, at + size) if size > 0 else ""
        if template and owner:
            asm = ir.Asm(call.start(), at + size + 1, template)
            found.setdefault((owner[2], owner.start(2)), []).append(asm)
    for (name, at), items in found.items():
        code = ir.Code(ir.Block(at, items[-1].end, tuple(items)))
        yield define(Kind.FUNCTION, name, at, code, header="__device__", lines=len(items))


def _template(lexed: Lexed, at: int, end: int) -> str:
    """The first argument that reads as PTX, or else the string that the first one names."""
    text, done = "", at + 1
    for literal in lexed.literals(at, end):
        if _NEXT_ARGUMENT.search(lexed.masked, done, literal.at):
            if _INSTRUCTION.search(text):
                break
            text = ""
        text, done = text + decoded(literal).text, literal.end
    if _INSTRUCTION.search(text):
        return text
    named = re.match(r"\(\s*(?:asm\s*=\s*)?(\w+)\s*,", lexed.masked[at:end])
    pattern = rf"{named[1]}(?<!\w{named[1]})\b[^=\n(]*=[\s\w.(]*?(?=\")" if named else None
    for assigned in list(re.finditer(pattern, lexed.masked[:at]))[-1:] if pattern else ():
        line = lexed.lines[lexed.line_at(assigned.end())]
        text = "".join(each.body for each in lexed.literals(assigned.end(), line.end))
    return text if _INSTRUCTION.search(text) else ""
