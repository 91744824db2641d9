"""Finds the NVIDIA-only packages that a Python file imports, or that a setup.py requires."""

import re
from collections.abc import Iterator

from cudascope.frontend.build.requirements import requirement_notes
from cudascope.frontend.cpp.brackets import closing
from cudascope.frontend.python.lexer import Lexed
from cudascope.model.grammars import grammar
from cudascope.model.index import Note

_MODULES: dict[str, str] = {
    module: key
    for key, package in grammar("packages")["packages"].items()
    for module in package["imports"]
}
_ROOTS = frozenset(module.partition(".")[0] for module in _MODULES)
_IMPORTED = re.compile(r"(?:import|from) ([\w., ]++)")
_STATEMENT = re.compile(
    r"\n([ \t]*+)(?:from[ \t]++([\w.]++)[ \t]++)?import\b(\s*+\([^()]*+\)|(?>[^\n;\\]++|\\\n)++)"
)
_NAME = re.compile(r"([\w.]++)(?:\s++as\s++\w++)?")
_TOLERATES = re.compile(r"except\s*+(?::|[^:]*\b(?:ImportError|ModuleNotFoundError|Exception)\b)")
_BRANCH = re.compile(r"(?:if|elif|else|except|case)\b(?!\s*+__name__)")
_REQUIREMENTS = re.compile(
    r"(?i)(?:require(?:s|ments)?|extras|deps|dependencies)(?:\[[^\]\n]*+\])?"
    r"(?:\s*+\+?=\s*+(?=[\[({])|\.(?:append|extend)(?=\())"
)


def may_import_packages(source: str) -> bool:
    words = re.split(r"[., ]", " ".join(_IMPORTED.findall(source)))
    return not _ROOTS.isdisjoint(words)


def package_notes(lexed: Lexed) -> Iterator[Note]:
    """See `frontend.build.requirements` for their kinds."""
    for statement in _STATEMENT.finditer("\n" + lexed.masked):
        indent, module, names = statement.groups("")
        prefix = f"{module}." if module else ""
        keys = {_package(prefix + name) for name in _NAME.findall(names) or [""]} - {""}
        at = statement.start() + len(indent)
        end = statement.start(3) - 1 + len(names.rstrip())
        yield from (Note("package", key, at, end) for key in sorted(keys))
        if keys and indent and _is_optional(lexed, lexed.line_at(at)):
            yield Note("optional", "", at, end)
    if lexed.imports_from("setuptools", "distutils"):
        yield from _required(lexed)


def _package(module: str) -> str:
    while module and module not in _MODULES:
        module = module.rpartition(".")[0]
    return _MODULES.get(module, "")


def _is_optional(lexed: Lexed, index: int) -> bool:
    """Whether the program goes on without the import: it catches the failure, or may skip it."""
    lines, indent = lexed.lines, lexed.lines[index].indent
    for above in range(index - 1, max(index - 200, -1), -1):
        if lines[above].indent < indent:
            indent, head = lines[above].indent, lexed.text(lines[above])
            if _BRANCH.match(head):
                return True
            handler = lexed.block_end(above) if head.startswith("try") else len(lines)
            if handler < len(lines) and _TOLERATES.match(lexed.text(lines[handler])):
                last = lines[lexed.block_end(handler) - 1]
                return not re.search(
                    r"\braise\b|\bexit\(", lexed.masked[lines[handler].at : last.end]
                )
    return False


def _required(lexed: Lexed) -> Iterator[Note]:
    done = 0
    for listed in _REQUIREMENTS.finditer(lexed.masked):
        if listed.start() < done:
            continue
        done = closing(lexed.masked, listed.end())
        if done < 0:
            return
        is_extra = "extras" in lexed.masked[max(listed.start() - 8, 0) : listed.end()].lower()
        extra = ""
        for literal in lexed.literals(listed.start(), done):
            if literal.end < listed.end() or lexed.masked.startswith(":", literal.end):
                extra = literal.body
            elif found := list(requirement_notes(literal.body[:500], literal.body_at)):
                yield from found
                yield from [Note("optional", extra, literal.at, literal.end)] if is_extra else ()
