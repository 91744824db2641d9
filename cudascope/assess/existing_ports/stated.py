"""The ports that the config states."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from cudascope.model.assessment import ExistingPort, Kernel
from cudascope.model.location import Location
from cudascope.model.settings import Ported, Settings
from cudascope.program.program import Program
from cudascope.sources.globs import matcher

_MOST_LOCATIONS = 5


def stated_ports(program: Program, kernels: tuple[Kernel, ...]) -> Iterator[ExistingPort]:
    paths = [file.path for file in program.files if file.counted]
    for family, ported in sorted(program.settings.ported.items()):
        matches = matcher(ported.files)
        files = dict.fromkeys(filter(matches, paths) if matches else (), 1.0)
        covered = [k for k in kernels if k.location.file in files or _is_named(k, ported)]
        places = [k.location for k in covered] or [Location(path, 1) for path in files]
        if places:
            yield ExistingPort(
                target=family,
                kind="stated",
                reason=f"The config lists {len(covered):,} of {len(kernels):,} kernels as ported.",
                locations=tuple(places[:_MOST_LOCATIONS]),
                files=files,
                kernels={kernel.id: 1.0 for kernel in covered},
                # Only HIP compiles the CUDA sources, and so keeps their faults.
                replaces=family != "hip",
            )


def unmatched(settings: Settings, paths: list[str], kernels: tuple[Kernel, ...]) -> Iterator[str]:
    """A warning for each pattern that matches nothing, unless the config covers more code."""
    for family, ported in () if settings.config_is_wider else settings.ported.items():
        for glob in ported.files:
            if (matches := matcher([glob.removeprefix("!")])) and not any(map(matches, paths)):
                yield f"the ported.{family} glob `{glob}` matches no file"
        for name in ported.kernels:
            if not any(_is_named(kernel, Ported(kernels=(name,))) for kernel in kernels):
                yield f"`{name}` in ported.{family} matches no kernel"


def _is_named(kernel: Kernel, ported: Ported) -> bool:
    return any(fnmatchcase(name, p) for p in ported.kernels for name in (kernel.name, kernel.id))
