"""Functions that are declared for one side and defined for another."""

from collections.abc import Iterator

from msgspec.structs import replace

from cudascope.analysis.context import Context
from cudascope.analysis.dialect.redeclarations import (
    differing_definitions,
    differing_template,
    sides,
    sides_among,
)
from cudascope.analysis.dialect.translators import is_gpu_source
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.model.index import FUNCTION, PROTOTYPE
from cudascope.model.location import RelatedLocation
from cudascope.program.files import File, Symbol, is_instantiation
from cudascope.rules.dialect.common import gpu_files, in_directive
from cudascope.rules.framework.check import check
from cudascope.rules.framework.places import name_of
from cudascope.rules.framework.repeats import fold_by_cause

_CELL = "struct Cell { __device__ int size(); };\n"
SPECIFIER_MISMATCH = Rule(
    id="specifier-mismatch",
    category="dialect",
    title="Declaration and definition with different specifiers",
    explanation=(
        "nvcc merges the `__host__` and `__device__` of a function's declaration and definition. "
        "Clang takes them as part of the signature, so the two have to agree. So do a template "
        "and its explicit instantiations and specialisations."
    ),
    confidence=Confidence.HIGH,
    fires=(Example(_CELL + "int Cell::size() { return 1; }\n"),),
    quiet=(Example(_CELL + "__device__ int Cell::size() { return 1; }\n"),),
)


@check(SPECIFIER_MISMATCH, over=gpu_files, merge=fold_by_cause)
def specifier_mismatches(context: Context, file: File) -> Iterator[Hazard]:
    def spelled(symbol: Symbol) -> str:
        return _spelled(sides(context, symbol))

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


@check(SPECIFIER_MISMATCH, over=gpu_files, merge=fold_by_cause)
def template_mismatches(context: Context, file: File) -> Iterator[Hazard]:
    for role, (*words, name), at, scope in _explicit_forms(file):
        template = differing_template(context, name, words, file)
        if template and scope in (None, template.scope):
            own, given = sides(context, template), sides_among(context, words, file)
            message = (
                f"`{name}` is a template for `{_spelled(own)}`, and is {role} for "
                f"`{_spelled(given)}`."
            )
            hazard = in_directive(
                context, SPECIFIER_MISMATCH, file, at, at + len(name), message, name, {}
            )
            related = (RelatedLocation(template.location, "the template"),)
            yield context.held_by(replace(hazard, cause=file.path, related=related), [template])


def _explicit_forms(file: File) -> Iterator[tuple[str, list[str], int, str | None]]:
    """Instantiations and specialisations: the head's words, the name's offset, and any scope."""
    for symbol in filter(is_instantiation, file.symbols):
        if (words := symbol.definition.header.split()[1:]) and not symbol.expansion:
            yield "instantiated", words, symbol.at, None
    for symbol in (each for each in file.symbols if each.kind in (FUNCTION, PROTOTYPE)):
        if symbol.expansion or symbol.owner:
            continue
        header = symbol.definition.header
        if header.startswith("extern template "):
            yield "instantiated", [*header.split()[2:], symbol.name], symbol.at, symbol.scope
        elif symbol.definition.template == "<>":
            words = [*header.split(), symbol.name]
            yield "specialised", words, symbol.at, symbol.scope


def _spelled(found: frozenset[str] | None) -> str:
    return " ".join(sorted(found or (), reverse=True))
