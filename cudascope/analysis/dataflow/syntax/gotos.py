"""Gives a forward `goto` the structure of a `break`, and one that jumps back that of a loop."""

from collections.abc import Iterator, Sequence

from cudascope.model import ir


def structured(block: ir.Block) -> list[ir.Node]:
    """A block's statements, where those from a `goto` up to its label have become one.

    That one is an `If` with the keyword `goto`, whose test is the label.
    """
    if not any(map(_is_label, block.items)):
        return list(block.items)
    found: list[ir.Node] = []
    # By label, the offset of the first jump to it.
    jumps: dict[str, int] = {}
    for item in _with_loops(block.items):
        if type(item) is not ir.Case or not item.label:
            found.append(item)
            for jump in _jumps(item):
                jumps.setdefault(jump.label, jump.at)
        elif item.label in jumps:
            first = next((n for n, each in enumerate(found) if each.end > jumps[item.label]), 0)
            # It starts where the block does, so that no `#if` around one statement covers it all.
            skipped = ir.Block(block.at, item.at, tuple(found[first:]))
            found[first:] = [ir.If(block.at, item.at, item, skipped, None, "goto")]
    return found


def _with_loops(items: Sequence[ir.Node]) -> Iterator[ir.Node]:
    """From a label to the last jump back to it is a loop, whose `start` is that label."""
    ends, done = repeated(items), 0
    for at, item in enumerate(items):
        if at >= done:
            yield item
        if at in ends:
            done, end = ends[at], items[ends[at] - 1].end
            leave = ir.Jump(item.at, item.end, "break")
            turn = ir.Block(item.end, end, (*items[at + 1 : done], leave))
            yield ir.Loop(item.at, end, item, None, None, turn, "while")


def repeated(items: Sequence[ir.Node]) -> dict[int, int]:
    """By a label's position, where the statements end that a jump back to it repeats.

    Those that a loop around them would change are left out.
    """
    last_jump = {jump.label: at for at, item in enumerate(items) for jump in _jumps(item)}
    last_use = {n.id: at for at, i in enumerate(items) for n in ir.walk(i) if type(n) is ir.Name}
    found = {}
    for at, label in enumerate(items):
        if type(label) is ir.Case and (last := last_jump.get(label.label, -1)) > at:
            body = (items[position] for position in range(at + 1, last + 1))
            if not any(
                type(each) is ir.Case
                or (type(each) is ir.Decl and last_use.get(each.name, -1) > last)
                or _leaves(each)
                for each in body
            ):
                found[at] = last + 1
    return found


def _leaves(node: ir.Node | None) -> bool:
    """Whether it has a `break` or a `continue` for a statement around it."""
    if type(node) is ir.Jump:
        return node.keyword in ("break", "continue")
    return isinstance(node, ir.Block | ir.If) and any(map(_leaves, node.children()))


def _is_label(node: ir.Node) -> bool:
    return type(node) is ir.Case and bool(node.label)


def _jumps(statement: ir.Node) -> Iterator[ir.Jump]:
    return (each for each in ir.walk(statement) if type(each) is ir.Jump and each.label)
