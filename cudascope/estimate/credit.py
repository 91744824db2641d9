"""What the existing ports leave to do, for each kernel, file and root cause."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cudascope.model.assessment import ExistingPort, Kernel
from cudascope.model.location import Location

#: The share of the set-up that a build which hipifies has done.
_HIPIFIED = 0.5
#: A kernel counts as ported once this share of its routine work is done.
_PORTED = 0.5


class Left(NamedTuple):
    """The share of some work that is left, and the kernels that it is left for."""

    share: float
    kernels: tuple[str, ...]


class Remaining:
    """What some ports leave. Code that several kernels use is needed until all of them are done."""

    def __init__(self, ports: Iterable[ExistingPort]) -> None:
        self.files: dict[str, float] = {}
        self.kernels: dict[str, float] = {}
        for port in ports:
            for left, done in ((self.files, port.files), (self.kernels, port.kernels)):
                left.update({key: min(1 - share, left.get(key, 1)) for key, share in done.items()})
        self._groups: dict[int, tuple[tuple[str, ...], Left]] = {}

    def of_kernel(self, id: str) -> float:
        return self.kernels.get(id, 1.0)

    def of(self, kernels: tuple[str, ...], locations: Sequence[Location]) -> Left:
        if not self.files and not self.kernels:
            return Left(1.0, kernels)
        if not kernels:
            return Left(max((self.files.get(at.file, 1.0) for at in locations), default=1.0), ())
        # Many charges share one long tuple, and are added up by its identity.
        if id(kernels) not in self._groups:
            waiting = tuple(kernel for kernel in kernels if self.of_kernel(kernel))
            waiting = kernels if len(waiting) == len(kernels) else waiting
            share = max(map(self.of_kernel, kernels))
            self._groups[id(kernels)] = (kernels, Left(share, waiting))
        return self._groups[id(kernels)][1]


class Credit:
    """`routine` is what is left of the writing, testing and tuning. `faults` is what is left of
    the root causes: only a port with sources of its own leaves those behind.
    """

    def __init__(self, ports: Sequence[ExistingPort] = ()) -> None:
        # Translation at build time does the renames, which cost nothing here, and fixes no hazard.
        self.ports = [port for port in ports if port.kind != "hipified"]
        self.hipified = next((port for port in ports if port.kind == "hipified"), None)
        self.routine = Remaining(self.ports)
        self.faults = Remaining(port for port in self.ports if port.replaces)

    def is_ported(self, kernel: str) -> bool:
        return self.routine.of_kernel(kernel) <= 1 - _PORTED

    def setup_left(self, kernels: Sequence[Kernel], files: Iterable[str]) -> float:
        """A folder of kernels that no port has reached needs a build of its own."""
        translated = self.hipified.files if self.hipified else {}
        folders: dict[str, float] = defaultdict(lambda: 1.0)
        for path in {kernel.location.file for kernel in kernels} or files:
            folder = posixpath.dirname(path) if kernels else ""
            left = min(self.routine.files.get(path, 1), 1 - _HIPIFIED * (path in translated))
            folders[folder] = min(folders[folder], left)
        for kernel in kernels:
            # A config that names kernels speaks for no file.
            if kernel.location.file not in self.routine.files:
                folder = posixpath.dirname(kernel.location.file)
                folders[folder] = min(folders[folder], self.routine.of_kernel(kernel.id))
        return max(folders.values(), default=1.0)
