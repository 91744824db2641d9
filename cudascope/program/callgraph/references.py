"""What a definition refers to, read from its mentions so that its IR is rarely needed."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from cudascope.model.index import ALIAS, CONSTANT, FUNCTION, MACRO, VARIABLE
from cudascope.program.files import KERNEL, Symbol
from cudascope.program.program import Program
from cudascope.program.resolve.lookup import Symbols
from cudascope.program.source_text import text_of

#: How many classes a member's name is looked for in, before it is left open.
_MAX_CONTEXT = 12
_WHOLE_WORD = re.compile(r"\W*")
_JOINED = re.compile(r"[\w.>]")
_AFTER_TYPE = re.compile(r"(?:(?<!return)(?<!else)(?<!case)(?<=[\w>])\s+|[\w>]\s*[*&]+\s*)$")


class References(NamedTuple):
    """Each group is what one name may mean. `open` names members of classes that aren't known."""

    groups: list[Symbols]
    open: list[str]


def of_definition(program: Program, symbol: Symbol) -> References:
    names, definition = program.names, symbol.definition
    by_name, view = names.by_name, names.view(symbol)
    own = definition.template.split()
    if symbol.kind is MACRO:
        own += definition.header.strip("()").split(",")
    groups: list[Symbols] = []
    members: list[str] = []
    for word in definition.mentions.split():
        name = word.rstrip("(")
        found: Symbols = ()
        if name in by_name:
            if name == symbol.name:
                found = _by_own_name(program, symbol, is_called=name != word)
            elif name in view and name not in own:
                found = view[name]
            elif name not in own:
                found = names.outside_classes(name, symbol)
                if found and _is_local(program, word, found, symbol):
                    # The local may be a functor, so skip its mention as a callee too.
                    own.append(name)
                    continue
        elif name[0] in ".:":
            members += name.lstrip(".:").split("::")
            if name[0] == ":" and name != word and f">{name}" not in text_of(symbol):
                found = names.lookup(name[2:], symbol)
        elif "::" in name:
            first, *rest = name.split("::")
            if first not in own:
                found = names.lookup(name, symbol)
                outer = names.lookup(first, symbol)
                groups += [outer] if outer and outer[0].kind is not FUNCTION else ()
            members += () if found else rest
        if found:
            groups.append(found)
    return _with_members(program, symbol, groups, members)


def of_whole_class(program: Program, kind: Symbol, members: Iterable[Symbol]) -> References:
    """What a class and all of its members refer to outside it."""
    names = program.names
    free, view = names.free, names.view(kind)
    own = {*kind.definition.template.split(), *view}
    text = " ".join([kind.definition.mentions, *(each.definition.mentions for each in members)])
    words = dict.fromkeys(text.split())
    groups: list[Symbols] = [names.lineage(kind)[1:]]
    open_names: list[str] = []
    for word in words:
        name = word.rstrip("(")
        found: Symbols = ()
        if name in own:
            continue
        if name in free:
            found = names.outside_classes(name, kind)
            # A library's class can't refer to a name in a file that includes the library.
            if found and not program.includes.below[kind.file] & found[0].file.bit:
                continue
            # With no IR to say otherwise, a bare name is a local rather than a function.
            if found and name in words and found[-1].kind in (FUNCTION, VARIABLE):
                continue
        elif name[0] in ".:":
            open_names += name.lstrip(".:").split("::")
        elif "::" in name:
            first, *rest = name.split("::")
            if first not in own:
                found = names.lookup(name, kind)
                groups.append(names.outside_classes(first, kind))
            open_names += () if found else rest
        groups.append(found)
    inherited = (name for name in map(_bare, words) if name in view)
    return References([group for group in groups if group], [*open_names, *inherited])


def _bare(word: str) -> str:
    return word.rstrip("(")


def _with_members(
    program: Program, user: Symbol, groups: list[Symbols], members: list[str]
) -> References:
    """Looks for each member in the classes that the definition names, or is in."""
    names = program.names
    # Undefined names are left open too, since an edit to another file may define them.
    open_names = [name for name in members if name not in names.by_name]
    if len(open_names) < len(members):
        named = [symbol for group in groups for symbol in group[:2]]
        context = list(names.classes((*names.owners(user), *named))[:_MAX_CONTEXT])
        for name in filter(names.by_name.__contains__, members):
            found = [group for kind in context if (group := names.members(kind, name))]
            groups += found
            if not found:
                open_names.append(name)
            elif len(context) < 2 * _MAX_CONTEXT:
                context += (k for k in names.classes(g[0] for g in found) if k not in context)
    return References(groups, open_names)


def _by_own_name(program: Program, user: Symbol, is_called: bool) -> Symbols:
    """What a definition refers to by its own name, which it mentions even if it never uses it."""
    if user.kind is ALIAS and is_called:
        return program.names.shadowed(user)
    if user.kind is not FUNCTION or program.specifiers.space(user) == KERNEL:
        return ()
    is_repeated = text_of(user).count(user.name) > 1
    if not is_repeated or user.name.startswith("operator"):
        return ()
    found = program.names.lookup(user.name, user)
    pieces = pairwise(text_of(user).split(user.name)) if len(found) > 1 else ()
    calls = sum(not _JOINED.match(a[-1:]) and b.lstrip()[:1] in ("(", "<") for a, b in pieces)
    return found if calls > 1 else ()


def _is_local(program: Program, word: str, found: Symbols, user: Symbol) -> bool:
    """Whether a name that could mean something global is only a local of the same name."""
    kind, name = found[-1].kind, _bare(word)
    if user.kind is not FUNCTION or kind not in (FUNCTION, VARIABLE, CONSTANT):
        return False
    is_generic = program.specifiers.space(user) != KERNEL and (
        user.definition.template or user.owner
    )
    if is_generic or name != word:
        # A local is declared where its name first appears. Parsing all of a template library costs
        # too much, so for generic code that test decides alone.
        declared = _AFTER_TYPE.search(_before_first(name, text_of(user)))
        # `n * WIDTH` and `n * f(x)` look like declarations too.
        is_pointer = kind is FUNCTION and name == word
        if declared is None or not (is_pointer or declared[0].isspace()):
            return False
        if name == word:
            return True
    body = program.peek(user)
    return body.declares(name) and all(map(body.binding, body.named(name)))


def _before_first(name: str, text: str) -> str:
    """The few characters before the first use of a name as a whole word."""
    at = text.find(name)
    while at > 0 and not _WHOLE_WORD.fullmatch(
        text[at - 1] + text[(end := at + len(name)) : end + 1]
    ):
        at = text.find(name, at + 1)
    return text[max(at - 16, 0) : at]
