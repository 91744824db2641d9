"""Whether the threads of one block can disagree on a test.

That a test depends on the thread is not enough: the sizes of the block and of the data often
make it come out the same for all.
"""

from functools import cached_property

from cudascope.analysis.context import Context
from cudascope.analysis.launches.dimensions import KnownShape, block_shapes, sizes_block
from cudascope.analysis.semantics.resolver import Frame
from cudascope.model import ir
from cudascope.program.body import without_casts
from cudascope.rules.warp_sync.sums import ONE, Sum, Sums, add

_ORDERINGS = ("<", "<=", ">", ">=")
_AXES = ("x", "y", "z")


class Uniformity:
    def __init__(self, context: Context, frame: Frame) -> None:
        self._context = context
        self._frame = frame
        self._sums = Sums(context, frame)
        self._known: dict[ir.Node, bool] = {}

    @cached_property
    def _shapes(self) -> list[KnownShape]:
        return block_shapes(self._context, self._frame.symbol)

    def splits(self, test: ir.Node) -> bool:
        if test not in self._known:
            self._known[test] = self._splits(without_casts(test))
        return self._known[test]

    def _splits(self, test: ir.Node) -> bool:
        if isinstance(test, ir.Unary) and test.op == "!":
            return self.splits(test.operand)
        if isinstance(test, ir.Binary) and test.op in ("&&", "||"):
            return self.splits(test.left) or self.splits(test.right)
        if not self._context.threads.of(test, self._frame, merge_callers=True).per_thread:
            return False
        if self._is_null_test(test) or (self._shapes and set(self._shapes) == {(1, 1, 1)}):
            return False
        if not isinstance(test, ir.Binary) or test.op not in (*_ORDERINGS, "==", "!="):
            return True
        gap = add(self._sums.of(test.left), self._sums.of(test.right), -1)
        varying = [term for term in gap if term != ONE and self._sums.varies(term).per_thread]
        if all(self._spans_block(self._sums.terms[term].node) for term in varying):
            return False
        return not (test.op in _ORDERINGS and self._is_aligned(gap, test.op))

    def _spans_block(self, node: ir.Node) -> bool:
        """As `threadIdx.x / 128`, in blocks that are no wider."""
        node = without_casts(node)
        if not isinstance(node, ir.Binary) or node.op not in ("/", ">>"):
            return False
        axis, by = _axis_of(node.left, "threadIdx"), self._value(node.right)
        if axis is None or by is None or not self._shapes:
            return False
        widest = max(shape[axis] for shape in self._shapes)
        return widest <= by if node.op == "/" else (widest - 1).bit_length() <= by

    def may_follow_launch(self, test: ir.Node) -> bool:
        """Whether it holds `threadIdx` against a bound that may be the block's own extent."""
        test = without_casts(test)
        if not isinstance(test, ir.Binary) or test.op not in ("<", ">="):
            return False
        index = self._sums.of(test.left)
        axes = [self._axis(term, "threadIdx") for term in index if term != ONE and index[term] == 1]
        if len(axes) != 1 or len(index) != 1 or axes[0] is None:
            return False
        return any(
            True in sizes_block(self._context, name, self._frame, axes[0])
            for name in self._alternatives(test.right)
        )

    def _alternatives(self, node: ir.Node, depth: int = 3) -> list[ir.Name]:
        """The names whose value an expression may have."""
        node = without_casts(node)
        if isinstance(node, ir.Choice):
            return [
                name
                for side in (node.then, node.otherwise)
                for name in self._alternatives(side, depth)
            ]
        if not isinstance(node, ir.Name) or not depth:
            return []
        sources = self._context.resolver.definitions(node, self._frame)
        own = (value for value, frame in sources if frame is self._frame)
        return [node, *(name for value in own for name in self._alternatives(value, depth - 1))]

    def is_ragged(self, loop: ir.Loop) -> bool:
        """Whether threads can make different numbers of turns."""
        test, start, step = loop.test, loop.start, loop.step
        if test is None or not self.splits(test):
            return False
        first = start.value if isinstance(start, ir.Decl | ir.Assign) else None
        is_counted = isinstance(test, ir.Binary) and test.op == "<" and isinstance(step, ir.Assign)
        if not (
            first and is_counted and isinstance(test, ir.Binary) and isinstance(step, ir.Assign)
        ):
            return True
        gap = add(self._sums.of(first), self._sums.of(test.right), -1)
        if not any(term != ONE and self._sums.varies(term).per_thread for term in gap):
            # As in `for (i = base; i < base + n; ++i)`.
            return False
        stride = self._context.values.exact(step.value, self._frame, merge_callers=True)
        return not self._is_aligned(gap, "<", stride if isinstance(stride, int) else 0)

    def _is_null_test(self, test: ir.Node) -> bool:
        """A pointer that each thread has offset is null for all of them, or for none."""
        if isinstance(test, ir.Binary) and test.op in ("==", "!="):
            is_null = getattr(test.right, "id", "") in ("NULL", "nullptr")
            return is_null and isinstance(test.left, ir.Name) and self._is_offset(test.left)
        return isinstance(test, ir.Name) and self._is_offset(test)

    def _is_offset(self, name: ir.Name) -> bool:
        locals_ = self._frame.body.binding(name)
        sources = self._context.resolver.definitions(name, self._frame)
        is_loaded = any(isinstance(value, ir.Index | ir.Member) for value, _ in sources)
        return any(each.type.pointers for each in locals_) and not is_loaded

    def _is_aligned(self, gap: Sum, op: str, stride: int = 0) -> bool:
        """Whether `gap op 0` is `threadIdx` against a bound that lies between two blocks."""
        axes = [(term, self._axis(term, "threadIdx")) for term in gap if term != ONE]
        indices = [(term, axis) for term, axis in axes if axis is not None]
        if len(indices) != 1 or gap[indices[0][0]] != 1:
            return False
        index, axis = indices[0]
        rest = add(gap, {index: 1} | ({ONE: 1} if op in ("<=", ">") else {}), -1)
        sizes = {shape[axis] for shape in self._shapes} or {stride}
        for size in sizes:
            if size == 1:
                continue
            bound = self._constant(rest)
            if size and not stride and bound is not None and -bound >= size:
                continue
            if not all(
                self._is_multiple(term, factor, size, axis) for term, factor in rest.items()
            ):
                return False
        return True

    def _constant(self, found: Sum) -> int | None:
        total = 0
        for term, factor in found.items():
            value = 1 if term == ONE else self._value(self._sums.terms[term].node)
            if value is None:
                return None
            total += factor * value
        return total

    def _value(self, node: ir.Node) -> int | None:
        value = self._context.values.exact(node, self._frame, merge_callers=True)
        return value if isinstance(value, int) else None

    def _is_multiple(self, term: int, factor: int, size: int, axis: int) -> bool:
        if size and factor % size == 0:
            return True
        return term != ONE and self._divides(self._sums.terms[term].node, size, axis)

    def _divides(self, node: ir.Node, size: int, axis: int) -> bool:
        """Whether the block's size along an axis divides an expression."""
        node = without_casts(node)
        if isinstance(node, ir.Binary) and node.op == "*":
            return self._divides(node.left, size, axis) or self._divides(node.right, size, axis)
        if _axis_of(node, "blockDim") == axis:
            return True
        if isinstance(node, ir.Name) and sizes_block(self._context, node, self._frame, axis) == {
            True
        }:
            return True
        values = self._context.values.on_cuda(node, self._frame, merge_callers=True)
        return bool(size and values) and all(v is not None and v % size == 0 for v in values)

    def _axis(self, term: int, built_in: str) -> int | None:
        return _axis_of(self._sums.terms[term].node, built_in)


def _axis_of(node: ir.Node, built_in: str) -> int | None:
    if isinstance(node, ir.Member) and getattr(node.base, "id", "") == built_in:
        return _AXES.index(node.field) if node.field in _AXES else None
    return None
