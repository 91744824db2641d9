"""Finds a kernel attribute, such as `__launch_bounds__`, in heads and in macros."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.semantics.frames import Frame
from cudascope.model import ir
from cudascope.model.index import Kind


def attributes(context: Context, name: str) -> Iterator[tuple[ir.Call, Frame]]:
    for symbol in filter(context.is_analysed, context.program.mentions.of([name])):
        if symbol.kind in (Kind.FUNCTION, Kind.PROTOTYPE, Kind.MACRO):
            frame = context.resolver.frame(symbol)
            calls = frame.body.all(ir.Call)
            yield from ((call, frame) for call in calls if call.name == name)
