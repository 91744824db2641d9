"""Spellings that nvcc accepts and clang doesn't."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.dialect import spellings
from cudascope.model.grammars import grammar
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.model.index import FUNCTION, MACRO
from cudascope.program.files import Symbol
from cudascope.rules.dialect.common import gpu_definitions
from cudascope.rules.framework.check import check
from cudascope.rules.framework.repeats import fold_by_cause

REGISTER = Rule(
    id="register-keyword",
    category="dialect",
    title="The `register` keyword",
    explanation="C++17 removed the keyword. nvcc still takes it, and clang reports an error.",
    confidence=Confidence.HIGH,
    fires=(Example("__global__ void twice(float *x) { register float v = *x; *x = v + v; }\n"),),
    quiet=(Example('__global__ void say() { printf("register it"); }\n'),),
)
SPACED_CHEVRONS = Rule(
    id="spaced-chevrons",
    category="dialect",
    title="Launch with spaces inside its chevrons",
    explanation=(
        "Some editors reformat `<<<` as `<< <`. nvcc takes that, but clang reads `<<<` and `>>>` "
        "as single tokens, and translators don't recognise the launch."
    ),
    confidence=Confidence.HIGH,
    fires=(Example("__global__ void idle() {}\nvoid run() { idle << <1, 64 >> > (); }\n"),),
    quiet=(Example("__global__ void idle() {}\nvoid run() { idle <<< 1, 64 >>> (); }\n"),),
)
ALIGNAS_ORDER = Rule(
    id="alignas-order",
    category="dialect",
    title="`alignas` after `__shared__`",
    explanation="C++ wants `alignas` at the start of a declaration. nvcc also takes it later.",
    confidence=Confidence.HIGH,
    fires=(Example("__global__ void stage() { __shared__ alignas(16) float tile[64]; }\n"),),
    quiet=(Example("__global__ void stage() { alignas(16) __shared__ float tile[64]; }\n"),),
)
ATTRIBUTE = Rule(
    id="nvidia-attribute",
    category="dialect",
    title="Attribute that only nvcc knows",
    explanation=(
        "`__grid_constant__`, `__maxnreg__`, a third argument of `__launch_bounds__` and a few "
        "others tune code for NVIDIA's GPUs. `__block_size__` can also ask for clusters. Other "
        "compilers don't know them, and no translator removes them."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example("__global__ void fill(const __grid_constant__ int n, int *x) { *x = n; }\n"),
        Example("__global__ void __launch_bounds__(128, 1, 2) idle() {}\n"),
    ),
    quiet=(Example("__global__ void __launch_bounds__(128) idle() {}\n"),),
)

_BOUNDS = "__launch_bounds__"
_ATTRIBUTES = (*grammar("dialect")["attributes"], _BOUNDS)


@check(REGISTER, over=gpu_definitions("register"), merge=fold_by_cause)
def register_keywords(context: Context, symbol: Symbol) -> Iterator[Hazard]:
    mask = _not_redefined(context, "register", symbol)
    for found in spellings.register_keywords(symbol):
        node, message = spellings.node_at(found), "`register` is no longer part of C++."
        yield context.hazard(
            REGISTER, symbol, node, message, mask=mask, subject="register", cause="register"
        )


@check(SPACED_CHEVRONS, over=gpu_definitions("<<<"), merge=fold_by_cause)
def spaced_chevrons(context: Context, symbol: Symbol) -> Iterator[Hazard]:
    for found in spellings.spaced_chevrons(symbol):
        node, message = spellings.node_at(found), "This launch has spaces inside its chevrons."
        yield context.hazard(SPACED_CHEVRONS, symbol, node, message, subject="<< <", cause="<< <")


@check(ALIGNAS_ORDER, over=gpu_definitions("alignas"), merge=fold_by_cause)
def late_alignments(context: Context, symbol: Symbol) -> Iterator[Hazard]:
    for found in spellings.late_alignments(symbol) if symbol.kind in (FUNCTION, MACRO) else ():
        node, message = spellings.node_at(found), "`alignas` comes after `__shared__`."
        yield context.hazard(ALIGNAS_ORDER, symbol, node, message, subject="alignas", cause="order")


def _with_attributes(context: Context) -> list[Symbol]:
    return list(filter(context.is_analysed, context.program.mentions.of(_ATTRIBUTES)))


@check(ATTRIBUTE, over=_with_attributes, merge=fold_by_cause)
def nvidia_attributes(context: Context, symbol: Symbol) -> Iterator[Hazard]:
    if symbol.kind is MACRO and not context.program.mentions.of([symbol.name]):
        return
    for found in spellings.attribute_uses(symbol):
        name = found.word
        if name == _BOUNDS and found.arguments < 3:
            continue
        what = f"The third argument of `{name}`" if name == _BOUNDS else f"`{name}`"
        yield context.hazard(
            ATTRIBUTE,
            symbol,
            spellings.node_at(found),
            f"{what} is known only to NVIDIA's toolkit.",
            mask=_not_redefined(context, name, symbol),
            subject=name,
            cause=name,
            facts={"attribute": name, "arguments": found.arguments},
        )


def _not_redefined(context: Context, word: str, user: Symbol) -> int:
    """The configurations in which no macro of the project's stands in for a word."""
    mask = context.conditions.everywhere
    for macro in context.program.names.lookup(word, user):
        mask &= ~context.program.branch_mask(macro) if macro.kind is MACRO else -1
    return mask
