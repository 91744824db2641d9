"""Finds the functions whose declaration and definition name different sides to run on."""

import re
from collections.abc import Iterator

from cudascope.analysis.kernel_context import KernelContext
from cudascope.model.index import ALIAS, FUNCTION, OTHER, PROTOTYPE, TYPE
from cudascope.program.files import File, Symbol
from cudascope.program.preprocessor.options import tests_before
from cudascope.program.resolve.parameters import parameter_types
from cudascope.program.source_text import is_qualified, text_of

_HOST, _DEVICE = frozenset({"__host__"}), frozenset({"__device__"})
_NEGATED = re.compile(r"!defined\(\w+\)")
#: With more namesakes than this, which of them a declaration means isn't worked out.
_MOST_NAMESAKES = 128


def differing_definitions(context: KernelContext, declaration: Symbol) -> Iterator[Symbol]:
    """Clang takes a free function for the host and one for the device as two overloads."""
    program, declared = context.program, sides(context, declaration)
    namesakes = program.named(declaration.name)
    # `= default` makes it a definition.
    is_complete = declaration.definition.header.endswith(("default", "delete"))
    if not declared or is_complete or len(namesakes) > _MOST_NAMESAKES:
        return
    below = program.includes.below
    rivals = [
        each
        for each in namesakes
        if _is_same_scope(each, declaration)
        and (below[each.file] & declaration.file.bit or below[declaration.file] & each.file.bit)
    ]
    for function in (each for each in rivals if each.kind is FUNCTION and not each.expansion):
        defined = sides(context, function)
        if not defined or defined == declared or _is_in_class(function):
            continue
        if not declaration.owner and _HOST | _DEVICE not in (defined, declared):
            continue
        taken = _parameters(function)
        others = (r for r in rivals if r.kind is PROTOTYPE and sides(context, r) in (defined, None))
        is_declared = any(len(_parameters(each)) == len(taken) for each in others)
        is_same = not is_declared and _parameters(declaration) == taken
        if not is_same or _are_exclusive(context, declaration, function):
            continue
        if not any(map(_follows_loose_specifiers, (declaration, function))):
            yield function


def sides(context: KernelContext, function: Symbol) -> frozenset[str] | None:
    """The specifiers that it has itself. None for a kernel, and where a word may hide some."""
    return sides_among(context, function.definition.header.split(), function.file)


def sides_among(context: KernelContext, words: list[str], file: File) -> frozenset[str] | None:
    """As `sides`, for the words before a function's name."""
    program = context.program
    found = program.specifiers.among(words, file)
    macros = (word for word in words if word.isupper() and len(word) > 1)
    is_hidden = any(not program.named(word) for word in macros)
    if is_hidden or "friend" in words or not found.isdisjoint(("__global__", "constexpr")):
        return None
    return found & (_HOST | _DEVICE) or _HOST


def differing_template(
    context: KernelContext, name: str, words: list[str], file: File
) -> Symbol | None:
    """The template of an instantiation or a specialisation, if none has the sides in `words`."""
    namesakes = context.program.named(name)
    if len(namesakes) > _MOST_NAMESAKES:
        return None
    visible = context.program.includes.below[file]
    templates = [
        each
        for each in namesakes
        if each.kind in (FUNCTION, PROTOTYPE) and each.definition.template not in ("", "<>")
        if not each.owner and visible & each.file.bit
    ]
    given = sides_among(context, words, file) if templates else None
    if not given or any(sides(context, each) in (given, None) for each in templates):
        return None
    return None if any(map(_follows_loose_specifiers, templates)) else templates[0]


def _is_same_scope(one: Symbol, other: Symbol) -> bool:
    """A definition may omit the outer scopes that a using-directive supplies."""
    shorter, longer = sorted((one.scope, other.scope), key=len)
    return shorter == longer or longer.endswith(f"::{shorter}")


def _are_exclusive(context: KernelContext, one: Symbol, other: Symbol) -> bool:
    """Whether they need opposite results of one `#if` test, so that no build sees both."""

    def tests(symbol: Symbol) -> Iterator[tuple[str, bool]]:
        file = symbol.file
        for index, wanted in tests_before(file, context.conditions.branch_at(file, symbol.at)):
            test = file.unit.branches[index].test
            yield (test[1:], not wanted) if _NEGATED.fullmatch(test) else (test, wanted)

    return not {(test, not wanted) for test, wanted in tests(one)}.isdisjoint(tests(other))


def _follows_loose_specifiers(function: Symbol) -> bool:
    """An `#if` with a type in it may stand between a function and its specifiers."""
    earlier = (each for each in function.file.symbols if each.at < function.at and not each.owner)
    last = max(earlier, key=lambda each: each.at, default=None)
    if last is None or last.kind not in (TYPE, ALIAS, OTHER):
        return False
    return text_of(last).lstrip().startswith(("__host__", "__device__"))


def _is_in_class(function: Symbol) -> bool:
    return function.owner is not None and not is_qualified(function)


def _parameters(function: Symbol) -> list[str]:
    function.note_read()
    return parameter_types(function.untracked_definition)
