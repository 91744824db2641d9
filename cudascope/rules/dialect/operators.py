"""The project's operators on vector types, which HIP's vector classes have too."""

from collections.abc import Iterator
from itertools import islice

from cudascope.analysis.context import Context, related_at
from cudascope.analysis.dialect.operands import is_short_vector, parameter_type, vector_type
from cudascope.analysis.dialect.translators import translator_of
from cudascope.analysis.type_users import functions_with_type
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.model.index import FUNCTION
from cudascope.model.location import RelatedLocation
from cudascope.program.files import HOST_DEVICE, File, Symbol
from cudascope.rules.dialect.common import gpu_files
from cudascope.rules.framework.check import check
from cudascope.rules.framework.places import name_of
from cudascope.rules.framework.repeats import fold_by_cause

_USE = "__global__ void scale(float2 *x, float2 by) { x[0] = x[0] * by; }\n"
_PRODUCT = "float2 operator*(float2 a, float2 b) { return make_float2(a.x * b.x, a.y * b.y); }\n"
VECTOR_OPERATOR = Rule(
    id="vector-operator",
    category="dialect",
    title="Operator on a vector type that the target defines too",
    explanation=(
        "CUDA's `float2` and its kin have no operators, so projects write their own. HIP's have "
        "them all. The project's operator wins over most, but a `__host__ __device__` one for "
        "`*`, `/`, `+=`, `-=`, `*=` or `/=` between two vectors makes each use ambiguous. The "
        "confidence is low where no use was found."
    ),
    confidence=Confidence.HIGH,
    fires=(Example(f"__host__ __device__ {_PRODUCT}{_USE}"),),
    quiet=(Example(f"__device__ {_PRODUCT}{_USE}"),),
)

_OPERATORS = frozenset(f"operator{op}{end}" for op in "+-*/" for end in ("", "="))
_MAX_RELATED = 3


@check(VECTOR_OPERATOR, over=gpu_files, merge=fold_by_cause)
def vector_operators(context: Context, file: File) -> Iterator[Hazard]:
    for symbol in (s for s in file.symbols if s.name in _OPERATORS and s.kind is FUNCTION):
        # Clang prefers a function for one side alone, and any plain function to a template.
        is_shared = context.program.specifiers.space(symbol) == HOST_DEVICE
        facts = {"operator": symbol.name.removeprefix("operator")}
        if symbol.owner or symbol.definition.template or not is_shared:
            continue
        if any(context.effects(VECTOR_OPERATOR, facts)) and (vector := _operands(context, symbol)):
            # HIPIFY drops the samples' header, so its operators collide only once it is restored.
            is_dropped = file.path.endswith("helper_math.h")
            is_dropped = is_dropped and translator_of(context, file) == "hipify"
            uses = list(islice(_uses(context, symbol, facts["operator"], vector), _MAX_RELATED))
            yield context.hazard(
                VECTOR_OPERATOR,
                symbol,
                name_of(symbol),
                f"The project defines `{symbol.name}` for two `{vector}`s.",
                subject="operators on vector types",
                cause=file.path,
                facts=facts,
                related=uses,
                confidence=None if uses and not is_dropped else Confidence.LOW,
            )


def _operands(context: Context, operator: Symbol) -> str:
    """The vector type that both operands have, or ""."""
    frame = context.resolver.frame(operator)
    found = [parameter_type(context, param, frame) for param in frame.body.code.params]
    names = [each.name if each and not each.symbol else "" for each in found]
    return (
        names[0] if len(names) == 2 and names[0] == names[1] and is_short_vector(names[0]) else ""
    )


def _uses(context: Context, operator: Symbol, op: str, vector: str) -> Iterator[RelatedLocation]:
    around = context.program.includes.around
    written = context.resolver.frame(operator).body.code.params[0].type.name.id
    users = functions_with_type(context, [vector, written, f"make_{vector}"])
    for user in (each for each in users if around[each.file] & operator.file.bit):
        frame = context.resolver.frame(user)
        for node in frame.body.all(ir.Assign) if op.endswith("=") else frame.body.all(ir.Binary):
            operands = node.children() if node.op == op else ()
            if operands and all(o and vector_type(context, o, frame) == vector for o in operands):
                yield related_at(frame, node, f"this `{op}` is ambiguous")
