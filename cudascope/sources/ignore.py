"""The .gitignore files in force in a folder."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from cudascope.sources.decode import decode
from cudascope.sources.read import UnreadableError, read_bytes

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


@dataclass(frozen=True)
class Ignores:
    """Each file's folder, from the repository's root, and its patterns; outermost first."""

    files: tuple[tuple[str, GitIgnoreSpec], ...] = ()

    def entering(self, root: Path, folder: str) -> Ignores:
        try:
            lines = decode(read_bytes(root / folder / ".gitignore")).split("\n")
        except UnreadableError:
            return self
        return Ignores((*self.files, (folder, _compile(lines))))

    def hides(self, path: str) -> bool:
        """`path` is from the repository's root, and ends in a slash for a folder."""
        for folder, spec in reversed(self.files):
            verdict = spec.check_file(path[len(folder) :]).include
            if verdict is not None:
                return verdict
        return False


def _compile(lines: list[str]) -> GitIgnoreSpec:
    from pathspec import GitIgnoreSpec

    def is_valid(line: str) -> bool:
        try:
            GitIgnoreSpec.from_lines([line])
        except (ValueError, re.error):
            return False
        return True

    try:
        return GitIgnoreSpec.from_lines(lines)
    except (ValueError, re.error):
        # Git passes over a bad pattern and keeps the rest.
        return GitIgnoreSpec.from_lines(filter(is_valid, lines))
