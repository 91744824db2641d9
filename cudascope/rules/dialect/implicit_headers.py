"""Calls of `memcpy`, `assert` and the like without their header."""

from collections.abc import Iterator
from itertools import islice

from cudascope.analysis.context import Context
from cudascope.analysis.dialect.implicit_includes import (
    IMPLICIT_HEADERS,
    headers_left_out,
    opens_std,
)
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.model.index import FUNCTION
from cudascope.program.files import HOST, File, Symbol
from cudascope.rules.framework.check import check

_CLEAR = "void clear(float *x) { memset(x, 0, 64); }\n"
IMPLICIT_HEADER = Rule(
    id="implicit-header",
    category="dialect",
    title="C header that only nvcc includes",
    explanation=(
        "nvcc's own headers include `<string.h>`, `<assert.h>` and `<math.h>`, so code can call "
        "`memcpy`, `assert` or `isnan` without them. As of ROCm 7.1, HIP's headers include none of "
        "the three. Some standard libraries include them from other headers, but GCC's doesn't."
    ),
    confidence=Confidence.MEDIUM,
    fires=(Example(f"#include <vector>\n{_CLEAR}"),),
    quiet=(
        Example(f"#include <cstring>\n{_CLEAR}"),
        Example(f"#include <some/library.h>\n{_CLEAR}"),
        Example(f"__device__ {_CLEAR}"),
    ),
)


@check(IMPLICIT_HEADER, over=lambda context: list(headers_left_out(context)))
def implicit_headers(context: Context, source: File) -> Iterator[Hazard]:
    """One include serves a whole source, so only its first call is reported."""
    for header in headers_left_out(context)[source]:
        for symbol, call in islice(_calls(context, source, header), 1):
            message = f"`{call.name}` is called, and nothing includes `<{header}>`."
            yield context.hazard(
                IMPLICIT_HEADER, symbol, call, message,
                subject=f"<{header}>", cause=header, facts={"header": header},
            )  # fmt: skip


def _calls(context: Context, source: File, name: str) -> Iterator[tuple[Symbol, ir.Call]]:
    program, header = context.program, IMPLICIT_HEADERS[name]
    seen = program.includes.below[source]
    for symbol in context.symbols(header.functions):
        if symbol.kind is not FUNCTION or not seen & symbol.file.bit:
            continue
        is_host = program.specifiers.space(symbol) == HOST and not context.is_device(symbol)
        if not (is_host or header.on_device) or (
            header.in_std and opens_std(context, symbol, seen)
        ):
            continue
        frame = context.resolver.frame(symbol)
        for call in frame.body.all(ir.Call):
            called = call.callee.qualified if isinstance(call.callee, ir.Name) else ""
            is_meant = called in header.functions and not program.named(called)
            if is_meant and (header.on_device or not context.on_device(call, frame)):
                yield symbol, call
