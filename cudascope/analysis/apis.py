"""Finds each use of the runtime, the driver and the libraries. A project's own name is none."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from cudascope.analysis.imports import Imports
from cudascope.analysis.occurrences import offsets
from cudascope.model import ir
from cudascope.model.index import Kind
from cudascope.program.files import Symbol
from cudascope.program.flow import Flow, Frame, is_value
from cudascope.program.program import Program
from cudascope.targets import CORE_LIBRARIES, ApiName, lookup

#: Fewer definitions than this in a namespace only extend a library.
_LIBRARY_SYMBOLS = 500
_MAX_ALIASES = 4
_NO_CODE = (Kind.OTHER, Kind.PROTOTYPE, Kind.TYPE)


class Mention(NamedTuple):
    """A definition that spells an API's name. It is known from the index, without any IR."""

    api: ApiName
    spelling: str
    symbol: Symbol
    mask: int


class ApiUse(NamedTuple):
    """`mask` holds the configurations in which the project doesn't redefine the name."""

    api: ApiName
    name: ir.Name
    frame: Frame
    mask: int

    @property
    def call(self) -> ir.Call | None:
        return _call_of(self.name, self.frame)


class ApiPlace(NamedTuple):
    """As `ApiUse`, with offsets in place of IR."""

    api: ApiName
    symbol: Symbol
    at: int
    end: int
    mask: int


class ApiCall(NamedTuple):
    """A call of the function `name`. `aliases` are the macros that it is spelled through."""

    name: str
    call: ir.Call
    frame: Frame
    mask: int
    aliases: tuple[Symbol, ...] = ()


def native_mask(flow: Flow, name: ir.Name, frame: Frame) -> int:
    """The configurations in which a name is not the project's own."""
    meaning = flow.meaning(name, frame)
    return 0 if meaning.locals else unshimmed(flow.program, name.id, meaning.symbols)


def unshimmed(program: Program, name: str, definitions: Iterable[Symbol]) -> int:
    """The configurations that are left with NVIDIA's name, given the project's definitions of it.

    A shim for one target leaves it on the others. A definition that nvcc may see makes the name
    the project's own, unless it can only be a fallback for old toolkits or a build without CUDA.
    """
    conditions = program.conditions
    left = conditions.everywhere
    for symbol in definitions:
        if symbol.kind is Kind.PROTOTYPE:
            continue
        mask = program.branch_mask(symbol)
        if not mask & conditions.cuda:
            left &= ~mask
        elif not _is_fallback(program, name, symbol):
            return 0
    return left


def _is_fallback(program: Program, name: str, symbol: Symbol) -> bool:
    if name.startswith("__"):
        return True
    conditions, api = program.conditions, lookup(name)
    truth = conditions.truth(symbol.file, conditions.branch_at(symbol.file, symbol.at))
    return api is not None and api.listed and not truth.sure & conditions.cuda


