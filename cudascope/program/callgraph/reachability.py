"""What each kernel reaches: device functions, macros, constants, variables and types."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from cudascope.incremental.snapshot import digest
from cudascope.model.bitsets import KernelSet
from cudascope.program.callgraph import references
from cudascope.program.files import ID_STRIDE, File, Symbol
from cudascope.program.program import Program
from cudascope.program.scc import bits


class FileReach(NamedTuple):
    """The kernels that reach each symbol of a file, by its id, and a digest of that."""

    masks: dict[int, KernelSet]
    fingerprint: bytes


def reach_by_file(program: Program, masks: Mapping[int, KernelSet]) -> dict[int, FileReach]:
    by_file: dict[int, dict[int, int]] = defaultdict(dict)
    for id in sorted(masks):
        by_file[id // ID_STRIDE][id] = masks[id]
    # A kernel's number moves when another is added, and its id doesn't.
    named = {m: digest([program.kernels[n].id for n in bits(m)]) for m in set(masks.values())}
    return {
        file: FileReach(
            own, digest(array("q", own).tobytes() + b"".join(map(named.__getitem__, own.values())))
        )
        for file in program.files_by_id
        if (own := by_file.get(file))
    }


class Reach:
    """Kernels are numbered by their position in `program.kernels`; sets of them are bit masks.

    Those numbers hold for one scan, so a result that is kept must name the kernels instead.
    """

    def __init__(
        self,
        program: Program,
        reached: Mapping[int, Collection[int]],
        reaching: Mapping[int, FileReach],
    ) -> None:
        """Both tables are by file id.

        They are kept apart because a new kernel changes who reaches a symbol far more often than
        whether anything does.
        """
        self._program = program
        self._reached = reached
        self._reaching = reaching
        self._uses: dict[Symbol, list[Symbol]] = {}

    def has(self, symbol: Symbol) -> bool:
        return symbol.stored_id in self._reached.get(symbol.file.id, ())

    def has_any(self, file: File) -> bool:
        return file.id in self._reached

    def all(self) -> list[Symbol]:
        return [self._program.symbol(id) for ids in self._reached.values() for id in ids]

    def mask(self, symbols: Iterable[Symbol]) -> KernelSet:
        return self.mask_of_ids(symbol.id for symbol in symbols)

    def mask_of_ids(self, ids: Iterable[int]) -> KernelSet:
        found = 0
        for id in ids:
            if of_file := self._reaching.get(id // ID_STRIDE):
                found |= of_file.masks.get(id, 0)
        return found

    def kernels(self, symbols: Iterable[Symbol]) -> list[int]:
        return list(bits(self.mask(symbols)))

    def uses(self, symbol: Symbol) -> Sequence[Symbol]:
        """What device code in a symbol names directly, whether or not a kernel reaches it."""
        symbol.note_read()
        if symbol not in self._uses:
            groups = references.of_definition(self._program, symbol).groups
            named = dict.fromkeys(target for group in groups for target in group[:32])
            may_run = self._program.may_run_on_device
            self._uses[symbol] = [s for s in named if s is not symbol and may_run(s)]
        return self._uses[symbol]
