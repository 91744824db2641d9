"""Finds the build switch that code or a size needs, where no `#if` stands around it."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from cudascope.analysis.apis.occurrences import offsets
from cudascope.analysis.semantics.context import SemanticContext
from cudascope.analysis.semantics.frames import Frame
from cudascope.analysis.semantics.provenance import names_behind
from cudascope.model import ir
from cudascope.model.index import FUNCTION, MACRO
from cudascope.program.files import Symbol
from cudascope.program.scc import components

#: A macro's body that is blank, `(void)0` or an empty loop.
_NOTHING = re.compile(r"(?>[\s\\(){};0]++|\b(?:void|do|while|false)\b)*+")


def shared_by(options: Iterable[str]) -> str:
    """A switch for several places, or "" if one of them needs none."""
    found = []
    for option in options:
        if not option:
            return ""
        found.append(option)
    return min(found, default="")


class Switches:
    def __init__(self, context: SemanticContext) -> None:
        self._context = context
        self._program = context.program
        self._of_macros: dict[Symbol, str] = {}

    def of_macro(self, macro: Symbol) -> str:
        """The switch that every use of a macro stands under."""
        known = self._of_macros

        def wrappers(inner: Symbol) -> Iterator[Symbol]:
            users = (user for user, option in self._uses(inner) if not option)
            return (user for user in users if user.kind is MACRO and user not in known)

        # A use in another macro stands for that macro's uses, so the outermost are settled first.
        for group in components([] if macro in known else [macro], wrappers):
            for each in group:
                options = (option or known.get(user, "") for user, option in self._uses(each))
                is_tested = each.name in self._program.conditions.tested
                known[each] = "" if is_tested else shared_by(options)
        return known[macro]

    def _uses(self, macro: Symbol) -> Iterator[tuple[Symbol, str]]:
        """For each use of a macro, the definition that it is in and the switch that it needs."""
        for user in self._program.mentions.of([macro.name]):
            for at in offsets(macro.name, user) if user.name != macro.name else ():
                yield user, self._program.option(user, at)

    def of_argument(self, function: Symbol, at: int) -> str | None:
        """The switch that makes a macro such as `IF_STATS(count())` keep the code at an offset.

        None if the macro drops it in every build.
        """
        if function.kind is not FUNCTION or function not in self._calling_empty:
            return ""
        program = self._program
        for call in program.body(function).all(ir.Call):
            if call.name in self._empty and call.callee.end <= at < call.end:
                macros = program.names.macros(call.name, function.file)
                # An empty stand-in for another compiler, or for a built-in, drops nothing here.
                cuda = [m for m in macros if program.branch_mask(m) & program.conditions.cuda]
                keeping = [macro for macro in cuda if not _is_empty(macro)]
                if len(keeping) < len(cuda):
                    is_sure = any(not program.conditions.text(m.file, m.at) for m in cuda)
                    return None if is_sure and not keeping else self._needed(keeping)
        return ""

    def _needed(self, macros: Iterable[Symbol]) -> str:
        return shared_by(map(self._program.option, macros))

    @cached_property
    def _empty(self) -> set[str]:
        return {macro.name for macro in self._program.macros.all if _is_empty(macro)}

    @cached_property
    def _calling_empty(self) -> set[Symbol]:
        return self._program.mentions.among(self._empty)

    def of_largest(self, node: ir.Node, frame: Frame) -> str:
        """The switch that makes a constant or a type in an expression larger than by default."""
        resolver = self._context.resolver
        for name, scope in names_behind(resolver, node, frame):
            rivals = resolver.resolve(name, scope).symbols
            sizes = [(self._size(s), self._program.option(s)) for s in rivals] if rivals[1:] else []
            usual = [size for size, option in sizes if not option]
            if usual and max(sizes)[0] > max(usual):
                return max(sizes)[1]
        return ""

    def _size(self, symbol: Symbol) -> int:
        """A constant's value, or the bytes in a type; 0 if unknown."""
        if symbol.kind is FUNCTION:
            return 0
        context, frame = self._context, self._context.resolver.frame(symbol)
        found = list(context.values.of(frame.body.value, frame)) if frame.body.value else []
        for item in frame.body.code.body.items[:1] if not any(found) else ():
            found += context.types.size_of(item.type if isinstance(item, ir.Alias) else item, frame)
        return max((each for each in found if isinstance(each, int)), default=0)


def _is_empty(macro: Symbol) -> bool:
    definition = macro.untracked_definition
    return bool(definition.header and _NOTHING.fullmatch(definition.text))
