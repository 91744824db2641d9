"""The project's own functions that a target's headers define too, or that become one."""

import re
from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.dialect.operands import canonical, is_short_vector, parameter_type
from cudascope.analysis.dialect.translators import is_for_nvcc_alone, is_gpu_source
from cudascope.model.grammars import grammar
from cudascope.model.hazard import Confidence, Example, Facts, Hazard, Rule
from cudascope.model.index import FUNCTION, TYPE
from cudascope.model.location import RelatedLocation
from cudascope.program.files import HOST, File, Symbol
from cudascope.rules.dialect.common import counted_files, gpu_files
from cudascope.rules.framework.check import check
from cudascope.rules.framework.places import name_of
from cudascope.rules.framework.repeats import fold_by_cause
from cudascope.targets import lookup

_OWN_MAX = "__device__ float atomicMax(float *slot, float v) { return *slot = v; }\n"
REDEFINITION = Rule(
    id="overload-collision",
    category="dialect",
    title="Overload that the target defines too",
    explanation=(
        "Projects add the overloads that CUDA lacks, such as `atomicMax` for floats, and keep "
        "fallbacks for old GPUs under `#if __CUDA_ARCH__ < 600`. HIP has many of those overloads, "
        "and it takes the fallback's branch, so the function is defined twice. The same goes for "
        "a vector type that old toolkits lacked, a template `min` or `max`, and a copy of the "
        "driver's types."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example(_OWN_MAX),
        Example(
            "#if __CUDA_ARCH__ < 600\n"
            "__device__ double atomicAdd(double *slot, double v) { return *slot += v; }\n"
            "#endif\n"
        ),
    ),
    quiet=(Example(f"namespace mine {{\n{_OWN_MAX}}}\n"),),
)
MERGED_TYPES = Rule(
    id="merged-types",
    category="dialect",
    title="Overloads on two types that become one",
    explanation=(
        "CUDA's driver and runtime have distinct types for the same things, such as `CUresult` "
        "and `cudaError_t`. HIP has one for both, so two overloads or specialisations that differ "
        "only there become the same."
    ),
    confidence=Confidence.HIGH,
    fires=(Example("void check(cudaError_t status) {}\nvoid check(CUresult status) {}\n"),),
    quiet=(Example("void check(cudaError_t status) {}\nvoid check_driver(CUresult status) {}\n"),),
)

_TWINS: dict[str, str] = grammar("dialect")["driver_twins"]
_WHOLE_COPY = 4
_FOR_OLD_CUDA = re.compile(r"(?:__CUDA_ARCH__|CUDA(?:RT)?_VERSION|__CUDACC_VER_MAJOR__)\)?\s*+[<>]")


@check(REDEFINITION, over=gpu_files)
def redefinitions(context: Context, file: File) -> Iterator[Hazard]:
    for symbol in (s for s in file.symbols if s.kind is FUNCTION and not s.scope):
        api = lookup(symbol.name)
        if not api or api.library != "device" or symbol.definition.template:
            continue
        frame = context.resolver.frame(symbol)
        params = frame.body.code.params
        if not params or context.program.specifiers.space(symbol) == HOST:
            continue
        operand = parameter_type(context, params[0], frame)
        if operand is None or operand.symbol or "volatile" in params[0].type.words:
            continue
        # An atomic whose other parameters differ from its operand is a further overload.
        others = {t.name if (t := parameter_type(context, p, frame)) else "" for p in params[1:]}
        is_atomic = api.topic == "atomic"
        if is_atomic and (others != {operand.name} or operand.pointers != 1):
            continue
        if is_for_nvcc_alone(context, file, symbol.at):
            continue
        condition = context.conditions.text(file, symbol.at)
        is_fallback = bool(_FOR_OLD_CUDA.search(condition))
        facts: Facts = {"name": api.name, "operand": operand.name, "fallback": is_fallback}
        yield context.hazard(
            REDEFINITION,
            frame,
            name_of(symbol),
            f"The project defines `{api.name}` for `{operand.name}`.",
            # Under a switch that is known to be off, the types would be those of another build.
            mask=context.conditions.at(file, symbol.at),
            subject=api.name,
            cause=file.path,
            facts=facts,
            confidence=None if is_atomic else Confidence.MEDIUM,
        )


