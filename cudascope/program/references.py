"""What a definition refers to, read from its mentions so that its IR is rarely needed."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from cudascope.model.index import Kind
from cudascope.program.files import KERNEL, Symbol
from cudascope.program.names import Symbols

if TYPE_CHECKING:
    from cudascope.program.program import Program

#: Classes that a member's name is looked for in, before it is left open.
_MAX_CONTEXT = 12
_AFTER_TYPE = re.compile(r"(?:(?<!return)(?<!else)(?<!case)(?<=[\w>])\s+|[\w>]\s*[*&]+\s*)$")


class References(NamedTuple):
    """Each group is what one name may mean. `open` names members of classes that aren't known."""

    groups: list[Symbols]
    open: list[str]


def of_definition(program: Program, symbol: Symbol) -> References:
    names, definition = program.names, symbol.definition
    by_name, view = names.by_name, names.view(symbol)
    own = definition.template.split()
    if symbol.kind is Kind.MACRO:
        own += definition.header.strip("()").split(",")
    groups: list[Symbols] = []
    members: list[str] = []
    for word in definition.mentions.split():
        name = word.rstrip("(")
        found: Symbols = ()
        if name in by_name:
            if name == symbol.name:
                found = _by_own_name(program, symbol, is_called=name != word)
            elif name not in own and not (found := view.get(name, ())):
                found = names.outside_classes(name, symbol)
                if found and name == word and _is_local(program, name, found, symbol):
                    continue
        elif name[0] in ".:":
            members += name.lstrip(".:").split("::")
            if name[0] == ":" and name != word:
                found = names.lookup(name[2:], symbol)
        elif "::" in name:
            first, *rest = name.split("::")
            if first not in own:
                found = names.lookup(name, symbol)
                outer = names.lookup(first, symbol)
                groups += [outer] if outer and outer[0].kind is not Kind.FUNCTION else ()
            members += () if found else rest
        if found:
            groups.append(found)
    return _with_members(program, symbol, groups, [name for name in members if name in by_name])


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
            # With no IR to say otherwise, a bare name is a local rather than a function.
            if found and name == word and found[-1].kind in (Kind.FUNCTION, Kind.VARIABLE):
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
    open_names = []
    if members:
        names = program.names
        named = (symbol for group in groups for symbol in group[:2])
        context = list(names.classes((*names.owners(user), *named))[:_MAX_CONTEXT])
        for name in members:
            found = [group for kind in context if (group := names.members(kind, name))]
            groups += found
            if not found:
                open_names.append(name)
            elif len(context) < 2 * _MAX_CONTEXT:
                context += (k for k in names.classes(g[0] for g in found) if k not in context)
    return References(groups, open_names)


def _by_own_name(program: Program, user: Symbol, is_called: bool) -> Symbols:
    """Every definition mentions its own name; only some use it."""
    if user.kind is Kind.ALIAS and is_called:
        return program.names.shadowed(user)
    if user.kind is not Kind.FUNCTION or program.specifiers.space(user) == KERNEL:
        return ()
    is_repeated = user.definition.text.count(user.name) > 1
    if not is_repeated or user.name.startswith("operator"):
        return ()
    found = program.names.lookup(user.name, user)
    calls = re.findall(rf"(?<![\w.>]){re.escape(user.name)}\s*[(<]", user.definition.text)
    return found if len(found) > 1 and len(calls) > 1 else ()


def _is_word(character: str) -> bool:
    return character.isalnum() or character == "_"


def _is_local(program: Program, name: str, found: Symbols, user: Symbol) -> bool:
    """Whether a bare name that could mean something global is only a local of the same name."""
    kind = found[-1].kind
    if user.kind is not Kind.FUNCTION or kind not in (Kind.FUNCTION, Kind.VARIABLE, Kind.CONSTANT):
        return False
    text = user.definition.text
    at = text.find(name)
    while at > 0 and (
        _is_word(text[at - 1]) or _is_word(text[at + len(name) : at + len(name) + 1])
    ):
        at = text.find(name, at + 1)
    # A local is declared where it first appears. In a template library that has to be enough.
    if program.specifiers.space(user) != KERNEL and (user.definition.template or user.owner):
        is_declared = _AFTER_TYPE.search(text[max(at - 40, 0) : at])
        # `n * WIDTH` looks like a declaration too.
        return is_declared is not None and (kind is Kind.FUNCTION or is_declared[0].isspace())
    body = program.body(user)
    return body.declares(name) and all(map(body.binding, body.named(name)))
