"""Transitive closure as bit sets.

It runs on every scan, where importing networkx would cost more than the rest of a small one.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def components(roots: Iterable[Node], edges: Callable[[Node], Iterable[Node]]) -> list[list[Node]]:
    """The strongly connected components under the roots, each after all that it leads to."""
    order: dict[Node, int] = {}
    low: dict[Node, int] = {}
    open_nodes: list[Node] = []
    found: list[list[Node]] = []
    for root in roots:
        if root in order:
            continue
        order[root] = low[root] = len(order)
        open_nodes.append(root)
        path = [(root, iter(edges(root)))]
        while path:
            node, rest = path[-1]
            for child in rest:
                if child not in order:
                    order[child] = low[child] = len(order)
                    open_nodes.append(child)
                    path.append((child, iter(edges(child))))
                    break
                if child in low and order[child] < low[node]:
                    low[node] = order[child]
            else:
                path.pop()
                if low[node] == order[node]:
                    group = [open_nodes.pop()]
                    while group[-1] != node:
                        group.append(open_nodes.pop())
                    for member in group:
                        del low[member]
                    found.append(group)
                elif low[node] < low[path[-1][0]]:
                    low[path[-1][0]] = low[node]
    return found


def propagate(seeds: dict[Node, int], edges: Callable[[Node], Iterable[Node]]) -> dict[Node, int]:
    """For each node that the seeds lead to, the union of the bits of the seeds that lead to it."""
    masks = dict(seeds)
    for group in reversed(components(seeds, edges)):
        mask = masks.get(group[0], 0)
        for node in group[1:]:
            mask |= masks.get(node, 0)
        for node in group:
            masks[node] = mask
            for child in edges(node):
                known = masks.setdefault(child, mask)
                if known != mask:
                    masks[child] = known | mask
    return masks


def bits(mask: int) -> Iterator[int]:
    digits = bin(mask)[:1:-1]
    at = digits.find("1")
    while at >= 0:
        yield at
        at = digits.find("1", at + 1)
