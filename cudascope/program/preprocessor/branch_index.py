"""Finds the branch of an `#if` that an offset lies in."""

from bisect import bisect_right
from collections.abc import Sequence

from cudascope.model.index import Branch


class BranchIndex:
    def __init__(self, branches: Sequence[Branch]) -> None:
        # At one offset, the ends of branches sort before their starts, and inner ends first.
        edges = [(b.at, 1, i, i) for i, b in enumerate(branches)]
        edges += [(b.end, 0, -i, b.parent) for i, b in enumerate(branches)]
        edges.sort()
        self._offsets = [edge[0] for edge in edges]
        self._inside = [-1, *(edge[3] for edge in edges)]

    def branch_at(self, at: int) -> int:
        """The index of the innermost branch around an offset, or -1."""
        return self._inside[bisect_right(self._offsets, at)]
