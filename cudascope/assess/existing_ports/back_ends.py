"""Credits a back end for another target with the CUDA kernels that it has counterparts of."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from msgspec.structs import replace

from cudascope.assess.existing_ports.names import Names, marks, stem, words
from cudascope.assess.existing_ports.sources import BackEnd, gather, programs
from cudascope.model.assessment import ExistingPort, Kernel
from cudascope.model.location import Location
from cudascope.program.existing_ports import PORTS, family_of_extension
from cudascope.program.files import File, Symbol
from cudascope.program.program import Program
from cudascope.sources.tree import Tree

#: With counterparts of this share of a folder's kernels, a back end has its host code too.
_ESTABLISHED = 0.25
#: A folder with this many kernels holds variants and steps of one operation under several names.
_LIBRARY = 20
#: A back end that has namesakes of this share of its files serves it, however it names the kernels.
_MIRRORED, _FEWEST_TWINS = 0.5, 3
_MOST_LOCATIONS = 5


def back_ends(
    program: Program, tree: Tree, cuda: Sequence[File], profiles: Sequence[Kernel]
) -> Iterator[ExistingPort]:
    if not profiles:
        return
    kernels = {kernel.id: kernel.functor or kernel.symbol for kernel in program.kernels}
    # The uses of a macro count as its one definition, which any of their counterparts ports.
    definitions = {kernel.id: kernel.definition or kernel.id for kernel in profiles}
    written = {id: kernels[id] for id in definitions.values()}
    with_kernels = {symbol.file for symbol in kernels.values()}
    # Python that holds no kernel is Triton code or glue, which a back end doesn't replace.
    files = [
        file
        for file in program.files
        if file in with_kernels or (file.counted and file.unit.language != "python")
    ]
    for family, sources in sorted(gather(program, tree, cuda).items()):
        title = f"{PORTS[family]['title']} sources of {sources.lines.total():,} lines"
        largest = sorted(sources.lines, key=lambda path: (-sources.lines[path], path))
        places = tuple(Location(path, 1) for path in largest[:_MOST_LOCATIONS])
        port = ExistingPort(target=family, kind="back-end", reason="", locations=places)
        homes = [posixpath.normpath(tree.prefix + path) for path in sources.lines]
        apart = tuple(p for p in programs(program, tree) if not any(h.startswith(p) for h in homes))
        matcher = _Matcher(sources)
        named = {definitions[id] for id, symbol in kernels.items() if matcher.names(symbol)}
        found = {id for id in named if not (tree.prefix + kernels[id].file.path).startswith(apart)}
        if found:
            found |= {
                definitions[id] for id in _variants(kernels, _shares(written, found), matcher)
            }
            shares = _shares(written, found)
            covered = {id: 1.0 for id in kernels if definitions[id] in found}
            count = f"{len(covered):,} of {len(kernels):,}"
            yield replace(
                port,
                reason=f"{title} have counterparts, by name, of {count} kernels.",
                files={f.path: min(_nearest(shares, f.path) / _ESTABLISHED, 1) for f in files},
                kernels=covered,
                replaces=True,
            )
        elif named:
            reason = f"{title} are taken for another program, as `{min(apart)}` has its own `main`."
            yield replace(port, reason=reason)


class _Matcher:
    def __init__(self, sources: BackEnd) -> None:
        self._sources = sources
        self._defined = Names(sources.defined)

    @cached_property
    def _spelled(self) -> Names:
        return Names(self._sources.spelled, loose=True)

    @cached_property
    def _operations(self) -> Names:
        return Names(self._sources.defined, loose=True)

    @cached_property
    def _file_lines(self) -> Counter[tuple[str, ...]]:
        found: Counter[tuple[str, ...]] = Counter()
        for path, lines in self._sources.lines.items():
            found[words(stem(path))] += lines if family_of_extension(path) else 0
        return found

    def names(self, kernel: Symbol) -> bool:
        """Whether a function of the back end has all of the kernel's name in its own."""
        own = words(kernel.name)
        return kernel.name in self._sources.defined or self._defined.has(own, own)

    def has_twin(self, file: File) -> bool:
        """Whether a kernel file of the back end has this one's name, and at least half its size."""
        own = words(stem(file.path))
        return bool(own) and 2 * self._file_lines[own] >= file.unit.code_lines

    def resembles(self, kernel: Symbol) -> bool:
        """Whether it is a variant or a step of an operation that the back end has."""
        own, file = words(kernel.name), words(stem(kernel.file.path))
        runs = [own[:2], file] if set(own) & set(file) else [own[:2]]
        return any(self._operations.has(run, own) for run in runs) or self._spelled.has(own, own)


def _variants(
    kernels: Mapping[str, Symbol], shares: Mapping[str, float], matcher: _Matcher
) -> Iterator[str]:
    """The kernels that resemble a counterpart, in the large folders that the back end serves."""
    folders: dict[str, dict[str, Symbol]] = defaultdict(dict)
    for id, symbol in kernels.items():
        folders[_folder(symbol.file.path)][id] = symbol
    for folder, own in folders.items():
        if len(own) < _LIBRARY:
            continue
        renamed = _in_mirrored_files(own, matcher)
        if renamed or shares.get(folder, 0) >= _ESTABLISHED:
            yield from (id for id in own if id in renamed or matcher.resembles(own[id]))


def _in_mirrored_files(kernels: Mapping[str, Symbol], matcher: _Matcher) -> set[str]:
    """The kernels of one folder that a back end has, if it keeps the files' names and not theirs.

    Where most of a file's names do carry over, a kernel without a namesake is taken to be missing.
    """
    sizes = Counter(symbol.file for symbol in kernels.values())
    twins = set(filter(matcher.has_twin, sizes))
    if len(twins) < max(_MIRRORED * len(sizes), _FEWEST_TWINS):
        return set()
    named = Counter(symbol.file for symbol in kernels.values() if matcher.names(symbol))
    return {
        id
        for id, symbol in kernels.items()
        if symbol.file in twins
        and 2 * named[symbol.file] < sizes[symbol.file]
        and marks(words(symbol.name)) <= marks(words(stem(symbol.file.path)))
    }


def _folder(path: str) -> str:
    return posixpath.dirname(path)


def _shares(kernels: Mapping[str, Symbol], covered: set[str]) -> dict[str, float]:
    """The covered share of a folder's own kernels or, if it has none, of all those below it."""
    own: Counter[tuple[str, bool]] = Counter()
    below: Counter[tuple[str, bool]] = Counter()
    for id, symbol in kernels.items():
        folder = _folder(symbol.file.path)
        own[folder, id in covered] += 1
        while folder:
            folder = _folder(folder)
            below[folder, id in covered] += 1
    return {
        folder: counts[folder, True] / (counts[folder, True] + counts[folder, False])
        for counts in (below, own)
        for folder, _ in counts
    }


def _nearest(shares: Mapping[str, float], path: str) -> float:
    while path and path not in shares:
        path = _folder(path)
    return shares[path]
