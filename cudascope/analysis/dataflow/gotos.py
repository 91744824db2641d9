"""Gives a forward `goto` the structure of a `break`. One that jumps back isn't followed."""

from cudascope.model import ir


def structured(block: ir.Block) -> list[ir.Node]:
    """A block's statements, where those from a `goto` up to its label have become one.

    That one is an `If` with the keyword `goto`, whose test is the label.
    """
    found: list[ir.Node] = []
    for item in block.items:
        if type(item) is not ir.Case or not item.label:
            found.append(item)
            continue
        first = next((at for at, each in enumerate(found) if _jumps_to(each, item.label)), None)
        if first is not None:
            # It starts where the block does, so that no `#if` around one statement covers it all.
            skipped = ir.Block(block.at, item.at, tuple(found[first:]))
            found[first:] = [ir.If(block.at, item.at, item, skipped, None, "goto")]
    return found


def _jumps_to(statement: ir.Node, label: str) -> bool:
    return any(type(each) is ir.Jump and each.label == label for each in ir.walk(statement))
