"""Calls whose name a translator maps, but whose arguments fit none of the target's overloads."""

from collections.abc import Iterator

from cudascope.analysis.context import Context, related_at
from cudascope.analysis.dialect.dispatch import DISPATCHED, dispatched_types
from cudascope.analysis.dialect.operands import (
    BRACES,
    KERNEL_OPERAND,
    UNKNOWN,
    is_plain_kernel,
    operand_types,
)
from cudascope.analysis.dialect.own_overloads import (
    OPERAND_POSITIONS,
    own_overloads,
    shimmed_after_renaming,
)
from cudascope.analysis.dialect.translators import translator_of
from cudascope.analysis.semantics.built_in_types import vector_of
from cudascope.analysis.semantics.frames import Frame
from cudascope.model import ir
from cudascope.model.grammars import grammar
from cudascope.model.hazard import Confidence, Example, Facts, Hazard, Rule
from cudascope.model.index import VARIABLE
from cudascope.model.location import RelatedLocation
from cudascope.program.files import Symbol
from cudascope.rules.framework.api_hazards import spelled_through
from cudascope.rules.framework.check import check
from cudascope.rules.framework.repeats import fold_by_cause

MISSING_OVERLOAD = Rule(
    id="missing-overload",
    category="dialect",
    title="Call that fits none of the target's overloads",
    explanation=(
        "A translator maps names, not signatures. HIP has the cache-hint loads for halves only, "
        "lacks some operations for one of the two 16-bit floats, can't choose a `__ffsll` for "
        "`uint64_t`, shuffles only scalars in a tile, takes a kernel only as a `void *` and "
        "hipBLAS's halves only as integers, and has one form of calls for which CUDA or cuBLAS "
        "has several."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example("__global__ void copy(const float *in, float *out) { *out = __ldcs(in); }\n"),
        Example(
            "void ready(cudaGraphExec_t *e, cudaGraph_t g) { cudaGraphInstantiate(e, g, 0); }\n"
        ),
    ),
    quiet=(Example("__global__ void copy(const float *in, float *out) { *out = __ldg(in); }\n"),),
)

_SWITCHES: dict[str, str] = grammar("dialect")["signature_switches"]
_DESCRIBED = {BRACES: "with a braced list", KERNEL_OPERAND: "on a kernel, with no cast"}
_SHUFFLES = ("shfl", "shfl_up", "shfl_down", "shfl_xor")
_GROUP_SHUFFLE = "cooperative_groups::thread_block_tile::shfl"


@check(MISSING_OVERLOAD)
def missing_overloads(context: Context) -> Iterator[Hazard]:
    return iter(fold_by_cause(context, [*_calls(context), *_group_shuffles(context)]))


def _calls(context: Context) -> Iterator[Hazard]:
    for name, call, frame, mask, aliases in context.apis.calls(OPERAND_POSITIONS, overloaded=True):
        position, count = OPERAND_POSITIONS[name], len(call.args)
        if not -count <= position < count or not context.is_gpu_code(frame.symbol):
            continue
        switches = (macro for start, macro in _SWITCHES.items() if name.startswith(start))
        if any(map(context.program.is_defined_anywhere, switches)):
            continue
        operands = operand_types(context, call.args[position], frame)
        if UNKNOWN in operands or DISPATCHED in operands:
            operands |= dict.fromkeys(dispatched_types(context, call.args[position], frame), -1)
        for operand, where in operands.items():
            facts: Facts = {"name": name, "operand": operand, "arguments": count}
            if operand == KERNEL_OPERAND:
                translator = translator_of(context, frame.symbol.file)
                is_plain = not aliases and is_plain_kernel(call.args[position])
                facts = {**facts, "translator": translator, "plain": is_plain}
            if not any(context.effects(MISSING_OVERLOAD, facts)):
                continue
            where &= ~shimmed_after_renaming(context, name, frame)
            if _decides(context, facts, "arguments"):
                how, confidence = f"with {count} arguments", Confidence.HIGH
            elif operand == UNKNOWN:
                how, confidence = "on a value whose type isn't known", Confidence.MEDIUM
            else:
                how = _DESCRIBED.get(operand, f"on `{operand}`")
                confidence = Confidence.HIGH
            yield context.hazard(
                MISSING_OVERLOAD,
                frame,
                call,
                f"`{name}` is called {how}.",
                mask=mask & where & ~own_overloads(context, call, frame, operand),
                subject=name,
                cause=name,
                facts=facts,
                related=[
                    *_declaration(context, call.args[position], frame, operand),
                    *spelled_through(context, frame.symbol, aliases),
                ],
                confidence=confidence,
            )


def _declaration(
    context: Context, argument: ir.Node, frame: Frame, operand: str
) -> list[RelatedLocation]:
    """Where a data type that stands for a compute type is written, since each has to change."""
    if operand != "cudaDataType" or not isinstance(argument, ir.Name):
        return []
    meaning, label = context.resolver.resolve(argument, frame), f"`{argument.id}` is declared here"
    found = [RelatedLocation(symbol.location, label) for symbol in meaning.symbols]
    for local in meaning.locals:
        stores = meaning.frame.body.assignments(local)
        found.append(related_at(meaning.frame, local, label))
        found += (related_at(meaning.frame, each, "it is set here") for each in stores)
    return found or [related_at(frame, argument, "the compute type")]


def _decides(context: Context, facts: Facts, key: str) -> bool:
    """Whether the targets would judge otherwise without one of the facts."""
    rest = {name: value for name, value in facts.items() if name != key}
    return context.effects(MISSING_OVERLOAD, rest) != context.effects(MISSING_OVERLOAD, facts)


def _group_shuffles(context: Context) -> Iterator[Hazard]:
    """A group's `shfl` takes any small type, where the intrinsics take only scalars."""
    for frame in context.device_frames(_SHUFFLES):
        for call in frame.body.all(ir.Call):
            is_method = isinstance(call.callee, ir.Member) and call.name in _SHUFFLES
            if not is_method or not call.args or context.resolver.callees(call, frame):
                continue
            for found in context.types.of(call.args[0], frame, merge_callers=True):
                if not found.pointers and _is_aggregate(context, found.name, found.symbol):
                    yield context.hazard(
                        MISSING_OVERLOAD,
                        frame,
                        call,
                        f"A group's `{call.name}` is called on `{found.name}`.",
                        mask=found.mask,
                        subject="a group's shuffles",
                        cause="shfl",
                        facts={"name": _GROUP_SHUFFLE, "operand": "aggregate", "arguments": 2},
                    )


def _is_aggregate(context: Context, name: str, kind: Symbol | None) -> bool:
    if kind is None:
        return vector_of(name) is not None and "half" not in name and "bfloat" not in name
    members = context.program.names.all_members(kind)
    return any(member.kind is VARIABLE for member in members)
