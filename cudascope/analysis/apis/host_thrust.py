"""Finds the uses of Thrust that run on the host, by their policy or by their containers."""

import re

from cudascope.analysis.apis.uses import ApiReference
from cudascope.model import ir
from cudascope.program.body import Body

_HOST_SYSTEM = re.compile(r"(?:::)?thrust::(?:host$|(?:system::)?(?:cpp|omp|tbb)::)")
_HOST_CONTAINERS = frozenset({"thrust::host_vector", "std::vector", "std::array"})


def runs_on_host(use: ApiReference) -> bool:
    if use.api.library != "thrust":
        return False
    if _HOST_SYSTEM.match(use.api.name):
        return True
    arguments = use.call.args if use.call else ()
    if arguments and isinstance(first := arguments[0], ir.Name):
        return bool(_HOST_SYSTEM.match(first.qualified))
    # Any other argument, such as the far end of a copy, may be on the device.
    ranges = [each for each in arguments if not isinstance(each, ir.Number)]
    return bool(ranges) and all(_is_host_iterator(use.frame.body, each) for each in ranges)


def _is_host_iterator(body: Body, node: ir.Node) -> bool:
    member = node.callee if isinstance(node, ir.Call) else None
    if not isinstance(member, ir.Member) or not member.field.endswith(("begin", "end")):
        return False
    declared = body.binding(member.base) if isinstance(member.base, ir.Name) else ()
    return bool(declared) and all(
        isinstance(each, ir.Decl) and each.type.name.qualified in _HOST_CONTAINERS
        for each in declared
    )
