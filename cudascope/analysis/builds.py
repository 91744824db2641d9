"""Which targets the noted parts of build files and Python scripts concern."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence

from cudascope.model.index import Note
from cudascope.program.existing_ports import port_folder
from cudascope.program.files import File
from cudascope.program.program import Program
from cudascope.targets import Target

_LANGUAGES = ("python", "cmake", "make", "requirements", "manifest")


class Builds:
    def __init__(self, program: Program, targets: Sequence[Target]) -> None:
        self._families = {target.name: target.family for target in targets}
        files = [file for file in program.files if file.unit.language in _LANGUAGES]
        self._counted = [file for file in files if file.counted]
        #: For each target's family, the files that build for it.
        self._builders: dict[str, set[File]] = defaultdict(set)
        for file in files:
            for note in file.unit.notes if file.counted or file.scope == "port" else ():
                if note.kind == "builds":
                    self._builders[note.value].add(file)
        self._apart = {
            family
            for family, builders in self._builders.items()
            if any(_platform(builder) == family for builder in builders)
        }

    def notes(self, *kinds: str) -> Iterator[tuple[File, Note, frozenset[str]]]:
        """Each note of these kinds, with the targets that would run what it marks."""
        for file in self._counted:
            guards = [note for note in file.unit.notes if note.kind in ("not-for", "cuda-only")]
            for note in file.unit.notes:
                if note.kind in kinds:
                    around = [guard for guard in guards if guard.at <= note.at < guard.end]
                    spared = self._spared(file, note, around)
                    names = (name for name, f in self._families.items() if f not in spared)
                    yield file, note, frozenset({"cuda", *names})

    def _spared(self, file: File, note: Note, guards: list[Note]) -> set[str]:
        is_capability = note.kind.startswith("capability")
        spared = {guard.value for guard in guards if guard.kind == "not-for"}
        if any(guard.kind == "cuda-only" for guard in guards):
            # A test made at run time needs no second build to take its other branch.
            spared |= {"hip", "sycl"} if is_capability else self._builders.keys()
        if not is_capability and _platform(file) == "cuda":
            # `cuda/CMakeLists.txt` is not read where `hip/CMakeLists.txt` is.
            spared |= self._apart
        return spared


def _platform(file: File) -> str:
    """The platform that a file, or the nearest folder above it, is named for."""
    folder, name = posixpath.split(file.path)
    return port_folder(posixpath.join(folder, name.removesuffix(".cmake")))[1]
