"""The linked program."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice

from cudascope.frontend.units import decoded
from cudascope.incremental.trace import Trace
from cudascope.model.assessment import BlindSpot
from cudascope.model.bitsets import ConfigSet
from cudascope.model.index import FUNCTION, PROTOTYPE
from cudascope.model.settings import Settings
from cudascope.program.body import Body
from cudascope.program.builds.facts import BuildFacts
from cudascope.program.builds.unbuilt import unbuilt_files
from cudascope.program.existing_ports import port_sources, set_apart
from cudascope.program.files import (
    DEVICE,
    HOST,
    ID_STRIDE,
    KERNEL,
    File,
    Symbol,
    file_ids,
    is_instantiation,
)
from cudascope.program.functors import Functors
from cudascope.program.ir_cache import IrCache
from cudascope.program.kernels import KernelDefinition, KernelList, find_kernels
from cudascope.program.layout import LayoutPart
from cudascope.program.preprocessor.conditions import LENIENT, STRICT, Conditions
from cudascope.program.preprocessor.includes import Includes
from cudascope.program.preprocessor.macro_expansion import Written, expand_writers, find_writers
from cudascope.program.preprocessor.macros import Macros
from cudascope.program.preprocessor.options import Options
from cudascope.program.preprocessor.pasted_apis import spell_pasted_apis
from cudascope.program.preprocessor.revisions import Revision, revise
from cudascope.program.preprocessor.specifiers import Specifiers
from cudascope.program.preprocessor.whole_macros import split_heads
from cudascope.program.resolve.lookup import Names, Symbols
from cudascope.program.resolve.redeclarations import device_declarations
from cudascope.program.scope import mark_counted
from cudascope.program.sources import Sources
from cudascope.program.word_index import BY_PLACE, WordIndex
from cudascope.sources.kinds import EXCLUDED, OUTSIDE, PORT, Scopes
from cudascope.targets import Platform


class Program:
    """`kernels` holds those in counted files, and `left_out` the rest."""

    files = LayoutPart[list[File]]()
    other_files = LayoutPart[Sequence[str]]()
    includes = LayoutPart[Includes]()
    builds = LayoutPart[BuildFacts]()
    written = LayoutPart[Sequence[Written]]()
    ported = LayoutPart[Mapping[File, str]]()
    unbuilt = LayoutPart[frozenset[File]]()

    def __init__(self, sources: Sources, settings: Settings, targets: Sequence[Platform]) -> None:
        self.settings = settings
        #: Files in no language that is read, such as the sources of an existing port.
        self.other_files = sources.other_files
        self.builds = sources.builds
        self.blind_spots: list[BlindSpot] = []
        self.trace = Trace()
        scopes = Scopes(settings)
        #: In order of path.
        self.files_by_id: dict[int, File] = {}
        ids = file_ids(source.path for source in sources.files)
        for number, (id, source) in enumerate(zip(ids, sources.files, strict=True)):
            scope = scopes.of(source.path) if source.is_inside else OUTSIDE
            self.files_by_id[id] = File(id, number, source.path, source.unit, scope, self.trace)
        self.files = list(self.files_by_id.values())
        self.includes = Includes(self.files, (source.includes for source in sources.files))
        self.mentions = WordIndex((s for file in self.files for s in file.symbols), self.trace)
        self.macros = macros = Macros(self.files, self.includes)
        self.lowered = IrCache(sources.lowered)
        self.revisions: list[Revision] = []
        self._revise(split_heads(macros, self.mentions))
        self._revise(spell_pasted_apis(macros, self.mentions, self.lowered))
        #: The macros that may write definitions.
        self.writers = find_writers(macros.all)
        self.written = expand_writers(self.writers, macros, self.mentions)
        self._add_written()
        self.names = Names(self.files, self.includes, macros)
        self.specifiers = Specifiers(macros)
        self.conditions = Conditions(macros, self.includes, targets, settings.defines, self.builds)
        self.specifiers.declarations = device_declarations(
            self.files, self.names, self.specifiers, self.includes, self.conditions
        )
        #: The functions that may hold a device lambda.
        self.lambda_hosts = {s for s in self.mentions.among(["__device__"]) if s.kind is FUNCTION}
        self.lambda_hosts.update(self.specifiers.hosts_with_device_macros(self.mentions))
        self._bodies: dict[Symbol, Body] = {}
        self._meanings: dict[tuple[str, str], list[Symbols]] = {}
        self._modes: dict[Symbol, int] = {}
        functors = Functors(
            self.files, self.includes, self.names, self.mentions, self.specifiers, self.peek
        )
        every = find_kernels(
            (symbol for file in self.files for symbol in file.symbols),
            self.specifiers,
            self.conditions,
            functors.entries,
        )
        #: Any kernel, counted or not, by each of its symbols.
        self.kernel_of = {symbol: kernel for kernel in every for symbol in kernel.symbols}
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
            self.mentions,
            self.specifiers,
            sources.single_file,
        )
        self.kernels = KernelList((k for k in every if k.symbol.file.counted), self.trace)
        self.left_out = [kernel for kernel in every if not kernel.symbol.file.counted]
        self.options = Options(self.conditions, self.includes, self.builds)
        #: The files that the project's HIP build leaves out.
        self.unbuilt = unbuilt_files(set(self.builds.unbuilt), self.includes, self.conditions)
        #: The macros that replace a built-in in some builds only, as a debug build's do.
        self.stand_ins = {m for m in macros.all if m.name.startswith("__") and self.option(m)}

    def _revise(self, found: Iterable[Revision]) -> None:
        revisions = list(found)
        self.revisions += revisions
        self._replace(revise(revisions))

    def _add_written(self) -> None:
        replaced: dict[Symbol, list[Symbol]] = {}
        for use, definitions, expansion in self.written:
            if definitions is None:
                reason = "a macro that may write kernels expands past the size limit"
                self.blind_spots.append(
                    BlindSpot("unparsed", use.file.path, use.file.line(use.at), reason)
                )
            else:
                replaced[use] = use.file.add(definitions, expansion)
        self._replace(replaced)

    def _replace(self, replaced: Mapping[Symbol, Sequence[Symbol]]) -> None:
        for file in {use.file for use in replaced}:
            file.symbols = [new for old in file.symbols for new in replaced.get(old, (old,))]
        self.mentions.replace(replaced)

    def symbol(self, id: int) -> Symbol:
        file, number = divmod(id, ID_STRIDE)
        return self.files_by_id[file].numbered[number]

    def named(self, name: str) -> Sequence[Symbol]:
        """Every definition of a name, wherever it is."""
        self.trace.reads.words.add(name)
        return self.names.by_name.get(name, ())

    def note_pasted(self, name: str) -> None:
        """Records a read of a name made by `##`, which no definition is indexed as mentioning."""
        self.trace.reads.words.add(name)

    def body(self, symbol: Symbol) -> Body:
        """A definition's IR. Unlike with `peek`, a part that didn't parse is a blind spot."""
        body = self.peek(symbol)
        if body.code.unparsed:
            self.trace.reads.damaged.add(symbol.id)
        return body

    def peek(self, symbol: Symbol) -> Body:
        symbol.note_read()
        body = self._bodies.get(symbol)
        if body is None:
            body = self._bodies[symbol] = Body(symbol, decoded(self.lowered.code(symbol)))
        return body

    def users(
        self,
        targets: Iterable[Symbol],
        most: int | None = None,
        is_wanted: Callable[[Symbol], bool] | None = None,
    ) -> list[Symbol]:
        """The definitions that may name one of the targets, judged without reading their IR."""
        by_name: dict[str, set[Symbol]] = {}
        for target in targets:
            by_name.setdefault(target.name, set()).add(target)
        found: set[Symbol] = set()
        for name, wanted in by_name.items():
            for mention, users in self.mentions.spelled(name):
                spelling = mention[: mention.rindex(name) + len(name)]
                # The class behind `a.f` or `T::f` is only known from the IR.
                is_open = spelling != name and any(map(self.names.is_member, wanted))
                naming = self._naming(mention, spelling.lstrip(":"), users, wanted, is_open)
                found.update(islice(filter(is_wanted, naming), most))
        return sorted(found, key=BY_PLACE)[:most]

    def _naming(
        self, mention: str, name: str, users: list[Symbol], wanted: set[Symbol], is_open: bool
    ) -> Iterator[Symbol]:
        if name.startswith("."):
            yield from users if is_open else ()
            return
        # Each of a name's many definitions asks about the same users.
        meanings = self._meanings.setdefault((mention, name), [])
        for position, user in enumerate(users):
            if position == len(meanings):
                meanings.append(self.names.lookup(name, user))
            named = meanings[position]
            if not wanted.isdisjoint(named) if named else is_open and _may_name(user, wanted):
                yield user

    def count_launched(self, launched: set[KernelDefinition]) -> None:
        """A kernel that counted code launches counts too, unless it is excluded or a port's."""
        wanted = {k for k in launched if k.symbol.file.scope not in (EXCLUDED, PORT)}
        self.kernels += [kernel for kernel in self.left_out if kernel in wanted]
        self.kernels.sort(key=lambda kernel: (kernel.symbol.file.path, kernel.symbol.at))
        self.left_out = [
            k for k in self.left_out if k not in wanted and k.symbol.file.scope != OUTSIDE
        ]

    @cached_property
    def kernel_numbers(self) -> dict[Symbol, int]:
        return {s: number for number, kernel in enumerate(self.kernels) for s in kernel.symbols}

    def branch_mask(self, symbol: Symbol, at: int | None = None) -> ConfigSet:
        """The configurations whose preprocessor keeps a symbol, or an offset in its IR.

        A function that the project's own switches turn off still has to be ported, so inside it
        those switches count as unknown.
        """
        conditions, file = self.conditions, symbol.file
        symbol.note_read()
        if symbol not in self._modes:
            may_be_off = symbol.kind is FUNCTION or not conditions.at(file, -1)
            is_off = may_be_off and not conditions.at(file, symbol.at)
            self._modes[symbol] = LENIENT if is_off else STRICT
        offset = symbol.at if at is None or symbol.expansion else at
        return conditions.at(file, offset, self._modes[symbol])

    def compiled(self, symbol: Symbol, at: int | None = None) -> ConfigSet:
        """As `branch_mask`, but a function counts only in the pass that runs it."""
        conditions, mask = self.conditions, self.branch_mask(symbol, at)
        if symbol.kind is FUNCTION:
            space = self.specifiers.space(symbol)
            if space in (KERNEL, DEVICE):
                return mask & conditions.device
            if space == HOST and mask & conditions.host and symbol not in self.lambda_hosts:
                return mask & conditions.host
        return mask

    def is_defined_anywhere(self, macro: str) -> bool:
        """Whether the code, the build or the user defines a macro, under whatever condition."""
        built = self.builds.hip_macros.get(macro) or self.builds.always.get(macro)
        is_built = built is not None and built.value is not None
        return is_built or self.conditions.defines.get(macro) is not None or bool(self.named(macro))

    def may_run_on_device(self, symbol: Symbol) -> bool:
        """Whether a symbol becomes part of a kernel that names it."""
        if symbol.kind is not FUNCTION:
            return symbol.kind is not PROTOTYPE and symbol not in self.stand_ins
        space = self.specifiers.space(symbol)
        if space != HOST:
            return space != KERNEL
        # A specifier macro that the repository doesn't define may well mean `__device__`.
        words = symbol.untracked_definition.header.split()[:-1]
        unknown = (w for w in words if w.isupper() and len(w) > 3 and w not in self.names.by_name)
        return "constexpr" in self.specifiers.of(symbol) or any(unknown)

    def option(self, symbol: Symbol, at: int | None = None) -> str:
        """The build switch that turns on a symbol, or an offset in its IR; "" if none does."""
        offset = symbol.at if at is None or symbol.expansion else at
        return self.options.at(symbol.file, offset)


def _may_name(user: Symbol, members: Iterable[Symbol]) -> bool:
    """An explicit instantiation spells its member's class, so it is no user of a namesake."""
    if not is_instantiation(user):
        return True
    words = re.findall(r"\w+", user.untracked_definition.mentions)
    return any(each.scope.rpartition("::")[2] in words for each in members)
