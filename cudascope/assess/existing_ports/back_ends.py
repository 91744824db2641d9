"""Credits a back end for another target with the CUDA kernels that it has counterparts of."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from cudascope.assess.existing_ports.names import Names, stem, words
from cudascope.assess.existing_ports.sources import BackEnd, gather
from cudascope.model.assessment import ExistingPort
from cudascope.model.location import Location
from cudascope.program.existing_ports import PORTS
from cudascope.program.files import File, Symbol
from cudascope.program.program import Program
from cudascope.sources.tree import Tree

#: With counterparts of this share of a folder's kernels, a back end has its host code too.
_ESTABLISHED = 0.25
#: A folder with this many kernels holds variants and steps of one operation under several names.
_LIBRARY = 20
_MOST_LOCATIONS = 5


def back_ends(program: Program, tree: Tree, cuda: Sequence[File]) -> Iterator[ExistingPort]:
    kernels = {kernel.id: kernel.functor or kernel.symbol for kernel in program.kernels}
    sizes = Counter(_folder(symbol.file.path) for symbol in kernels.values())
    with_kernels = {symbol.file for symbol in kernels.values()}
    # Python that holds no kernel is Triton code or glue, which a back end doesn't replace.
    files = [
        file
        for file in program.files
        if file in with_kernels or (file.counted and file.unit.language != "python")
    ]
    for family, sources in sorted(gather(program, tree, cuda).items()) if kernels else ():
        matcher = _Matcher(sources)
        covered = {id for id, symbol in kernels.items() if matcher.names(symbol)}
        if not covered:
            continue
        shares = _shares(kernels, covered)
        libraries = {f for f, n in sizes.items() if n >= _LIBRARY and shares[f] >= _ESTABLISHED}
        covered |= {
            id
            for id, symbol in kernels.items()
            if _folder(symbol.file.path) in libraries and matcher.resembles(symbol)
        }
        largest = sorted(sources.lines, key=lambda path: (-sources.lines[path], path))
        yield ExistingPort(
            target=family,
            kind="back-end",
            reason=(
                f"{PORTS[family]['title']} sources of {sources.lines.total():,} lines have "
                f"counterparts, by name, of {len(covered):,} of {len(kernels):,} kernels."
            ),
            locations=tuple(Location(path, 1) for path in largest[:_MOST_LOCATIONS]),
            files={file.path: min(_nearest(shares, file.path) / _ESTABLISHED, 1) for file in files},
            kernels={id: 1.0 for id in kernels if id in covered},
            replaces=True,
        )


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

    def names(self, kernel: Symbol) -> bool:
        """Whether a function of the back end has all of the kernel's name in its own."""
        own = words(kernel.name)
        return kernel.name in self._sources.defined or self._defined.has(own, own)

    def resembles(self, kernel: Symbol) -> bool:
        """Whether it is a variant or a step of an operation that the back end has."""
        own, file = words(kernel.name), words(stem(kernel.file.path))
        runs = [own[:2], file] if set(own) & set(file) else [own[:2]]
        return any(self._operations.has(run, own) for run in runs) or self._spelled.has(own, own)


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
