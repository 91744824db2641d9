"""Which warp a piece of code was written for: one of 32 lanes, or the hardware's.

A helper has one text for all its callers, so the kernels that share one get one answer.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import Enum, auto
from functools import cache, cached_property, reduce
from itertools import chain
from operator import or_
from typing import NamedTuple

from cudascope.analysis.gpu.warp_names import CUB_CLASSES, INTRINSICS
from cudascope.analysis.semantics.shims import native_mask
from cudascope.analysis.widths.wide_code import written_for_64
from cudascope.fixes.workbench import Workbench
from cudascope.model import ir
from cudascope.model.bitsets import KernelSet
from cudascope.model.fix import is_compat_header
from cudascope.model.grammars import grammar
from cudascope.program.files import Symbol
from cudascope.program.scc import bits
from cudascope.program.word_index import BY_PLACE

_HARDWARE = grammar("warp")["hardware"]
_WIDTH_WORDS = (
    *_HARDWARE["widths"], *_HARDWARE["lanes"], "CUB_PTX_WARP_THREADS", "__lanemask_lt",
    "__AMDGCN_WAVEFRONT_SIZE", "__AMDGCN_WAVEFRONT_SIZE__", "__builtin_amdgcn_wavefrontsize",
    "compat_lane_mask", "compat_int_lane_mask", "compat_popc", "compat_ffs", "compat_last_lane",
)  # fmt: skip
_BALLOTS = [name for name, op in INTRINSICS.items() if op in ("ballot", "match")]
_HOST_WORDS = ("cudaDevAttrWarpSize", "CU_DEVICE_ATTRIBUTE_WARP_SIZE")
#: These do the same on any width.
_NEUTRAL = ("__shfl_xor", "__shfl_xor_sync", "__syncwarp")
_SENSITIVE = (*(name for name in INTRINSICS if name not in _NEUTRAL), *CUB_CLASSES)
_CONFLICTS = ("warp-size-mixed", "warp-size-constexpr", "warp-size-host-device")
_MOST_RELATIVES = 200


class Width(Enum):
    #: Nothing reads the hardware's width, so the code means what it does on NVIDIA: 32 lanes.
    FIXED = auto()
    HARDWARE = auto()
    #: The hardware's width and a fixed 32 are at odds.
    MIXED = auto()


class Family(NamedTuple):
    """The definitions that have to agree on a width. `readers` are those that ask the hardware."""

    width: Width
    members: tuple[Symbol, ...]
    readers: tuple[Symbol, ...]


class Widths:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._program = bench.program
        self._reach = bench.context.reach
        self._families: dict[KernelSet, Family] = {}
        self._joined = cache(lambda kernels: _joined(kernels, self._groups))
        self._users = cache(lambda symbol: bench.program.users([symbol], _MOST_RELATIVES))

    def family(self, symbol: Symbol) -> Family:
        if kernels := self._reach.mask([symbol]):
            return self.of_kernels(kernels)
        # Code that no kernel reaches goes with its callers, and with all that they call.
        callers = _closure([symbol], self._users)
        relatives = _closure(callers, self._reach.uses)
        ids = {each.id for each in relatives}
        is_mixed = any(not ids.isdisjoint(each) for each in self._conflicts)
        return self._family(relatives, is_mixed, False)

    def of_kernels(self, kernels: KernelSet) -> Family:
        kernels = self._joined(kernels)
        if kernels not in self._families:
            reached = {part for number in bits(kernels) for part in self._warp_code_of[number]}
            members = chain.from_iterable(reached)
            is_mixed = bool(self._conflicted & kernels)
            is_sized = any(map(self._is_sized_by_host, bits(kernels)))
            self._families[kernels] = self._family(members, is_mixed, is_sized)
        return self._families[kernels]

    def _family(self, symbols: Iterable[Symbol], is_mixed: bool, is_sized: bool) -> Family:
        members = sorted(self._warp_code.intersection(symbols), key=BY_PLACE)
        readers = tuple(each for each in members if each in self._readers)
        width = Width.MIXED if is_mixed else Width.HARDWARE
        return Family(width if readers or is_sized else Width.FIXED, tuple(members), readers)

    @cached_property
    def _groups(self) -> dict[int, KernelSet]:
        """By a kernel's number, the kernels that code which depends on the width joins it to."""
        shared = self._mentioning(_SENSITIVE) | self._readers
        groups: dict[int, KernelSet] = {}
        for mask in {self._reach.mask([each]) for each in shared}:
            joined = _joined(mask, groups)
            groups |= dict.fromkeys(bits(joined), joined)
        return groups

    @cached_property
    def _warp_code_of(self) -> dict[int, list[frozenset[Symbol]]]:
        """By a kernel's number, in parts that the same kernels reach."""
        by_mask = defaultdict(list)
        for symbol in self._warp_code:
            by_mask[self._reach.mask([symbol])].append(symbol)
        found = defaultdict(list)
        for mask, symbols in by_mask.items():
            part = frozenset(symbols)
            for number in bits(mask):
                found[number].append(part)
        return found

    @cached_property
    def _conflicted(self) -> KernelSet:
        return self._reach.mask_of_ids(chain.from_iterable(self._conflicts))

    @cached_property
    def _warp_code(self) -> set[Symbol]:
        return self._mentioning((*INTRINSICS, *CUB_CLASSES)) | self._readers

    @cached_property
    def _conflicts(self) -> list[tuple[int, ...]]:
        hips = {target.name for target in self._bench.context.targets if target.family == "hip"}
        return [h.holders for h in self._bench.hazards if h.rule in _CONFLICTS and h.targets & hips]

    @cached_property
    def _readers(self) -> set[Symbol]:
        named = (s for s in self._mentioning(_WIDTH_WORDS) if any(self._reads(s)))
        wide = written_for_64(self._bench.context)
        ported = (each for each in wide if not is_compat_header(each.file.path))
        counting = self._mentioning(grammar("warp")["bit_counts"]["64"])
        return {*named, *ported, *(counting & self._mentioning(_BALLOTS))}

    def _reads(self, symbol: Symbol) -> Iterator[ir.Name]:
        """A variable or a field may be called `warpSize` too."""
        resolver = self._bench.context.resolver
        frame = resolver.frame(symbol)
        for name in (name for word in _WIDTH_WORDS for name in frame.body.named(word)):
            if name.id != "warpSize" or native_mask(resolver, name, frame):
                yield name

    def _is_sized_by_host(self, number: int) -> bool:
        """Whether a function that launches a kernel asks the device for its width."""
        launches = self._bench.context.launches.of(self._program.kernels[number])
        return any(launch.frame.symbol in self._host_readers for launch in launches)

    @cached_property
    def _host_readers(self) -> set[Symbol]:
        mentions = self._program.mentions
        found = mentions.among(_HOST_WORDS) | set(mentions.exactly("at::cuda::warp_size("))
        for symbol in mentions.exactly(".warpSize"):
            body = self._program.peek(symbol)
            for field in (each for each in body.all(ir.Member) if each.field == "warpSize"):
                call = body.parents.get(field)
                if not (isinstance(call, ir.Call) and "print" in call.name):
                    found.add(symbol)
        return found | set(self._program.users(found))

    def _mentioning(self, words: Iterable[str]) -> set[Symbol]:
        found = self._program.mentions.among(words)
        return {each for each in found if not is_compat_header(each.file.path)}


def _joined(kernels: KernelSet, groups: Mapping[int, KernelSet]) -> KernelSet:
    return reduce(or_, (groups.get(number, 0) for number in bits(kernels)), kernels)


def _closure(first: Iterable[Symbol], step: Callable[[Symbol], Iterable[Symbol]]) -> list[Symbol]:
    found = list(first)
    seen = set(found)
    for symbol in found:
        if len(found) >= _MOST_RELATIVES:
            break
        new = [each for each in step(symbol) if each not in seen][: _MOST_RELATIVES - len(found)]
        seen.update(new)
        found += new
    return found
