"""Finds the portable code that an `#if` holds beside NVIDIA's own."""

import re

from cudascope.analysis.conditionals import IfGroup, conditionals_of
from cudascope.analysis.kernel_context import KernelContext
from cudascope.model import limits
from cudascope.model.index import FUNCTION, MACRO, Branch
from cudascope.program.files import File, Symbol
from cudascope.program.source_text import text_of
from cudascope.program.walks import at_most

#: A branch with one of these is for a GPU or a compiler too, or only stops the program.
_NOT_PORTABLE = re.compile(
    r"\b(?:_*asm_*|__builtin_amdgcn\w*|\w*assert\w*|throw)\b|trap|abort|implemented|support",
    re.IGNORECASE,
)
#: A store, a call, or the return of something that was computed.
_WORK = re.compile(r"[^=!<>]=(?!=|\s*+0\s*+;)|\w\s*+[(<]|\breturn\b[^;]*?[-+*/&|^<>]")
_DIRECTIVE = re.compile(r"^[ \t]*+#.*+", re.MULTILINE)


def fallback_at(context: KernelContext, symbol: Symbol, at: int) -> IfGroup | None:
    """The nearest `#if` around an offset in a symbol that does the work in another branch too."""
    file, index = symbol.file, context.conditions.branch_at(symbol.file, at)
    while index >= 0 and not symbol.expansion:
        own = file.unit.branches[index]
        group = _group_of(context, file, own)
        others = (each for each in group.branches if each is not own)
        if any(_is_portable(_code_in(group, each, symbol)) for each in others):
            return group
        index = own.parent
    return None


def has_fallback(context: KernelContext, symbol: Symbol, at: int) -> bool:
    """As `fallback_at`, or the definition is a helper with a fallback beside each of its uses."""
    if fallback_at(context, symbol, at):
        return True
    if not context.conditions.text(symbol.file, at):
        return False
    users = [user for user in context.program.mentions.of([symbol.name]) if user is not symbol]
    if not all(user.file.unit.branches for user in users):
        return False
    found = False
    for user in at_most(symbol, users, limits.READERS):
        for name in context.program.body(user).named(symbol.name):
            if not (found := bool(fallback_at(context, user, name.at))):
                return False
    return found


def _group_of(context: KernelContext, file: File, branch: Branch) -> IfGroup:
    while branch.previous >= 0:
        branch = file.unit.branches[branch.previous]
    return conditionals_of(context, file).starting_at(branch.at)


def _code_in(group: IfGroup, branch: Branch, symbol: Symbol) -> str:
    """The text of a branch inside a definition, or else of the branch's twin of the definition."""
    start = symbol.definition.start
    if branch.error or branch.empty or branch.test == "0":
        return ""
    if start <= group.at:
        return _DIRECTIVE.sub("", text_of(symbol)[branch.body - start : branch.end - start])
    twins = (each for each in group.conditionals.symbols_in(branch) if each.name == symbol.name)
    twin = next((each for each in twins if each.kind in (FUNCTION, MACRO)), None)
    if twin is None:
        return ""
    return text_of(twin) if twin.kind is MACRO else text_of(twin).partition("{")[2]


def _is_portable(code: str) -> bool:
    return bool(_WORK.search(code)) and not _NOT_PORTABLE.search(code)
