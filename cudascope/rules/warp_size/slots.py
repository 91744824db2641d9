"""A place where a value plays the part of the warp's width, and the function around it."""

from typing import NamedTuple

from cudascope.analysis.context import Context
from cudascope.analysis.semantics.resolver import Frame
from cudascope.analysis.semantics.thread_dependence import Varies
from cudascope.model import ir
from cudascope.program.body import without_casts
from cudascope.program.files import Symbol
from cudascope.rules.warp_size.naming import is_about_warps
from cudascope.rules.warp_size.surroundings import Surroundings


class Slot(NamedTuple):
    """`node` comes to `value` on CUDA. An `is_safe` slot stays right on a wider warp."""

    node: ir.Node
    frame: Frame
    value: int
    role: str
    is_safe: bool = False
    #: It only counts where another slot leads to the same number.
    is_weak: bool = False
    #: In host code, the kernel that goes wrong if it takes its own warps from `warpSize`.
    kernel: Symbol | None = None


class Site:
    """A definition that is searched for slots, with what is known of its lanes and warps."""

    def __init__(self, context: Context, surroundings: Surroundings, frame: Frame) -> None:
        self.context = context
        self.frame = frame
        self.body = frame.body
        self.surroundings = surroundings
        #: The expressions that give a lane's or a warp's number.
        self.lanes: set[ir.Node] = set()
        self.warps: set[ir.Node] = set()
        self.has_slots = False

    @property
    def works_in_warps(self) -> bool:
        """It may read the callees, so it is best asked last."""
        return self.has_slots or self.is_aware

    @property
    def is_aware(self) -> bool:
        return self.surroundings.is_aware(self.frame.symbol)

    def value(self, node: ir.Node, frame: Frame | None = None) -> int | None:
        found = self.context.values.on_cuda(node, frame or self.frame, merge_callers=True) - {None}
        value = found.pop() if len(found) == 1 else None
        return value if isinstance(value, int) else None

    def slot(
        self,
        node: ir.Node,
        value: int,
        role: str,
        frame: Frame | None = None,
        is_safe: bool = False,
    ) -> list[Slot]:
        frame = frame or self.frame
        return [Slot(node, frame, value, role, is_safe)] if self.value(node, frame) == value else []

    def _is_one_of(self, node: ir.Node, found: set[ir.Node], words: tuple[str, ...] = ()) -> bool:
        node = without_casts(node)
        if isinstance(node, ir.Call) and isinstance(node.callee, ir.Member):
            # A tile's own numbers: `warp.meta_group_rank()` and `warp.thread_rank()`.
            is_warp = is_about_warps(getattr(node.callee.base, "id", ""))
            wanted = "meta_group_rank" if found is self.warps else "thread_rank"
            return node.name == wanted and (is_warp or found is self.warps)
        if not isinstance(node, ir.Name):
            return node in found
        if any(word in node.id.lower() for word in words) and is_about_warps(node.id):
            return True
        sources = self.context.resolver.definitions(node, self.frame)
        return any(without_casts(value) in found for value, _ in sources)

    def is_lane(self, node: ir.Node) -> bool:
        return self._is_one_of(node, self.lanes, ("lane",))

    def is_thread(self, node: ir.Node) -> bool:
        return self.context.threads.of(node, self.frame) & ~Varies.SHAPE == Varies.THREAD

    def is_warp(self, node: ir.Node, words: tuple[str, ...] = ()) -> bool:
        return self._is_one_of(node, self.warps, words)
