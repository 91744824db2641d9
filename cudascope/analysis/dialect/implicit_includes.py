"""Finds the sources that get `<string.h>` only because nvcc's own headers include it."""

from collections.abc import Mapping

from cudascope.analysis.kernel_context import KernelContext
from cudascope.incremental.query import table_query
from cudascope.model.grammars import grammar
from cudascope.program.files import File

_DATA = grammar("dialect")["string_header"]
_WITHOUT_IT = frozenset(_DATA["not_included_by"])


@table_query()
def sources_without_string_header(context: KernelContext) -> Mapping[File, None]:
    """The .cu files in which every include, at any depth, is known not to lead to it."""
    program = context.program
    includes, paths = program.includes, {file.path for file in program.files}
    providers = sum(
        file.bit
        for file in program.files
        if not all(
            path in paths or _leaves_it_out(include.path)
            for include, path in zip(file.unit.includes, includes.resolved[file.id], strict=True)
        )
    )
    gpu_files = (f for f in program.files if f.path.endswith((".cu", ".hip")))
    sources = (f for f in gpu_files if not includes.includers[f])
    return dict.fromkeys(f for f in sources if f.counted and not includes.below[f] & providers)


def _leaves_it_out(header: str) -> bool:
    is_standard = header.isidentifier() and header.islower()
    return header in _WITHOUT_IT or (is_standard and header != "cstring")
