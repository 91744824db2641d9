"""Declarations and literals that nvcc and GCC let pass, and that clang refuses."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.dialect import spellings
from cudascope.analysis.dialect.initialization import is_variable
from cudascope.model import ir
from cudascope.model.grammars import grammar
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.model.index import FUNCTION
from cudascope.program.files import File, Symbol
from cudascope.rules.dialect.common import gpu_definitions, gpu_files, in_directive
from cudascope.rules.framework.check import check
from cudascope.rules.framework.repeats import fold_by_cause

EXTENSION = Rule(
    id="language-extension",
    category="dialect",
    title="Code that only nvcc and GCC let pass",
    explanation=(
        "nvcc, and GCC behind it, take some code with a warning at most: `__device__` on a local "
        "`__shared__` variable, `#pragma unroll` before no loop, a list for an array of variable "
        "length, and a macro such as `PRId64` right after a string. Clang reports an error."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example("__global__ void stage(int *x) { __device__ __shared__ int s[8]; *x = s[0]; }\n"),
        Example("__global__ void clear(int *x) {\n#pragma unroll\n  x[0] = 0;\n}\n"),
        Example("int first(int n) { int counts[n] = {0}; return counts[0]; }\n"),
    ),
    quiet=(
        Example("__device__ __shared__ int staged[8];\n"),
        Example("int first() { const int n = 4; int counts[n] = {0}; return counts[0]; }\n"),
    ),
)
TYPE_TAG = Rule(
    id="type-tag",
    category="dialect",
    title="`struct` or `enum` before a type that becomes a typedef",
    explanation=(
        "Code often writes `struct cudaGraphicsResource`, as NVIDIA's samples do. HIP's type of "
        "that name is a typedef, which the keyword can't stand before."
    ),
    confidence=Confidence.HIGH,
    fires=(Example("struct cudaGraphicsResource *pixels;\n__global__ void idle() {}\n"),),
    quiet=(Example("cudaGraphicsResource *pixels;\nstruct cudaDeviceProp properties;\n"),),
)

_TAGS = frozenset(grammar("dialect")["tags"])
_MESSAGES = {
    "shared": "A local `__shared__` variable is also marked `__device__`.",
    "unroll": "No loop follows this `#pragma unroll`.",
    "array": "An array of variable length is given a braced list.",
    "suffix": "A macro follows a string with no space between them.",
}


@check(EXTENSION, over=gpu_definitions("__shared__"), merge=fold_by_cause)
def shared_locals(context: Context, symbol: Symbol) -> Iterator[Hazard]:
    for found in spellings.device_shared_locals(symbol) if symbol.kind is FUNCTION else ():
        yield _hazard(context, symbol, spellings.node_at(found), "shared")


@check(EXTENSION, over=gpu_files, merge=fold_by_cause)
def literals_and_arrays(context: Context, file: File) -> Iterator[Hazard]:
    for symbol in (each for each in file.symbols if each.kind is FUNCTION):
        for found in spellings.glued_formats(symbol):
            yield _hazard(context, symbol, spellings.node_at(found), "suffix")
        if spellings.has_named_array_list(symbol):
            frame = context.resolver.frame(symbol)
            for array in frame.body.all(ir.Decl):
                is_listed = isinstance(array.value, ir.Items)
                if is_listed and any(n and is_variable(context, n, frame) for n in array.dims):
                    yield _hazard(context, symbol, array, "array")


@check(EXTENSION, over=gpu_files)
def stray_pragmas(context: Context, file: File) -> Iterator[Hazard]:
    for note in (each for each in file.unit.notes if each.kind == "unroll"):
        yield in_directive(
            context, EXTENSION, file, note.at, note.end, _MESSAGES["unroll"], "#pragma unroll",
            {"form": "unroll"},
        )  # fmt: skip


def _hazard(context: Context, symbol: Symbol, node: ir.Node, form: str) -> Hazard:
    facts = {"form": form}
    return context.hazard(EXTENSION, symbol, node, _MESSAGES[form], cause=form, facts=facts)


def _with_tags(context: Context) -> list[Symbol]:
    return list(filter(context.is_analysed, context.program.mentions.of(_TAGS)))


@check(TYPE_TAG, over=_with_tags, merge=fold_by_cause)
def type_tags(context: Context, symbol: Symbol) -> Iterator[Hazard]:
    for found in spellings.tagged_types(symbol):
        if found.word in _TAGS:
            yield context.hazard(
                TYPE_TAG, symbol, spellings.node_at(found),
                f"`{found.word}` is written with its keyword.",
                subject=found.word, cause=found.word, facts={"type": found.word},
            )  # fmt: skip
