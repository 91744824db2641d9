"""Finds where the device gets the branch of an `#if` that was written for the host's one thread."""

import re

from cudascope.analysis.conditionals import IfGroup
from cudascope.analysis.context import Context
from cudascope.analysis.guards import work
from cudascope.model import ir
from cudascope.model.grammars import grammar
from cudascope.model.index import Branch, Kind

_FOR_DEVICE, _FOR_HOST = (
    re.compile(grammar("guards")["threads"][key]) for key in ("device", "host")
)
#: Older than any GPU that a test asks for, so only a test for the device pass lets it through.
_ANY_GPU = {"__CUDA_ARCH__": 100}


def takes_serial_branch(
    context: Context, group: IfGroup, native: Branch | None, taken: Branch | None, config: int
) -> bool:
    """Whether `native` uses atomics, barriers or thread indices, and `taken` is plain code."""
    conditions = context.conditions
    if not (native and taken and config & conditions.device):
        return False
    device = conditions.cuda & conditions.device
    results = ((b, conditions.passes(group.file, b, device, _ANY_GPU)) for b in group.branches)
    if next((branch for branch, holds in results if holds), None) is not native:
        return False
    lost, instead = _words(context, group, native), _words(context, group, taken)
    is_threaded = any(_FOR_DEVICE.fullmatch(word) or _FOR_HOST.search(word) for word in instead)
    return any(map(_FOR_DEVICE.fullmatch, lost)) and not is_threaded


def _words(context: Context, group: IfGroup, branch: Branch) -> list[str]:
    """The names in a branch, where it is part of a function or defines what the device uses."""
    program = context.program
    if group.function:
        nodes = work.nodes_in(program.body(group.function), branch)
    else:
        symbols = group.conditionals.symbols_in(branch)
        code = (
            s for s in symbols if s.kind in (Kind.FUNCTION, Kind.MACRO) and context.is_device(s)
        )
        nodes = [node for symbol in code for node in program.body(symbol).nodes]
    names = [node.id for node in nodes if isinstance(node, ir.Name)]
    return names + [node.field for node in nodes if isinstance(node, ir.Member)]
