"""Host code that calls `memcpy` and its kin without their header."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.dialect.implicit_includes import sources_without_string_header
from cudascope.model import ir
from cudascope.model.grammars import grammar
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.model.index import FUNCTION
from cudascope.program.files import HOST, File
from cudascope.rules.framework.check import check

_CLEAR = "void clear(float *x) { memset(x, 0, 64); }\n"
IMPLICIT_HEADER = Rule(
    id="implicit-header",
    category="dialect",
    title="`<string.h>` that only nvcc includes",
    explanation=(
        "nvcc's own headers include `<string.h>`, so host code can call `memcpy` or `strcmp` "
        "without it. HIP's headers stopped including it in ROCm 7.0. Some standard libraries "
        "include it from other headers, but GCC's doesn't."
    ),
    confidence=Confidence.MEDIUM,
    fires=(Example(f"#include <vector>\n{_CLEAR}"),),
    quiet=(
        Example(f"#include <cstring>\n{_CLEAR}"),
        Example(f"#include <some/library.h>\n{_CLEAR}"),
        Example(f"__device__ {_CLEAR}"),
    ),
)

_FUNCTIONS: list[str] = grammar("dialect")["string_header"]["functions"]


@check(IMPLICIT_HEADER, over=lambda context: list(sources_without_string_header(context)))
def implicit_headers(context: Context, source: File) -> Iterator[Hazard]:
    """One include serves a whole source, so only its first call is reported."""
    program = context.program
    seen = program.includes.below[source]
    for symbol in context.symbols(_FUNCTIONS):
        is_host = symbol.kind is FUNCTION and program.specifiers.space(symbol) == HOST
        if not seen & symbol.file.bit or not is_host or context.is_device(symbol):
            continue
        frame = context.resolver.frame(symbol)
        for call in frame.body.all(ir.Call):
            name = call.callee.qualified if isinstance(call.callee, ir.Name) else ""
            if name in _FUNCTIONS and not (program.named(name) or context.on_device(call, frame)):
                message = f"`{name}` is called, and nothing includes `<string.h>`."
                yield context.hazard(
                    IMPLICIT_HEADER, frame, call, message, subject="<string.h>", cause="string.h"
                )
                return