def _generic_extremes(context: Context) -> list[Symbol]:
    named = (symbol for name in ("min", "max") for symbol in context.program.named(name))
    return [
        symbol
        for symbol in named
        if symbol.kind is FUNCTION and symbol.definition.template and not symbol.scope
        if context.is_analysed(symbol) and is_gpu_source(context, symbol.file)
    ]


@check(REDEFINITION, over=_generic_extremes)
def own_extremes(context: Context, symbol: Symbol) -> Iterator[Hazard]:
    """Clang's header has `T min(T, T)` for the device. Any other signature is an overload."""
    frame, generic = context.resolver.frame(symbol), symbol.definition.template
    types = [param.type for param in frame.body.code.params]
    is_by_value = all(t.name.id == generic and not t.pointers and "&" not in t.words for t in types)
    is_same = len(types) == 2 and is_by_value and generic in symbol.definition.header.split()
    is_on_device = context.program.specifiers.space(symbol) != HOST
    if is_same and is_on_device and not is_for_nvcc_alone(context, symbol.file, symbol.at):
        yield context.hazard(
            REDEFINITION, frame, name_of(symbol),
            f"The project defines a template `{symbol.name}` for the device.",
            mask=context.conditions.at(symbol.file, symbol.at), subject="min and max",
            cause=symbol.file.path,
            facts={"name": symbol.name, "operand": "template", "fallback": False},
        )  # fmt: skip


@check(REDEFINITION, over=counted_files, merge=fold_by_cause)
def own_types(context: Context, file: File) -> Iterator[Hazard]:
    """Copies of the driver's types, and the vectors that old toolkits lacked."""
    for symbol in (s for s in file.symbols if s.kind is TYPE and not s.scope):
        is_driver = _is_drivers(symbol)
        if not is_driver and not is_short_vector(symbol.name):
            continue
        condition = context.conditions.text(file, symbol.at)
        is_fallback = bool(_FOR_OLD_CUDA.search(condition)) and is_gpu_source(context, file)
        # A stand-in for builds without CUDA copies only a few of the types.
        is_copy = is_driver and sum(map(_is_drivers, file.symbols)) >= _WHOLE_COPY
        if is_fallback or is_copy:
            yield context.hazard(
                REDEFINITION, symbol, name_of(symbol),
                f"The project defines the type `{symbol.name}`.",
                mask=context.conditions.at(file, symbol.at), subject="CUDA's types",
                cause=file.path,
                facts={"name": symbol.name, "operand": "type", "fallback": is_fallback},
                confidence=Confidence.MEDIUM,
            )  # fmt: skip


def _is_drivers(symbol: Symbol) -> bool:
    api = lookup(symbol.name) if symbol.kind is TYPE else None
    return api is not None and api.listed and api.library == "driver"


def _with_driver_types(context: Context) -> list[Symbol]:
    found = context.program.mentions.of(_TWINS)
    return [s for s in found if s.kind in (FUNCTION, TYPE) and context.is_analysed(s)]


@check(MERGED_TYPES, over=_with_driver_types)
def merged_types(context: Context, symbol: Symbol) -> Iterator[Hazard]:
    program = context.program
    around = program.includes.around[symbol.file]
    for rival in program.named(symbol.name):
        is_overload = rival.kind is symbol.kind and rival.scope == symbol.scope
        if rival is symbol or not is_overload or not around & rival.file.bit:
            continue
        own, other = _signature(context, symbol), _signature(context, rival)
        differing = [(a, b) for a, b in zip(own, other, strict=False) if a != b]
        if len(own) != len(other) or not differing or any(_TWINS.get(a) != b for a, b in differing):
            continue
        driver, runtime = differing[0]
        yield context.hazard(
            MERGED_TYPES,
            symbol,
            name_of(symbol),
            f"`{symbol.name}` is defined both for `{driver}` and for `{runtime}`.",
            mask=program.branch_mask(rival),
            subject=symbol.name,
            related=[RelatedLocation(rival.location, f"the one for `{runtime}`")],
        )


def _signature(context: Context, symbol: Symbol) -> list[str]:
    """The words that tell a function, or a class's specialisation, from its namesakes."""
    if symbol.kind is TYPE:
        return [canonical(word) for word in symbol.definition.mentions.split()]
    frame = context.resolver.frame(symbol)
    words = [symbol.definition.template]
    for param in frame.body.code.params:
        found = parameter_type(context, param, frame)
        words += [found.name, "*" * found.pointers] if found else [param.type.name.qualified, ""]
    return words
