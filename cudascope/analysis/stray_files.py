"""Finds the files that no build of a project compiles, or that a port drops."""

import posixpath
import re
from functools import cached_property

from cudascope.analysis.kernel_context import KernelContext
from cudascope.model.grammars import grammar
from cudascope.model.index import FUNCTION, MACRO
from cudascope.program.files import File
from cudascope.program.reached_files import has_main, uses_test_framework
from cudascope.targets import library_of_header

_DATA = grammar("files")["stray"]
_HEADERS = tuple(_DATA["headers"])
_HEADER_NAME = re.compile(r'(?<![\w-])([\w-]++\.\w++)[">]')


def is_toolkit_copy(file: File) -> bool:
    """Whether it has both the name and the include guard of a header of the toolkit."""
    stem, extension = posixpath.splitext(posixpath.basename(file.path))
    if not library_of_header(f"{stem}.h"):
        return False
    guard = f"__{stem}_{extension[1:]}__".upper()
    return any(each.kind is MACRO and each.name == guard for each in file.symbols)


class StrayFiles:
    """The headers that no source includes, and the programs that come with a vendored library.

    A library's public header is not stray, since the library's users include it.
    """

    def __init__(self, context: KernelContext) -> None:
        self._program = context.program
        self._known: dict[File, bool] = {}

    def has(self, file: File) -> bool:
        if file not in self._known:
            self._known[file] = not self._compiled & file.bit and self._is_private(file)
        return self._known[file]

    def _is_private(self, file: File) -> bool:
        if not self._with_gpu_code:
            return False
        if file.scope == "vendored":
            return True
        if self._compiles_at_run_time:
            return False
        if file.scope != "product":
            return True
        folders = file.path.split("/")[:-1]
        is_header_only = all(source.scope != "product" for source in self._with_gpu_code)
        if is_header_only or not self._exported_folders.isdisjoint(folders):
            return False
        if "include" in folders:
            # A program keeps its headers right in that folder, and a library below its own name.
            return self._has_entry and folders[-1] == "include"
        return self._has_entry or not set(folders).isdisjoint(_DATA["private_folders"])

    @cached_property
    def _sources(self) -> list[File]:
        return [file for file in self._program.files if self._is_source(file)]

    def _is_source(self, file: File) -> bool:
        if file.path.lower().endswith(_HEADERS):
            return not self._program.includes.includers[file] and self._stands_alone(file)
        is_extra = file.scope == "vendored" and (has_main(file) or uses_test_framework(file))
        return not is_extra

    def _stands_alone(self, header: File) -> bool:
        """Whether it is a program, or a module whose kernels are loaded by name."""
        kernels = (each for each in header.symbols if each in self._program.kernel_of)
        is_module = any("extern" in each.definition.header.split() for each in kernels)
        return header.scope != "vendored" and (is_module or has_main(header))

    @cached_property
    def _compiled(self) -> int:
        return self._program.includes.closure([*self._sources, *self._named_by_macros()])

    def _named_by_macros(self) -> list[File]:
        """The headers that an `#include MACRO` may find."""
        texts = (macro.untracked_definition.text for macro in self._program.macros.all)
        names = {name for text in texts if "." in text for name in _HEADER_NAME.findall(text)}
        return [file for file in self._program.files if posixpath.basename(file.path) in names]

    @cached_property
    def _with_gpu_code(self) -> list[File]:
        """The project's own sources that nvcc compiles."""
        kernels = sum({symbol.file.bit for symbol in self._program.kernel_of})
        below = self._program.includes.below
        return [
            source
            for source in self._sources
            if source.scope != "vendored"
            and source.is_compiled_alone
            and (source.unit.language == "cuda" or below[source] & kernels)
        ]

    @cached_property
    def _has_entry(self) -> bool:
        """Whether the product is a program or a Python extension, which nobody else compiles."""
        program = self._program
        entries = [each for each in program.named("main") if each.kind is FUNCTION]
        entries += (each for name in _DATA["entries"] for each in program.named(name))
        entries += program.mentions.among(_DATA["entries"])
        return any(each.file.scope == "product" and each.file.is_compiled_alone for each in entries)

    @cached_property
    def _compiles_at_run_time(self) -> bool:
        """Such a compiler is given its headers by path."""
        scripts = (file for file in self._program.files if file.unit.language == "python")
        packages = {n.value for file in scripts for n in file.unit.notes if n.kind == "package"}
        is_scripted = not packages.isdisjoint(_DATA["compiling_packages"])
        return is_scripted or bool(self._program.mentions.among(_DATA["compilers"]))

    @cached_property
    def _exported_folders(self) -> set[str]:
        """The folders that hold no source, and that the project includes as its users would."""
        named = {
            include.path.partition("/")[0]
            for uses in self._program.includes.includers.values()
            for _, include in uses
            if not include.quoted and "/" in include.path
        }
        compiled = (source.path for source in self._sources if source.is_compiled_alone)
        return named - {folder for path in compiled for folder in path.split("/")[:-1]}
