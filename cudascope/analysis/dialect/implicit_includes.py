"""Finds the sources that get a C header only because nvcc's own headers include it."""

import re
from collections.abc import Mapping

from msgspec import Struct, convert

from cudascope.analysis.kernel_context import KernelContext
from cudascope.incremental.query import table_query
from cudascope.model.grammars import grammar
from cudascope.model.index import ALIAS
from cudascope.program.files import File, Symbol
from cudascope.program.source_text import text_of


class ImplicitHeader(Struct, frozen=True, forbid_unknown_fields=True):
    """An entry of `implicit_headers` in grammars/dialect.toml."""

    functions: tuple[str, ...]
    comes_with: tuple[str, ...]
    on_device: bool = False
    in_std: bool = False


IMPLICIT_HEADERS = convert(grammar("dialect")["implicit_headers"], dict[str, ImplicitHeader])
_USING_STD = re.compile(r"\busing\s++(?:namespace\s++)?std\b")
_PLAIN = frozenset(grammar("dialect")["plain_headers"])
_FOREIGN = frozenset(grammar("dialect")["foreign_headers"])


@table_query()
def headers_left_out(context: KernelContext) -> Mapping[File, tuple[str, ...]]:
    """By .cu file, the implicit headers that no include of a default build can lead to."""
    program = context.program
    includes, paths = program.includes, {file.path for file in program.files}
    unknown, providers = 0, dict.fromkeys(IMPLICIT_HEADERS, 0)
    for file in program.files:
        pairs = zip(file.unit.includes, includes.resolved[file.number], strict=True)
        outside = {
            include.path
            for include, path in pairs
            if path not in paths
            and not (include.path in _FOREIGN and program.conditions.text(file, include.at))
            and program.options.at(file, include.at) == program.options.of_file(file)
        }
        if not all(map(_is_plain, outside)):
            unknown |= file.bit
            continue
        for name, header in IMPLICIT_HEADERS.items():
            providers[name] |= 0 if outside.isdisjoint((name, *header.comes_with)) else file.bit
    gpu_files = (f for f in program.files if f.counted and f.path.endswith((".cu", ".hip")))
    return {
        file: tuple(name for name, bits in providers.items() if not includes.below[file] & bits)
        for file in gpu_files
        if not includes.includers[file] and not includes.below[file] & unknown
    }


def opens_std(context: KernelContext, function: Symbol, files: int) -> bool:
    """Whether a `using`, in a function or in some files, may bring a name of `std` into scope."""
    users = context.program.mentions.of(["std"])
    aliases = (each for each in users if each.kind is ALIAS and files & each.file.bit)
    return any(_USING_STD.search(text_of(each)) for each in (function, *aliases))


def _is_plain(header: str) -> bool:
    return header in _PLAIN or (header.isidentifier() and header.islower())
