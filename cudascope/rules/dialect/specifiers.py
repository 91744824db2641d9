"""Functions that are declared for one side and defined for another."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.dialect.redeclarations import differing_definitions, sides
from cudascope.analysis.dialect.translators import is_gpu_source
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.model.index import PROTOTYPE
from cudascope.model.location import RelatedLocation
from cudascope.program.files import File, Symbol
from cudascope.rules.dialect.common import fold_by_cause, gpu_files, name_of
from cudascope.rules.framework.check import check

_CELL = "struct Cell { __device__ int size(); };\n"
SPECIFIER_MISMATCH = Rule(
    id="specifier-mismatch",
    category="dialect",
    title="Declaration and definition with different specifiers",
    explanation=(
        "nvcc merges the `__host__` and `__device__` of a function's declaration and definition. "
        "Clang takes them as part of the signature, so the two have to agree."
    ),
    confidence=Confidence.HIGH,
    fires=(Example(_CELL + "int Cell::size() { return 1; }\n"),),
    quiet=(Example(_CELL + "__device__ int Cell::size() { return 1; }\n"),),
)


@check(SPECIFIER_MISMATCH, over=gpu_files, merge=fold_by_cause)
def specifier_mismatches(context: Context, file: File) -> Iterator[Hazard]:
    def spelled(symbol: Symbol) -> str:
        return " ".join(sorted(sides(context, symbol) or (), reverse=True))

    for declaration in (each for each in file.symbols if each.kind is PROTOTYPE):
        for function in differing_definitions(context, declaration):
            if is_gpu_source(context, function.file):
                yield context.hazard(
                    SPECIFIER_MISMATCH,
                    function,
                    name_of(function),
                    f"`{function.name}` is declared as `{spelled(declaration)}`, and defined as "
                    f"`{spelled(function)}`.",
                    mask=context.program.branch_mask(declaration),
                    cause=function.file.path,
                    related=[RelatedLocation(declaration.location, "the declaration")],
                )
