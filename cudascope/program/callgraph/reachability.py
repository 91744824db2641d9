"""What each kernel reaches: device functions, macros, constants, variables and types."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from cudascope.program.callgraph import references
from cudascope.program.files import ID_STRIDE, File, Symbol
from cudascope.program.program import Program
from cudascope.program.recall import Recall, digest
from cudascope.program.scc import bits


class Reach:
    """Kernels are numbered by their position in `program.kernels`; sets of them are bit masks."""

    def __init__(self, program: Program, masks: Mapping[int, int]) -> None:
        """`masks` is by the id of each reached symbol."""
        self._program = program
        self._masks = masks
        self._uses: dict[Symbol, list[Symbol]] = {}

    def has(self, symbol: Symbol) -> bool:
        symbol.file.note_read()
        return symbol.id in self._masks

    def has_any(self, file: File) -> bool:
        file.note_read()
        return file.id in self._by_file

    def all(self) -> list[Symbol]:
        self._program.trace.refuse_in_step()
        return list(map(self._program.symbol, self._masks))

    def mask(self, symbols: Iterable[Symbol]) -> int:
        found, asked = 0, self._program.trace.words
        for symbol in symbols:
            asked.add(_key(symbol.file.id))
            found |= self._masks.get(symbol.id, 0)
        return found

    def mask_of_ids(self, ids: Iterable[int]) -> int:
        self._program.trace.refuse_in_step()
        found = 0
        for id in ids:
            found |= self._masks.get(id, 0)
        return found

    def kernels(self, symbols: Iterable[Symbol]) -> list[int]:
        return list(bits(self.mask(symbols)))

    def uses(self, symbol: Symbol) -> Sequence[Symbol]:
        """What device code in a symbol names directly, whether or not a kernel reaches it."""
        symbol.file.note_read()
        if symbol not in self._uses:
            groups = references.of_definition(self._program, symbol).groups
            named = dict.fromkeys(target for group in groups for target in group[:32])
            may_run = self._program.may_run_on_device
            self._uses[symbol] = [s for s in named if s is not symbol and may_run(s)]
        return self._uses[symbol]

    def publish(self, recall: Recall) -> None:
        """An edit to one file can change what is reached in any other."""
        reached = {str(file): array("q", ids).tobytes() for file, ids in self._by_file.items()}
        recall.mark(map(int, recall.publish("reached", reached)))
        kernels, masks = self._program.kernels, self._masks
        # A kernel's number moves when another is added, and its id doesn't.
        named = {m: digest([kernels[n].id for n in bits(m)]) for m in set(masks.values())}
        reaching = {
            _key(file): reached[str(file)] + b"".join([named[masks[id]] for id in ids])
            for file, ids in self._by_file.items()
        }
        recall.publish("reaching", reaching)

    @cached_property
    def _by_file(self) -> dict[int, list[int]]:
        table = defaultdict(list)
        for id in sorted(self._masks):
            table[id // ID_STRIDE].append(id)
        return dict(table)


def _key(file: int) -> str:
    return f"reaching {file}"
