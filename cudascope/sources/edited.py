"""A tree as it would be after some edits, so that they can be scanned before they are written."""

import posixpath
from collections.abc import Mapping
from pathlib import Path

from cudascope.sources.tree import Tree


class EditedTree(Tree):
    """Each file is read once, into `originals`, so that every scan sees the same bytes."""

    def __init__(
        self, path: Path, originals: dict[str, bytes], edited: Mapping[str, bytes]
    ) -> None:
        super().__init__(path)
        self._originals = originals
        self._edited = edited
        if not self.single_file:
            self.files = sorted({*self.files, *edited})

    def read(self, file: str) -> bytes:
        if file in self._edited:
            return self._edited[file]
        if file not in self._originals:
            self._originals[file] = super().read(file)
        return self._originals[file]

    def locate(self, path: str) -> str | None:
        plain = posixpath.normpath(path)
        return plain if plain in self._edited else super().locate(path)

    def locate_own(self, path: str) -> str | None:
        plain = posixpath.normpath(path)
        return plain if plain in self._edited else super().locate_own(path)
