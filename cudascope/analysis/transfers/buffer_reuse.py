"""What the host does with a buffer between an asynchronous copy and the next wait."""

import re
from bisect import bisect_left
from enum import IntEnum
from functools import cached_property

from cudascope.analysis.semantics.frames import Frame
from cudascope.analysis.semantics.resolver import Resolver
from cudascope.analysis.transfers.copies import COPY_APIS
from cudascope.analysis.transfers.waits import waiting_calls
from cudascope.model import ir
from cudascope.program.body import root_name

_CHANGERS = re.compile(
    r"free|realloc|mem(set|cpy|move)|fread|(re)?set|fill|clear|resize|assign|swap|sort"
    r"|(push|emplace|pop)_back"
)


class BufferUse(IntEnum):
    """What the host does with a buffer, in rising order of harm to a copy that is still running."""

    NONE = 0
    READ = 1
    #: The buffer goes to code that may change it.
    LENT = 2
    CHANGED = 3


class Timeline:
    """Where a function waits for the device, and where the host touches each variable."""

    def __init__(self, resolver: Resolver, frame: Frame) -> None:
        self._resolver = resolver
        self._frame = frame
        self._body = frame.body
        self._uses: dict[tuple[str, BufferUse], list[int]] = {}

    @cached_property
    def _waits(self) -> list[int]:
        return sorted(call.at for call in waiting_calls(self._resolver, self._frame))

    def until_wait(self, after: int, name: str) -> BufferUse:
        """The worst use of a variable before the next wait. If none follows, it may be changed."""
        return self.seen_until_wait(after, name) if self.waits_after(after) else BufferUse.CHANGED

    def waits_after(self, offset: int) -> bool:
        return bisect_left(self._waits, offset) < len(self._waits)

    def seen_until_wait(self, after: int, name: str) -> BufferUse:
        """The worst use that the function itself shows, before the next wait or its end."""
        wait = self._waits[bisect_left(self._waits, after) :][:1] or [self._body.code.body.end]
        if (name, BufferUse.NONE) not in self._uses:
            self._uses.update({(name, use): [] for use in BufferUse})
            for node in sorted(self._body.named(name), key=lambda each: each.at):
                self._uses[name, self._use(node)].append(node.at)
        for use in reversed(BufferUse):
            offsets = self._uses[name, use]
            if bisect_left(offsets, after) < bisect_left(offsets, wait[0]):
                return use
        return BufferUse.NONE

    def _use(self, name: ir.Name) -> BufferUse:
        """One use of a buffer. Another copy doesn't count, nor does taking its address or size."""
        body = self._body
        parent = body.parents.get(name)
        if isinstance(parent, ir.Unary) and parent.op in ("&", "sizeof"):
            return BufferUse.NONE
        calls = [node for node in body.ancestors(name) if isinstance(node, ir.Call)]
        if any(call.name in COPY_APIS or call.name == "size" for call in calls):
            return BufferUse.NONE
        if any(root_name(store.target) is name for store in body.stores.get(name.id, ())):
            return BufferUse.CHANGED
        unary = (node for node in body.ancestors(name) if isinstance(node, ir.Unary))
        operators = {node.op for node in unary if root_name(node) is name}
        if any(op.startswith("delete") or "++" in op or "--" in op for op in operators):
            return BufferUse.CHANGED
        if isinstance(parent, ir.Index) and "&" not in operators:
            return BufferUse.READ
        is_changed = any(_CHANGERS.fullmatch(call.name) for call in calls)
        return BufferUse.CHANGED if is_changed else BufferUse.LENT