class ApiUses:
    """Reading IR costs time, so callers say which names they want."""

    def __init__(self, flow: Flow, is_analysed: Callable[[Symbol], bool]) -> None:
        self._flow = flow
        self._program = flow.program
        self._is_analysed = is_analysed

    def where(self, wanted: Callable[[ApiName], bool]) -> list[ApiUse]:
        """The uses of the names that pass a test, in source order."""
        apis = {api for api in self._apis if wanted(api)}
        found = [use for each in self.mentions if each.api in apis for use in self._uses(each)]
        return sorted(found, key=lambda use: (use.frame.symbol.id, use.name.at))

    @cached_property
    def places(self) -> list[ApiPlace]:
        """Every use. CUDA's plain names are in nearly all functions, and need no parsing."""
        uses = self.where(lambda api: not _is_plain(api))
        return [ApiPlace(u.api, u.frame.symbol, u.name.at, u.name.end, u.mask) for u in uses] + [
            ApiPlace(api, symbol, at, at + len(spelling), mask)
            for api, spelling, symbol, mask in self.mentions
            if _is_plain(api)
            for at in offsets(spelling, symbol)
        ]

    def calls(self, names: Collection[str], *, overloaded: bool = False) -> list[ApiCall]:
        """The calls of some plain functions, also through `#define gpuFree cudaFree`.

        With `overloaded`, the project's functions of the same name are for the caller to weigh.
        """
        found: list[ApiCall] = []
        for symbol in self._code_with(names):
            frame = self._flow.frame(symbol)
            for name in (n for word in sorted(names) for n in frame.body.named(word)):
                meaning = self._flow.meaning(name, frame)
                rivals = [s for s in meaning.symbols if s.kind is Kind.MACRO or not overloaded]
                if not meaning.locals and (not name.owner or meaning.symbols):
                    mask = unshimmed(self._program, name.id, rivals)
                    found += self._calls_at(name.id, name, frame, mask, ()) if mask else ()
        return sorted(found, key=lambda each: (each.frame.symbol.id, each.call.at))

    def _calls_at(
        self, api: str, name: ir.Name, frame: Frame, mask: int, aliases: tuple[Symbol, ...]
    ) -> Iterator[ApiCall]:
        macro = frame.symbol
        if call := _call_of(name, frame):
            yield ApiCall(api, call, frame, mask, aliases)
        elif macro.kind is Kind.MACRO and is_value(macro) and frame.body.value is name:
            mask &= self._program.branch_mask(macro)
            for user in self._code_with([macro.name]) if len(aliases) < _MAX_ALIASES else ():
                outer = self._flow.frame(user)
                for use in outer.body.named(macro.name):
                    if macro in self._flow.meaning(use, outer).symbols:
                        yield from self._calls_at(api, use, outer, mask, (macro, *aliases))

    def _code_with(self, words: Iterable[str]) -> list[Symbol]:
        found = self._program.mentions.of(words)
        return [s for s in found if s.kind not in _NO_CODE and self._is_analysed(s)]

    @cached_property
    def mentions(self) -> list[Mention]:
        found: dict[tuple[Symbol, str], Mention] = {}
        for word in self._program.mentions.spellings():
            spelling = word.rstrip("(").lstrip(":")
            if self._may_be_api(spelling):
                for user in self._program.mentions.exactly(word):
                    if user.kind not in _NO_CODE and self._is_analysed(user):
                        made = self._mention(spelling, user)
                        found.update({(user, spelling): made} if made else {})
        return sorted(found.values(), key=lambda each: (each.symbol.id, each.spelling))

    @cached_property
    def _apis(self) -> set[ApiName]:
        return {mention.api for mention in self.mentions}

    @cached_property
    def _namespaces(self) -> tuple[frozenset[str], frozenset[str]]:
        """The libraries whose source this is, and those of which it holds a vendored copy."""
        sizes: dict[bool, Counter[str]] = {False: Counter(), True: Counter()}
        for file in self._program.files:
            sizes[file.scope == "vendored"].update(s.scope.partition("::")[0] for s in file.symbols)
        own, vendored = (
            # Frameworks have a namespace `cuda` too.
            frozenset(n for n, size in counts.items() if size >= _LIBRARY_SYMBOLS) - {"", "cuda"}
            for counts in sizes.values()
        )
        return own, vendored

    @cached_property
    def _imports(self) -> Imports:
        return Imports(self._program, self._namespaces[0])

    def _may_be_api(self, spelling: str) -> bool:
        if not spelling[:1].isidentifier() or spelling.partition("::")[0] in self._namespaces[0]:
            return False
        return bool(lookup(spelling)) or self._imports.may_shorten(spelling)

    def _mention(self, spelling: str, user: Symbol) -> Mention | None:
        program = self._program
        api, mask = self._meaning(spelling, user)
        if api is None:
            return None
        definitions = program.names.lookup(spelling, user)
        if user.file.scope == "vendored":
            if api.name.partition("::")[0] in self._namespaces[1]:
                return None
        elif api.listed or "::" in api.name:
            definitions = tuple(s for s in definitions if s.file.scope != "vendored")
        mask &= unshimmed(program, spelling, (s for s in definitions if not _is_import(s)))
        return Mention(api, spelling, user, mask) if mask else None

    def _meaning(self, spelling: str, user: Symbol) -> tuple[ApiName | None, int]:
        """The API that a spelling stands for in a definition, and where it does."""
        found, mask = None, 0
        for each in self._imports.in_force(spelling, user):
            api = lookup(each.applied(spelling))
            if api and found in (None, api):
                found, mask = api, mask | each.mask
        if found is None:
            found, mask = lookup(spelling), self._program.conditions.everywhere
        namespace, separator, _ = spelling.partition("::")
        for shim in self._program.names.lookup(namespace, user) if separator else ():
            # As `namespace cub = hipcub;` does for one target.
            where = self._program.branch_mask(shim)
            mask &= -1 if where & self._program.conditions.cuda else ~where
        return found, mask

    def _uses(self, mention: Mention) -> Iterator[ApiUse]:
        frame = self._flow.frame(mention.symbol)
        body = frame.body
        first, *rest = mention.spelling.split("::")
        for name in body.named(rest[-1] if rest else first):
            is_hidden = any(isinstance(each, ir.Decl) for each in body.visible(first, name.at))
            is_spelled = name.qualified == mention.spelling and not is_hidden
            if is_spelled and _is_plausible(mention.api, name, frame):
                yield ApiUse(mention.api, name, frame, mention.mask)


def _is_plain(api: ApiName) -> bool:
    return api.library in CORE_LIBRARIES and "::" not in api.name


def _is_import(symbol: Symbol) -> bool:
    """`using cub::BlockScan;` brings a name in, and doesn't define it."""
    return symbol.kind is Kind.ALIAS and symbol.definition.header.startswith("using")


def _call_of(name: ir.Name, frame: Frame) -> ir.Call | None:
    parent = frame.body.parents.get(name)
    return parent if isinstance(parent, ir.Call) and parent.callee is name else None


def _is_plausible(api: ApiName, name: ir.Name, frame: Frame) -> bool:
    """An import uses nothing, and a name known only by its prefix may be somebody's variable."""
    parent = frame.body.parents.get(name)
    holder = frame.body.parents.get(parent) if isinstance(parent, ir.Type) else None
    if isinstance(holder, ir.Alias) and not name.args and holder.name in ("", name.id):
        return False
    if api.listed or name.owner or api.kind == "constant" or frame.body.value is name:
        return True
    return isinstance(parent, ir.Type) or _call_of(name, frame) is not None
