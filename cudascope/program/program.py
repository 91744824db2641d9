"""The linked program."""

import posixpath
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from cudascope.frontend.units import code_of
from cudascope.model.assessment import BlindSpot
from cudascope.model.index import Definition, Kind, Unit
from cudascope.model.settings import Settings
from cudascope.program.body import Body
from cudascope.program.conditions import LENIENT, STRICT, Conditions
from cudascope.program.files import DEVICE, HOST, KERNEL, Expansion, File, Symbol
from cudascope.program.includes import IncludeResolver, Includes
from cudascope.program.kernels import KernelDefinition, find_kernels
from cudascope.program.mentions import Mentions
from cudascope.program.names import Names
from cudascope.program.ported import port_sources, set_apart
from cudascope.program.scope import mark_counted
from cudascope.program.specifiers import Specifiers
from cudascope.program.written import expand_writers
from cudascope.sources.kinds import OUTSIDE, Scopes
from cudascope.sources.tree import Tree
from cudascope.targets import Platform


class Program:
    """`kernels` holds those in counted files, and `left_out` the rest."""

    def __init__(
        self,
        tree: Tree,
        units: Mapping[str, Unit],
        resolver: IncludeResolver,
        settings: Settings,
        targets: Sequence[Platform],
    ) -> None:
        self.settings = settings
        #: Files in no language that is read, such as the sources of an existing port.
        self.other_files = tree.other_files
        self.blind_spots: list[BlindSpot] = []
        scopes, inside = Scopes(settings), set(tree.files)
        self.files = [
            File(number, path, units[path], scopes.of(path) if path in inside else OUTSIDE)
            for number, path in enumerate(sorted(units))
        ]
        #: By id. One that a macro's expansion replaced is still here, but in no file's list.
        self.symbols: list[Symbol] = []
        for file in self.files:
            file.symbols = self._symbols(file, file.unit.definitions)
        self.includes = Includes(self.files, resolver)
        self.names = Names(self.files, self.includes)
        self._expand_macros()
        self.specifiers = Specifiers(self.names)
        self.conditions = Conditions(self.names, self.includes, targets, settings.defines)
        self.mentions = Mentions(symbol for file in self.files for symbol in file.symbols)
        self._bodies: dict[Symbol, Body] = {}
        self._modes: dict[Symbol, int] = {}
        self._options: dict[File, str] = {}
        every = find_kernels(
            (symbol for file in self.files for symbol in file.symbols),
            self.specifiers,
            self.conditions,
        )
        with_kernels = {kernel.symbol.file for kernel in every}
        #: The sources of existing ports, each with its target's family.
        self.ported = port_sources(self.files, self.other_files, self.includes, self.conditions)
        set_apart(self.ported, self.files, with_kernels, scopes)
        self.scope, self.notes = mark_counted(
            self.files,
            with_kernels,
            settings,
            self.includes,
            self.names,
            tree.single_file,
        )
        self.kernels: list[KernelDefinition] = [k for k in every if k.symbol.file.counted]
        self.left_out = [kernel for kernel in every if not kernel.symbol.file.counted]

    def _symbols(
        self, file: File, definitions: Sequence[Definition], expansion: Expansion | None = None
    ) -> list[Symbol]:
        first = len(self.symbols)
        made = [Symbol(i, file, each, expansion) for i, each in enumerate(definitions, first)]
        self.symbols += made
        return made

    def _expand_macros(self) -> None:
        replaced: dict[Symbol, list[Symbol]] = {}
        for use, definitions, expansion in list(expand_writers(self.symbols, self.names)):
            if definitions is None:
                reason = "a macro that may write kernels expands past the size limit"
                self.blind_spots.append(
                    BlindSpot("unparsed", use.file.path, use.file.line(use.at), reason)
                )
            else:
                replaced[use] = self._symbols(use.file, definitions, expansion)
        for file in {use.file for use in replaced}:
            file.symbols = [new for old in file.symbols for new in replaced.get(old, (old,))]
        if replaced:
            self.names = Names(self.files, self.includes)

    def body(self, symbol: Symbol) -> Body:
        body = self._bodies.get(symbol)
        if body is None:
            body = self._bodies[symbol] = Body(symbol, code_of(symbol.definition))
        return body

    def users(self, targets: Iterable[Symbol]) -> list[Symbol]:
        """The definitions that may name one of the targets, judged without reading their IR."""
        by_name: dict[str, set[Symbol]] = {}
        for target in targets:
            by_name.setdefault(target.name, set()).add(target)
        found: set[Symbol] = set()
        for name, wanted in by_name.items():
            has_member = any(map(self.names.is_member, wanted))
            for mention, users in self.mentions.spelled(name):
                spelling = mention[: mention.rindex(name) + len(name)]
                for user in users:
                    if user not in found:
                        named = self.names.lookup(spelling.lstrip(":"), user)
                        # The class behind `a.f` or `T::f` is only known from the IR.
                        is_open = has_member and not named and spelling != name
                        if is_open or not wanted.isdisjoint(named):
                            found.add(user)
        return sorted(found, key=lambda symbol: symbol.id)

    def lowered(self) -> list[Body]:
        """The definitions that have been read so far."""
        return list(self._bodies.values())

    def count_launched(self, launched: set[KernelDefinition]) -> None:
        """A kernel outside the scanned path counts if the scanned code launches it."""
        outside = [kernel for kernel in self.left_out if kernel.symbol.file.scope == OUTSIDE]
        self.kernels += [kernel for kernel in outside if kernel in launched]
        self.kernels.sort(key=lambda kernel: (kernel.symbol.file.path, kernel.symbol.at))
        self.left_out = [kernel for kernel in self.left_out if kernel.symbol.file.scope != OUTSIDE]

    @cached_property
    def kernel_numbers(self) -> dict[Symbol, int]:
        return {s: number for number, kernel in enumerate(self.kernels) for s in kernel.symbols}

    def branch_mask(self, symbol: Symbol, at: int | None = None) -> int:
        """The configurations whose preprocessor keeps a symbol, or an offset in its IR.

        A function that the project's own switches turn off still has to be ported, so inside it
        those switches count as unknown.
        """
        conditions, file = self.conditions, symbol.file
        if symbol not in self._modes:
            may_be_off = symbol.kind is Kind.FUNCTION or not conditions.at(file, -1)
            is_off = may_be_off and not conditions.at(file, symbol.at)
            self._modes[symbol] = LENIENT if is_off else STRICT
        offset = symbol.at if at is None or symbol.expansion else at
        return conditions.at(file, offset, self._modes[symbol])

    def compiled(self, symbol: Symbol, at: int | None = None) -> int:
        """As `branch_mask`, but a function counts only in the pass that runs it."""
        conditions, mask = self.conditions, self.branch_mask(symbol, at)
        if symbol.kind is Kind.FUNCTION:
            space = self.specifiers.space(symbol)
            if space in (KERNEL, DEVICE):
                return mask & conditions.device
            if space == HOST and mask & conditions.host and symbol not in self.lambda_hosts:
                return mask & conditions.host
        return mask

    @cached_property
    def lambda_hosts(self) -> set[Symbol]:
        """The functions that may hold a device lambda."""
        return {s for s in self.mentions.of(["__device__"]) if s.kind is Kind.FUNCTION}

    def option(self, symbol: Symbol, at: int | None = None) -> str:
        """The build switch that turns on a symbol, or an offset in its IR; "" if none does."""
        offset = symbol.at if at is None or symbol.expansion else at
        return self.file_option(symbol.file) or self.conditions.option(symbol.file, offset)

    def file_option(self, file: File) -> str:
        """A header is optional if every include of it is; a source file, if its header is."""
        if file not in self._options:
            self._options[file] = ""
            stem = _stem(file)
            users = self.includes.includers[file] or [
                use
                for header in self.includes.direct[file]
                if _stem(header) == stem
                for use in self.includes.includers[header]
            ]
            options = []
            for user, include in users:
                if user.counted and _stem(user) != stem:
                    options.append(
                        self.conditions.option(user, include.at) or self.file_option(user)
                    )
                    if not options[-1]:
                        break
            self._options[file] = min(options, default="")
        return self._options[file]


def _stem(file: File) -> str:
    return posixpath.basename(file.path).partition(".")[0]
