"""Gives a forward `goto` the structure of a `break`, and one that jumps back that of a loop."""

from collections.abc import Sequence

from cudascope.model import ir


def structured(block: ir.Block) -> list[ir.Node]:
    """A block's statements, where those from a `goto` up to its label have become one.

    That one is an `If` with the keyword `goto`, whose test is the label.
    """
    found: list[ir.Node] = []
    for item in _with_loops(list(block.items)):
        if type(item) is not ir.Case or not item.label:
            found.append(item)
            continue
        first = next((at for at, each in enumerate(found) if _jumps_to(each, item.label)), None)
        if first is not None:
            # It starts where the block does, so that no `#if` around one statement covers it all.
            skipped = ir.Block(block.at, item.at, tuple(found[first:]))
            found[first:] = [ir.If(block.at, item.at, item, skipped, None, "goto")]
    return found


def _with_loops(items: list[ir.Node]) -> list[ir.Node]:
    """From a label to the last jump back to it is a loop, whose `start` is that label."""
    for at in reversed(range(len(items))):
        label = items[at]
        if type(label) is ir.Case and label.label and (body := repeated(items[at + 1 :], label)):
            end = body[-1].end
            turn = ir.Block(label.end, end, (*body, ir.Jump(label.at, label.end, "break")))
            items[at + 1 : at + 1 + len(body)] = [
                ir.Loop(label.at, end, label, None, None, turn, "while")
            ]
    return items


def repeated(after: Sequence[ir.Node], label: ir.Case) -> Sequence[ir.Node]:
    """Those after a label that a jump back repeats, unless a loop around them would change them."""
    last = max((at for at, each in enumerate(after) if _jumps_to(each, label.label)), default=-1)
    body = after[: last + 1]
    declared = {each.name for each in body if type(each) is ir.Decl}
    later = (each for each in ir.walk(*after[last + 1 :] if declared else ()))
    is_used = any(type(each) is ir.Name and each.id in declared for each in later)
    return () if is_used or any(type(each) is ir.Case or _leaves(each) for each in body) else body


def _leaves(node: ir.Node | None) -> bool:
    """Whether it has a `break` or a `continue` for a statement around it."""
    if type(node) is ir.Jump:
        return node.keyword in ("break", "continue")
    return isinstance(node, ir.Block | ir.If) and any(map(_leaves, node.children()))


def _jumps_to(statement: ir.Node, label: str) -> bool:
    return any(type(each) is ir.Jump and each.label == label for each in ir.walk(statement))
