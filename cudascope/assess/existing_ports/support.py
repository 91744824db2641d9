"""The support for other targets that the code already has, and how much of it that covers."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from cudascope.analysis.context import Context
from cudascope.assess.existing_ports.back_ends import back_ends
from cudascope.assess.existing_ports.extensions import Hipified, hipified
from cudascope.assess.existing_ports.in_place import in_place
from cudascope.assess.existing_ports.stated import stated_ports
from cudascope.model.assessment import ExistingPort, FileSize, Kernel
from cudascope.model.grammars import grammar
from cudascope.model.hazard import Hazard
from cudascope.model.location import Location
from cudascope.program.files import File
from cudascope.program.program import Program
from cudascope.sources.kinds import OUTSIDE
from cudascope.sources.tree import Tree
from cudascope.targets import LIBRARIES

_MOST_LOCATIONS = 5
_UNTRANSLATED = frozenset(grammar("ports")["words"]["pytorch_untranslated"])


def existing_ports(
    context: Context,
    tree: Tree,
    hazards: Sequence[Hazard],
    kernels: tuple[Kernel, ...],
    sizes: Sequence[FileSize],
) -> tuple[ExistingPort, ...]:
    program = context.program
    weights = {size.file: size.device_lines + size.cuda_lines for size in sizes}
    counted = (file for file in program.files if file.counted)
    cuda = [file for file in counted if weights.get(file.path) or file.unit.language == "cuda"]
    if not any(weights.values()):
        return ()
    denied = {family for family, ported in program.settings.ported.items() if not ported.detect}
    detected = (
        *back_ends(program, tree, cuda, kernels),
        *in_place(context, hazards),
        *(list(_hipified(context, hipified(program, tree, cuda))) or _renamed(cuda)),
    )
    found = [port for port in detected if port.target not in denied]
    found += stated_ports(program, kernels)
    found = [_with_headers_outside(program, port) for port in found]
    measured = (replace(port, coverage=_coverage(port, kernels, weights)) for port in found)
    # An extension's binding alone, with none of the kernels, is no support for them.
    kept = (port for port in measured if port.coverage or port.kind != "hipified")
    return tuple(sorted(kept, key=lambda port: (port.target, -port.coverage, port.kind)))


def _with_headers_outside(program: Program, port: ExistingPort) -> ExistingPort:
    """A header beyond the scanned folder is as far ported as the files here that include it."""
    files = dict(port.files)
    for header in (file for file in program.files if file.scope == OUTSIDE):
        users = (user for user, _ in program.includes.includers[header] if user.counted)
        if share := min((port.files.get(user.path, 0.0) for user in users), default=0.0):
            files.setdefault(header.path, share)
    return replace(port, files=files)


def _coverage(port: ExistingPort, kernels: Sequence[Kernel], weights: Mapping[str, int]) -> float:
    """The share of the kernels or, where there are none, of the lines."""
    if kernels and port.kind == "hipified":
        share = sum(port.files.get(kernel.location.file, 0) for kernel in kernels) / len(kernels)
    elif kernels:
        share = sum(port.kernels.values()) / len(kernels)
    else:
        share = sum(port.files.get(path, 0) * n for path, n in weights.items())
        share /= sum(weights.values())
    return round(share, 2)


def _renamed(counted: Sequence[File]) -> Iterator[ExistingPort]:
    """HIP's spellings show that the renaming is done, and nothing about the rest of a port."""
    if paths := sorted(file.path for file in counted if file.unit.is_hip):
        files = f"{len(paths):,} files have" if len(paths) > 1 else "1 file has"
        yield ExistingPort(
            target="hip",
            kind="hipified",
            reason=f"{files} HIP's names already, which fixes no hazard.",
            locations=tuple(Location(path, 1) for path in paths[:_MOST_LOCATIONS]),
            files=dict.fromkeys(paths, 1.0),
        )


def _hipified(context: Context, found: Hipified) -> Iterator[ExistingPort]:
    if not found.files:
        return
    builders = " and ".join(f"`{name}`" for name in sorted(found.builders))
    reason = (
        f"With {builders} the sources are hipified at build time, "
        "which does the renames and fixes no hazard."
    )
    uses = [use.api.library for use in context.apis.places if use.symbol.file in found.files]
    if left := [library for library in uses if library in _UNTRANSLATED]:
        titles = " and ".join(LIBRARIES[library] for library in sorted(set(left)))
        reason += f" It leaves the calls to {titles} as they are."
    translated = 1 - len(left) / max(len(uses), 1)
    yield ExistingPort(
        target="hip",
        kind="hipified",
        reason=reason,
        locations=tuple(found.locations[:_MOST_LOCATIONS]),
        files=dict.fromkeys(sorted(file.path for file in found.files), translated),
    )
