"""Variables at file scope that live on the device and can change."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.model.index import VARIABLE
from cudascope.program.files import File, Symbol
from cudascope.rules.framework.check import check, files

_USE = "__global__ void stamp(int *out) { out[threadIdx.x] = generation; }\n"
DEVICE_GLOBAL = Rule(
    id="device-global",
    category="device-language",
    title="Mutable global on the device",
    explanation=(
        "A `__device__`, `__managed__` or `__constant__` variable keeps its value across launches, "
        "and the host can set it by name. SYCL 2020 and the shader languages have only constant "
        "globals, so it becomes a buffer that is passed to every function that uses it."
    ),
    confidence=Confidence.HIGH,
    fires=(Example("__device__ int generation;\n" + _USE),),
    quiet=(
        Example("__device__ const int generation = 1;\n" + _USE),
        Example("__constant__ int generation = 1;\n" + _USE),
    ),
)

_SPACES = ("__managed__", "__constant__", "__device__")
#: An `extern` variable is reported where it is defined.
_EXEMPT = ("extern", "constexpr", "__shared__")
_BY_SYMBOL = ("ToSymbol", "GetSymbolAddress")


@check(DEVICE_GLOBAL, over=files)
def device_globals(context: Context, file: File) -> Iterator[Hazard]:
    for symbol in file.symbols:
        if symbol.kind is VARIABLE and symbol.owner is None:
            words = context.program.specifiers.of(symbol)
            space = next((each for each in _SPACES if each in words), None)
            if space and words.isdisjoint(_EXEMPT) and context.is_analysed(symbol):
                yield from _if_mutable(context, symbol, space)


def _if_mutable(context: Context, symbol: Symbol, space: str) -> Iterator[Hazard]:
    program = context.program
    decl = program.body(symbol).declaration
    if decl is None or ("const" in decl.type.words and not decl.type.pointers):
        return
    users = [each for each in program.users([symbol]) if each is not symbol]
    is_set = any(word in user.definition.mentions for user in users for word in _BY_SYMBOL)
    # A table with initial values that nothing overwrites only lacks a `const`.
    is_table = decl.value is not None and not is_set and not _may_be_written(context, symbol, users)
    if users and not is_table:
        message = f"`{symbol.name}` is a `{space}` variable that can change."
        yield context.hazard(
            DEVICE_GLOBAL, symbol, decl, message, subject="mutable device globals", holders=users
        )


def _may_be_written(context: Context, symbol: Symbol, users: list[Symbol]) -> bool:
    return any(context.program.body(user).may_write(symbol.name) for user in users)
