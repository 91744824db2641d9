"""Maths functions in places where, once translated, they are the wrong kind of function."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.dialect.translators import translator_of
from cudascope.analysis.semantics.frames import Frame
from cudascope.model import ir
from cudascope.model.grammars import grammar
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.model.index import CONSTANT, FUNCTION
from cudascope.program.files import HOST, Symbol
from cudascope.rules.dialect.common import gpu_definitions
from cudascope.rules.framework.check import check
from cudascope.rules.framework.repeats import fold_by_cause

_EXTENSION = "#include <torch/extension.h>\n"
REWRITTEN_MIN = Rule(
    id="constant-min-max",
    category="dialect",
    title="`std::min` or `std::max` that PyTorch's translator breaks",
    explanation=(
        "In the .cu and .cuh files of an extension, PyTorch's translator turns `std::min(` and "
        "`std::max(` into `::min(` and `::max(`. HIP's functions of those names aren't "
        "`constexpr`, and take no braced list."
    ),
    confidence=Confidence.HIGH,
    fires=(Example(_EXTENSION + "template <int N> constexpr int kTile = std::min(N, 8);\n"),),
    quiet=(
        Example(_EXTENSION + "int tile(int n) { return std::min(n, 8); }\n"),
        Example("template <int N> constexpr int kTile = std::min(N, 8);\n"),
    ),
)
HOST_MATH = Rule(
    id="host-math",
    category="dialect",
    title="CUDA's maths function in host code",
    explanation=(
        "CUDA's headers give the host `rsqrtf`, `sinpi`, `erfinv` and a few more, which reference "
        "code often calls. HIP has them on the device only, and few C libraries have them."
    ),
    confidence=Confidence.MEDIUM,
    fires=(Example("float expected(float x) { return rsqrtf(x); }\n"),),
    quiet=(Example("__device__ float inverse_root(float x) { return rsqrtf(x); }\n"),),
)

_HOST_MATHS = [name + end for name in grammar("dialect")["host_maths"] for end in ("", "f")]


def _in_extensions(context: Context) -> list[Symbol]:
    mentions = context.program.mentions
    users = dict.fromkeys([*mentions.exactly("std::min("), *mentions.exactly("std::max(")])
    return [
        symbol
        for symbol in users
        if symbol.file.path.endswith((".cu", ".cuh", ".hip"))
        and context.is_analysed(symbol)
        and translator_of(context, symbol.file) == "pytorch"
    ]


@check(REWRITTEN_MIN, over=_in_extensions, merge=fold_by_cause)
def rewritten_minima(context: Context, symbol: Symbol) -> Iterator[Hazard]:
    frame = context.resolver.frame(symbol)
    for call in frame.body.all(ir.Call):
        callee = call.callee
        if not isinstance(callee, ir.Name) or callee.qualified not in ("std::min", "std::max"):
            continue
        # The translator matches the name and the bracket after it, so `std::min<T>(` is kept.
        takes_list = len(call.args) == 1 and isinstance(call.args[0], ir.Items)
        if not callee.args and (takes_list or _must_be_constant(call, frame)):
            where = "with a braced list" if takes_list else "in a constant expression"
            message = f"`{callee.qualified}` is called {where}."
            yield context.hazard(
                REWRITTEN_MIN, frame, call, message, subject="std::min and std::max", cause="min"
            )


def _must_be_constant(node: ir.Node, frame: Frame) -> bool:
    for parent in frame.body.ancestors(node):
        if isinstance(parent, ir.Name) or (isinstance(parent, ir.Member) and node in parent.args):
            return True
        if isinstance(parent, ir.Decl):
            is_static = frame.symbol.kind is CONSTANT and "static" in parent.type.words
            is_member = is_static and frame.symbol.owner is not None
            return node in parent.dims or "constexpr" in parent.type.words or is_member
        if isinstance(parent, ir.If):
            return parent.keyword == "constexpr" and node is parent.test
        if isinstance(parent, ir.Jump):
            return "constexpr" in frame.symbol.definition.header.split()
        if isinstance(parent, ir.Block | ir.Lambda):
            return False
        node = parent
    return node in frame.body.code.attributes


@check(HOST_MATH, over=gpu_definitions(*_HOST_MATHS), merge=fold_by_cause)
def host_maths(context: Context, symbol: Symbol) -> Iterator[Hazard]:
    program = context.program
    if symbol.kind is not FUNCTION or program.specifiers.space(symbol) != HOST:
        return
    # A macro that wasn't found may stand for `__device__`, and a string may be compiled as such.
    words = symbol.definition.header.split()
    has_unknown = any(w.isupper() and len(w) > 1 and not program.named(w) for w in words)
    is_unsure = has_unknown or "constexpr" in program.specifiers.of(symbol)
    if is_unsure or context.is_device(symbol) or symbol.file.unit.language == "python":
        return
    frame = context.resolver.frame(symbol)
    for name in (name for word in _HOST_MATHS for name in frame.body.named(word)):
        call = frame.body.parents.get(name)
        is_called = isinstance(call, ir.Call) and call.callee is name and not name.owner
        is_own = program.named(name.id) or frame.body.binding(name)
        if is_called and not is_own and not _may_be_device(name, frame):
            message = f"`{name.id}` is called on the host."
            yield context.hazard(
                HOST_MATH, frame, name, message, subject=name.id, cause=name.id,
                facts={"name": name.id},
            )  # fmt: skip


def _may_be_device(node: ir.Node, frame: Frame) -> bool:
    """Clang compiles a lambda for whichever side calls it, and a macro may make one of a block."""
    holders = frame.body.ancestors(node)
    return any(
        isinstance(each, ir.Lambda) or (isinstance(each, ir.Call) and each.name.isupper())
        for each in holders
    )
