"""Finds each use of the runtime, the driver and the libraries, leaving out the project's names."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from cudascope.analysis.apis.spellings import CALLS_NOTHING, api_spellings, is_plain
from cudascope.analysis.kernel_context import KernelContext
from cudascope.analysis.semantics.frames import Frame
from cudascope.analysis.semantics.resolver import is_value
from cudascope.analysis.semantics.shims import unshimmed
from cudascope.model import ir, limits
from cudascope.model.bitsets import ConfigSet
from cudascope.model.index import Kind
from cudascope.program.files import Symbol
from cudascope.program.word_index import BY_PLACE
from cudascope.targets import ApiName, lookup


class Mention(NamedTuple):
    """A definition that spells an API's name. It is known from the index, without any IR."""

    api: ApiName
    spelling: str
    symbol: Symbol
    mask: ConfigSet
    places: list[tuple[int, int]]


class ApiReference(NamedTuple):
    """`mask` holds the configurations in which the project doesn't redefine the name."""

    api: ApiName
    name: ir.Name
    frame: Frame
    mask: ConfigSet

    @property
    def call(self) -> ir.Call | None:
        return _call_of(self.name, self.frame)


class ApiPlace(NamedTuple):
    """As `ApiReference`, with offsets in place of IR. `mask` holds only where it is compiled."""

    api: ApiName
    symbol: Symbol
    at: int
    end: int
    mask: ConfigSet


class ApiCall(NamedTuple):
    """A call of the function `name`. `aliases` are the macros that it is spelled through."""

    name: str
    call: ir.Call
    frame: Frame
    mask: ConfigSet
    aliases: tuple[Symbol, ...] = ()


class ApiUses:
    """The uses of API names. Reading IR costs time, so callers say which names they want."""

    def __init__(self, context: KernelContext) -> None:
        self._resolver = context.resolver
        self._program = context.program
        self._is_analysed = context.is_analysed
        self._spellings = api_spellings(context)

    def mentions(self, wanted: Callable[[ApiName], object]) -> list[Mention]:
        """The mentions of the names that pass a test, in source order."""
        apis = [api for api in map(lookup, self._spellings) if api and wanted(api)]
        found = [Mention(api, *each[1:]) for api in apis for each in self._spellings[api.name]]
        return sorted(found, key=lambda each: (BY_PLACE(each.symbol), each.spelling))

    def where(self, wanted: Callable[[ApiName], bool]) -> list[ApiReference]:
        """The uses of the names that pass a test, in source order."""
        found = [use for each in self.mentions(wanted) for use in self._uses(each)]
        return sorted(found, key=lambda use: (BY_PLACE(use.frame.symbol), use.name.at))

    @cached_property
    def places(self) -> list[ApiPlace]:
        """Every use. Plain CUDA names are in nearly all functions, so are found without parsing."""
        compiled = self._program.compiled
        return [
            ApiPlace(api, f.symbol, name.at, name.end, mask & compiled(f.symbol, name.at))
            for api, name, f, mask in self.where(lambda api: not is_plain(api))
        ] + [
            ApiPlace(api, symbol, at, at + len(spelling), mask & where)
            for api, spelling, symbol, mask, places in self.mentions(is_plain)
            for at, where in places
        ]

    def calls(self, names: Collection[str], *, overloaded: bool = False) -> list[ApiCall]:
        """The calls of some plain functions, also through `#define gpuFree cudaFree`.

        With `overloaded`, calls that may go to the project's own function of that name are kept
        too, and so are those that a macro only renames for HIP, since their arguments stay.
        """
        found: list[ApiCall] = []
        for symbol in self._code_with(names):
            frame = self._resolver.frame(symbol)
            for name in (n for word in sorted(names) for n in frame.body.named(word)):
                meaning = self._resolver.resolve(name, frame)
                rivals = [s for s in meaning.symbols if not overloaded or _takes_over(s)]
                if not meaning.locals and (not name.owner or meaning.symbols):
                    mask = unshimmed(self._program, name.id, rivals)
                    found += self._calls_at(name.id, name, frame, mask, ()) if mask else ()
        return sorted(found, key=lambda each: (BY_PLACE(each.frame.symbol), each.call.at))

    def _calls_at(
        self, api: str, name: ir.Name, frame: Frame, mask: ConfigSet, aliases: tuple[Symbol, ...]
    ) -> Iterator[ApiCall]:
        macro = frame.symbol
        if call := _call_of(name, frame):
            yield ApiCall(api, call, frame, mask, aliases)
        elif macro.kind is Kind.MACRO and is_value(macro) and frame.body.value is name:
            mask &= self._program.branch_mask(macro)
            if len(aliases) == limits.WALK_DEPTH:
                macro.note_cut_short()
                return
            for user in self._code_with([macro.name]) if macro not in aliases else ():
                outer = self._resolver.frame(user)
                for use in outer.body.named(macro.name):
                    if macro in self._resolver.resolve(use, outer).symbols:
                        yield from self._calls_at(api, use, outer, mask, (macro, *aliases))

    def _code_with(self, words: Iterable[str]) -> list[Symbol]:
        found = self._program.mentions.of(words)
        return [s for s in found if s.kind not in CALLS_NOTHING and self._is_analysed(s)]

    def _uses(self, mention: Mention) -> Iterator[ApiReference]:
        frame = self._resolver.frame(mention.symbol)
        body = frame.body
        first, *rest = mention.spelling.split("::")
        for name in body.named(rest[-1] if rest else first):
            is_hidden = any(isinstance(each, ir.Decl) for each in body.visible(first, name.at))
            is_spelled = name.qualified == mention.spelling and not is_hidden
            if is_spelled and _is_plausible(mention.api, name, frame):
                yield ApiReference(mention.api, name, frame, mention.mask)


def _takes_over(rival: Symbol) -> bool:
    """Whether it is a macro that does more than `#define cudaFree hipFree`."""
    renamed = "hip" + rival.name.removeprefix("cuda")
    return rival.kind is Kind.MACRO and rival.definition.mentions != renamed


def _call_of(name: ir.Name, frame: Frame) -> ir.Call | None:
    parent = frame.body.parents.get(name)
    return parent if isinstance(parent, ir.Call) and parent.callee is name else None


def _is_plausible(api: ApiName, name: ir.Name, frame: Frame) -> bool:
    """Whether a name is a use: not an import, nor a variable that merely has an API's prefix."""
    parent = frame.body.parents.get(name)
    holder = frame.body.parents.get(parent) if isinstance(parent, ir.Type) else None
    if isinstance(holder, ir.Alias) and not name.args and holder.name in ("", name.id):
        return False
    if api.listed or name.owner or api.kind == "constant" or frame.body.value is name:
        return True
    return isinstance(parent, ir.Type) or _call_of(name, frame) is not None
