"""Includes that a translator leaves pointing at NVIDIA's headers, or rewrites by mistake."""

import posixpath
from collections.abc import Iterator

from msgspec.structs import replace

from cudascope.analysis.context import Context
from cudascope.analysis.dialect.helper_headers import code_needing_header
from cudascope.analysis.dialect.translators import has_own_port, is_for_nvcc_alone, translator_of
from cudascope.model.grammars import grammar
from cudascope.model.hazard import Confidence, Example, Facts, Hazard, Rule
from cudascope.model.index import Include
from cudascope.model.location import RelatedLocation
from cudascope.program.existing_ports import port_folder
from cudascope.program.files import File
from cudascope.rules.dialect.common import counted_files, in_directive
from cudascope.rules.framework.check import check
from cudascope.targets import LIBRARIES, library_of_header

UNMAPPED_HEADER = Rule(
    id="unmapped-header",
    category="dialect",
    title="NVIDIA header that a translator leaves",
    explanation=(
        "A translator rewrites only the includes in its table. Any other header of the toolkit is "
        "not found, whether or not the file uses anything from it. PyTorch's translator, which "
        "builds extensions, knows some headers that HIPIFY doesn't, and the other way round."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example("#include <cooperative_groups/reduce.h>\n__global__ void idle() {}\n"),
        Example("#include <cub/block/block_scan.cuh>\n__global__ void idle() {}\n"),
    ),
    quiet=(
        Example("#include <cuda_runtime.h>\n#include <cub/cub.cuh>\n__global__ void idle() {}\n"),
        Example(
            "#ifndef USE_ROCM\n#include <cuda_bf16.h>\n#endif\n__global__ void idle() {}\n",
        ),
    ),
)
REPLACED_HEADER = Rule(
    id="replaced-header",
    category="dialect",
    title="Own header that HIPIFY replaces",
    explanation=(
        "HIPIFY goes by a header's name. It swaps `helper_cuda.h` and `helper_math.h` for HIP "
        "headers that lack their contents, and it rewrites the end of a path such as "
        "`util/cuda.h`. For a bare name, the confidence is low where nothing was seen to need the "
        "contents."
    ),
    confidence=Confidence.HIGH,
    fires=(Example("#include <helper_math.h>\n__global__ void idle() {}\n"),),
    quiet=(Example('#include "vector_helpers.h"\n__global__ void idle() {}\n'),),
)

_MAX_RELATED = 3
_SAMPLE_HEADERS = frozenset(grammar("dialect")["sample_headers"])


@check(UNMAPPED_HEADER, REPLACED_HEADER, over=counted_files)
def headers(context: Context, file: File) -> Iterator[Hazard]:
    resolved = context.program.includes.resolved[file.number]
    for include, path in zip(file.unit.includes, resolved, strict=True):
        name = posixpath.basename(include.path)
        library = library_of_header(include.path)
        if not (library or name in _SAMPLE_HEADERS or library_of_header(name)):
            continue
        own = next((f for f in context.program.includes.direct[file] if f.path == path), None)
        is_own_cub = library == "cub" and own is not None and own.scope == "vendored"
        if library and (own is None or is_own_cub):
            if own is None or file.scope != "vendored":
                yield from _unmapped(context, file, include, library, is_own_cub)
        elif name in _SAMPLE_HEADERS or (own and "/" in include.path):
            yield from _replaced(context, file, include, own)


def _unmapped(
    context: Context, file: File, include: Include, library: str, is_vendored: bool
) -> Iterator[Hazard]:
    header = include.path.rpartition("include/")[2]
    facts = {"header": header, "library": library, "translator": translator_of(context, file)}
    if not any(context.effects(UNMAPPED_HEADER, facts)) or _is_handled(context, file, include):
        return
    if is_vendored:
        # The include is found, and what stops the build is reported in the copy's code.
        message, confidence = f"`{header}` is in the project's own copy of CUB.", Confidence.LOW
    else:
        message, confidence = f"`{header}` is a header of NVIDIA's ({LIBRARIES[library]}).", None
    # One pattern rewrites all of CUB's includes.
    subject = posixpath.join(header.partition("/")[0], "*") if library == "cub" else header
    hazard = _at_include(context, UNMAPPED_HEADER, file, include, message, subject, facts)
    yield replace(hazard, confidence=confidence)


def _is_handled(context: Context, file: File, include: Include) -> bool:
    """Whether the code tests for a header, generates it, or has a file that stands in for it."""
    if "__has_include" in context.conditions.text(file, include.at):
        return True
    program, ending = context.program, f"/{include.path}"
    paths = (*program.other_files, *(each.path for each in program.files))
    return (
        is_for_nvcc_alone(context, file, include.at)
        or any(f"/{path}".endswith(f"{ending}.in") for path in paths)
        or any(_is_shim(each) for each in program.files if each.path.endswith(ending))
    )


def _is_shim(file: File) -> bool:
    leads_to_hip = any(include.path.startswith("hip") for include in file.unit.includes)
    return leads_to_hip or port_folder(posixpath.dirname(file.path))[1] == "hip"


def _replaced(context: Context, file: File, include: Include, own: File | None) -> Iterator[Hazard]:
    name = posixpath.basename(include.path)
    # A port with headers of its own runs no translator on its other files either.
    translator = "own" if has_own_port(context) else translator_of(context, file)
    facts = {"header": name, "translator": translator}
    if any(context.effects(REPLACED_HEADER, facts)):
        message = f"`{include.path}` is not the toolkit's, but has a name that HIPIFY rewrites."
        hazard = _at_include(context, REPLACED_HEADER, file, include, message, name, facts)
        users = code_needing_header(context, file, name, own)[:_MAX_RELATED]
        related = tuple(RelatedLocation(user.location, "this needs the header") for user in users)
        # HIP's header is not found below the folder that the path starts with.
        is_sure = bool(users) or (own is not None and "/" in include.path)
        yield replace(hazard, related=related, confidence=None if is_sure else Confidence.LOW)


def _at_include(
    context: Context, rule: Rule, file: File, include: Include, message: str, subject: str,
    facts: Facts,
) -> Hazard:  # fmt: skip
    end = include.at + len("#include")
    return in_directive(context, rule, file, include.at, end, message, subject, facts)
