"""Which tool would turn a file into HIP, and whether the GPU's compiler sees the file at all."""

import posixpath
import re
from collections.abc import Mapping
from typing import Literal, TypeAlias

from cudascope.analysis.kernel_context import KernelContext
from cudascope.incremental.query import table_query
from cudascope.model.fix import is_compat_header
from cudascope.model.grammars import grammar
from cudascope.program.files import File

#: `pytorch` is the translator that builds an extension. `own` is a port with headers of its own.
Translator: TypeAlias = Literal["hipify", "pytorch", "own"]

_UNDER_NVCC = re.compile(r"(?:^|&& )(?:defined\W*+)?__CUDACC__")
_PYTORCH_HEADERS = tuple(grammar("ports")["words"]["pytorch_headers"])


def translator_of(context: KernelContext, file: File) -> Translator:
    return _translators(context).get(file.id, "hipify")


def has_own_port(context: KernelContext) -> bool:
    """Whether any of the project is compiled with a header of HIP's."""
    return "own" in _in_use(context)


@table_query()
def _in_use(context: KernelContext) -> Mapping[Translator, None]:
    return dict.fromkeys(translator_of(context, file) for file in context.program.files)


def is_gpu_source(context: KernelContext, file: File) -> bool:
    """Whether nvcc compiles it. Other files go to the host's compiler, which a port keeps."""
    return file.id in _gpu_sources(context)


def is_for_nvcc_alone(context: KernelContext, file: File, at: int) -> bool:
    """Whether a port keeps code under `__CUDACC__`, which only a translator would make HIP's."""
    condition = context.conditions.text(file, at)
    is_guarded = bool(_UNDER_NVCC.search(condition)) and "HIP" not in condition
    return is_guarded and translator_of(context, file) == "own"


@table_query()
def _translators(context: KernelContext) -> Mapping[int, Translator]:
    program = context.program
    with_pytorch = with_hip = 0
    folders = set()
    for file in program.files:
        unit = file.unit
        if unit.language == "python" and any(note.kind == "hipify" for note in unit.notes):
            folders.add(posixpath.join(posixpath.dirname(file.path), ""))
        if unit.is_hip and file.scope != "vendored":
            with_hip |= file.bit
        for include in unit.includes if file.scope != "vendored" else ():
            if include.path.startswith(_PYTORCH_HEADERS):
                with_pytorch |= file.bit
            elif include.path.startswith("hip/") and not _is_from_fix(file, include.path):
                with_hip |= file.bit
    found: dict[int, Translator] = {}
    built = tuple(folders)
    for file in program.files if with_pytorch or with_hip or built else ():
        around = program.includes.around[file]
        if around & with_pytorch or file.path.startswith(built):
            found[file.id] = "pytorch"
        elif around & with_hip:
            found[file.id] = "own"
    return found


def _is_from_fix(file: File, header: str) -> bool:
    """What `fix` includes on AMD only fills a translator's gaps, and is no port of its own."""
    added = (each for names in grammar("compat")["headers"].values() for each in names.split())
    return is_compat_header(file.path) or header in added


@table_query()
def _gpu_sources(context: KernelContext) -> Mapping[int, None]:
    program = context.program
    roots = {file for file in program.files if file.unit.language == "cuda"}
    seen = program.includes.closure(roots | {symbol.file for symbol in program.kernel_of})
    return dict.fromkeys(file.id for file in program.files if seen & file.bit)
