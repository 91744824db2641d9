"""Inline PTX. Matrix, copy and cluster instructions go to the rules for those features."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.fallbacks import has_fallback
from cudascope.analysis.gpu.ptx import ASM_WORDS, Instruction, assembly_in, instruction_of
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Example, Facts, Hazard, Rule
from cudascope.model.index import Kind
from cudascope.program.files import Symbol
from cudascope.rules.async_copy import ASYNC_COPY, CLUSTER, TENSOR_MEMORY
from cudascope.rules.framework.api_hazards import macro_uses
from cudascope.rules.framework.check import check, definitions
from cudascope.rules.framework.repeats import fold
from cudascope.rules.tensor_core import MMA_PTX

INLINE_PTX = Rule(
    id="inline-ptx",
    category="inline-ptx",
    title="Inline PTX",
    explanation=(
        "PTX and its register constraints mean nothing to another compiler. Most instructions have "
        "a plain C++ form or a built-in function on the target, so the fix goes by instruction. "
        "Assembly for a CPU or for another GPU is not reported."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example(
            "__device__ unsigned lane() {\n"
            "  unsigned id;\n"
            '  asm("mov.u32 %0, %%laneid;" : "=r"(id));\n'
            "  return id;\n"
            "}\n"
        ),
    ),
    quiet=(
        Example('__device__ void keep_order() { asm volatile("" ::: "memory"); }\n'),
        Example('void relax() { asm volatile("pause"); }\n'),
    ),
)

_FAMILIES = {
    "matrix": (MMA_PTX, "works on NVIDIA's tensor cores"),
    "tensor-memory": (TENSOR_MEMORY, "drives the tensor memory accelerator"),
    "async-copy": (ASYNC_COPY, "belongs to an asynchronous copy into shared memory"),
    "cluster": (CLUSTER, "needs thread block clusters"),
}


def _folded(context: Context, hazards: list[Hazard]) -> Iterator[Hazard]:
    return fold(context, hazards, _kind)


def classify(instruction: Instruction) -> tuple[Rule, str, Facts]:
    """The rule that an instruction falls under, a message and the facts."""
    name, register, family = instruction
    facts = {"instruction": name, "opcode": instruction.opcode}
    facts |= {"register": register} if register else {}
    if family:
        rule, does = _FAMILIES[family]
        spelled = f"%{register}" if register else name
        return rule, f"The PTX `{spelled}` {does}.", facts | {"name": spelled}
    what = f"reads the special register `%{register}`" if register else f"uses `{name}`"
    return INLINE_PTX, f"Inline PTX {what}.", facts


@check(
    INLINE_PTX,
    MMA_PTX,
    ASYNC_COPY,
    TENSOR_MEMORY,
    CLUSTER,
    over=definitions(*ASM_WORDS),
    merge=_folded,
)
def inline_ptx(context: Context, symbol: Symbol) -> Iterator[Hazard]:
    if not context.is_gpu_code(symbol):
        return
    # Read only the assembly: wrappers come in thousands, with long parameter lists.
    for asm in assembly_in(symbol):
        instruction = instruction_of(context.resolver, asm, symbol)
        if instruction and _may_run_on_device(context, asm, symbol):
            related = macro_uses(context, symbol)
            is_optional = has_fallback(context, symbol, asm.at)
            # An instruction that belongs to a feature is reported for it, and as inline PTX too.
            for each in dict.fromkeys([instruction, instruction._replace(family="")]):
                rule, message, facts = classify(each)
                facts = {**facts, "fallback": True} if is_optional else facts
                hazard = context.hazard(rule, symbol, asm, message, facts=facts, related=related)
                if "cuda" in hazard.targets:
                    yield hazard


def _may_run_on_device(context: Context, asm: ir.Asm, symbol: Symbol) -> bool:
    """Whether assembly may be device code. An unknown specifier macro may mean `__device__`."""
    if symbol.kind is Kind.MACRO or context.is_device(symbol):
        return True
    has_macro = any(word.isupper() and len(word) > 3 for word in symbol.definition.header.split())
    if has_macro:
        return True
    frame = context.resolver.frame(symbol)
    return any(context.on_device(a, frame) for a in frame.body.all(ir.Asm) if a.at == asm.at)


def _kind(hazard: Hazard) -> tuple[object, ...]:
    """The key to fold by. A feature's instructions are rewritten together, and others by opcode."""
    facts = hazard.facts
    return (facts["opcode"], facts.get("register")) if hazard.rule == INLINE_PTX.id else ()
