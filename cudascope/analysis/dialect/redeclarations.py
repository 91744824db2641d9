"""Finds the functions whose declaration and definition name different sides to run on."""

import re
from collections import defaultdict
from collections.abc import Iterator

from cudascope.analysis.kernel_context import KernelContext
from cudascope.incremental.query import query
from cudascope.model import limits
from cudascope.model.index import ALIAS, FUNCTION, OTHER, PROTOTYPE, TYPE
from cudascope.program.files import File, Symbol
from cudascope.program.namesakes import Namesakes
from cudascope.program.preprocessor.options import tests_before
from cudascope.program.resolve.parameters import parameter_types
from cudascope.program.source_text import is_qualified, text_of
from cudascope.program.walks import alternatives

_HOST, _DEVICE = frozenset({"__host__"}), frozenset({"__device__"})
_NEGATED = re.compile(r"!defined\(\w+\)")


def differing_definitions(context: KernelContext, declaration: Symbol) -> Iterator[Symbol]:
    """Clang takes a free function for the host and one for the device as two overloads."""
    program, declared = context.program, sides(context, declaration)
    # `= default` makes it a definition.
    if not declared or declaration.definition.header.endswith(("default", "delete")):
        return
    includes, file = program.includes, declaration.file
    namesakes = _functions_named(context, declaration.name).get(_innermost(declaration))
    near = namesakes.within(includes.below[file] | includes.around[file]) if namesakes else ()
    if len(near) > limits.READERS:
        declaration.note_cut_short()
        return
    rivals = [
        each
        for each in near
        if _is_same_scope(each, declaration)
        and (includes.below[each.file] & file.bit or includes.below[file] & each.file.bit)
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
    visible = context.program.includes.below[file]
    found = _templates_named(context, name).within(visible)
    templates = alternatives(found[0], found, limits.READERS) if found else ()
    given = sides_among(context, words, file) if templates else None
    if not given or any(sides(context, each) in (given, None) for each in templates):
        return None
    return None if any(map(_follows_loose_specifiers, templates)) else templates[0]


@query
def _functions_named(context: KernelContext, name: str) -> dict[str, Namesakes]:
    """By their innermost scope, since thousands of classes may each have a `size`."""
    found: dict[str, Namesakes] = defaultdict(Namesakes)
    for each in context.program.named(name):
        if each.kind in (FUNCTION, PROTOTYPE):
            found[_innermost(each)].symbols.append(each)
    return dict(found)


@query
def _templates_named(context: KernelContext, name: str) -> Namesakes:
    """The function templates outside classes."""
    free = (
        s for s in context.program.named(name) if s.kind in (FUNCTION, PROTOTYPE) and not s.owner
    )
    return Namesakes(each for each in free if each.definition.template not in ("", "<>"))


def _innermost(symbol: Symbol) -> str:
    return symbol.scope.rpartition("::")[2]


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
