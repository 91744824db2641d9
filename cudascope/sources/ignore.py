"""The ignore patterns in force in a folder, for where git can't be asked."""

from __future__ import annotations

import codecs
import os
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from cudascope.sources.read import UnreadableError, read_bytes

if TYPE_CHECKING:
    from dulwich.ignore import Pattern


@dataclass(frozen=True)
class Ignores:
    """`patterns` has each with the length of its folder's path; the first that matches decides."""

    patterns: tuple[tuple[int, Pattern], ...] = ()
    ignore_case: bool = False

    def adding(self, file: Path, folder: str) -> Ignores:
        """With the patterns in `file`, which apply under `folder` and win over those so far."""
        try:
            # Like git, this matches bytes, and follows no link to a file of patterns.
            data = b"" if file.is_symlink() else read_bytes(file)
        except (UnreadableError, OSError):
            return self
        from dulwich.ignore import Pattern, read_ignore_patterns
        from dulwich.wildmatch import MalformedPattern

        lines = data.removeprefix(codecs.BOM_UTF8).split(b"\n")
        added = []
        for line in read_ignore_patterns(lines):  # type: ignore[arg-type]
            # Git passes over a bad pattern and keeps the rest.
            with suppress(MalformedPattern, re.error):
                added.append((len(os.fsencode(folder)), Pattern(line, self.ignore_case)))
        return replace(self, patterns=(*reversed(added), *self.patterns))

    def hides(self, path: str, is_folder: bool) -> bool:
        """The folders above `path` are taken not to be hidden."""
        name = os.fsencode(path)
        for start, pattern in self.patterns:
            if pattern.matches(name[start:], is_folder):
                return pattern.is_exclude
        return False
