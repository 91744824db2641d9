"""The NVIDIA-only packages that a Python project depends on."""

import posixpath
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cudascope.analysis.builds import Builds
from cudascope.model.grammars import grammar
from cudascope.model.index import Note
from cudascope.program.builds.switches import CUDA, platforms_named
from cudascope.program.files import File
from cudascope.program.program import Program
from cudascope.targets import Target

_PACKAGES = grammar("packages")["packages"]


class PackageUse(NamedTuple):
    """An import or a requirement. `extra` names the optional set of requirements that it is in."""

    file: File
    note: Note
    title: str
    targets: frozenset[str]
    is_optional: bool
    extra: str


def package_uses(
    program: Program, builds: Builds, targets: Sequence[Target]
) -> Iterator[PackageUse]:
    modules = _own_modules(program)
    listed = {
        family
        for file in program.files
        if file.unit.language == "requirements"
        for family in _platforms(file)
    }
    for file, note, names in builds.notes("package"):
        package = _PACKAGES[note.value]
        # A scan of the package itself doesn't depend on it.
        if any(name.partition(".")[0] in modules for name in package["imports"]):
            continue
        if file.unit.language == "requirements" and CUDA in _platforms(file):
            # requirements-cuda.txt is not installed where requirements-rocm.txt is.
            names -= {target.name for target in targets if target.family in listed}
        extras = [n for n in file.unit.notes if n.kind == "optional" and n.at <= note.at < n.end]
        extra = extras[0].value if extras else ""
        yield PackageUse(file, note, package["title"], names, bool(extras), extra)


def _own_modules(program: Program) -> set[str]:
    """The top-level packages of the scanned code, which shadow installed ones."""
    folders = {
        posixpath.dirname(file.path)
        for file in program.files
        if posixpath.basename(file.path) == "__init__.py"
    }
    tops = (folder for folder in folders if posixpath.dirname(folder) not in folders)
    return set(map(posixpath.basename, tops))


def _platforms(file: File) -> set[str]:
    return platforms_named(posixpath.basename(file.path))
