"""Finds the source files under the scanned path, and the repository around it."""

import os
import posixpath
from functools import cached_property
from pathlib import Path

from cudascope.model.assessment import BlindSpot
from cudascope.model.errors import CudascopeError
from cudascope.sources.build_output import build_output
from cudascope.sources.checkout import is_checkout, outermost_root, repository_root, submodules
from cudascope.sources.decode import decode
from cudascope.sources.kinds import language_of
from cudascope.sources.listing import Listing, list_files
from cudascope.sources.read import read_bytes


class Tree:
    """The scanned path. Its `files` are relative to `folder`, which is `prefix` below `root`."""

    def __init__(self, path: Path) -> None:
        try:
            resolved = path.resolve(strict=True)
        except (OSError, RuntimeError) as error:
            reason = getattr(error, "strerror", None) or error
            raise CudascopeError(f"can't scan {path}: {reason}") from error
        self.name = _as_utf8(resolved.name)
        self.single_file = not resolved.is_dir()
        self.folder = resolved.parent if self.single_file else resolved
        self.root = repository_root(self.folder)
        self._top = _folder_path(self.folder, self.root)
        self.prefix = _as_utf8(self._top)
        #: As `prefix`, from the repository that a CI service shows.
        self.ci_prefix = _as_utf8(_folder_path(self.folder, outermost_root(self.root)))
        if self.single_file:
            alone = [self._top + resolved.name]
            self._listing = Listing(alone) if language_of(self.name) else Listing(others=alone)
        else:
            self._listing = list_files(self.root, self._top)
        files, others, hidden = (
            list(map(self.relative, part))
            for part in (self._listing.files, self._listing.others, self._listing.hidden)
        )
        made = set() if self.single_file else build_output([*files, *others, *hidden], self.path)
        self.files = [file for file in files if file not in made]
        #: Files in no language that is read, such as the sources of an existing port.
        self.other_files = [file for file in others if file not in made]
        #: Sources that .gitignore hides where nothing says whether they are tracked.
        self.hidden_files = [file for file in hidden if file not in made]
        #: The compiler's output among the project's files, which none of those lists holds.
        self.build_output = sorted(made.difference(hidden))

    def path(self, file: str) -> Path:
        return Path(self._spelled(file))

    def read(self, file: str) -> bytes:
        return read_bytes(self._spelled(file))

    def _spelled(self, file: str) -> str:
        """As `path`, which costs more than reading a small file does."""
        name = os.fsdecode(file.encode(errors="surrogateescape"))
        return os.path.join(self.folder, name)  # noqa: PTH118

    def relative(self, from_root: str) -> str:
        from_root = _as_utf8(from_root)
        if from_root.startswith(self.prefix):
            return from_root[len(self.prefix) :]
        return posixpath.relpath(f"/{from_root}", f"/{self.prefix}")

    @cached_property
    def _whole(self) -> Listing:
        return list_files(self.root, "") if self.prefix or self.single_file else self._listing

    @cached_property
    def repository_files(self) -> list[str]:
        """Every file that an include might mean, whatever its extension."""
        whole = self._whole
        return [self.relative(file) for file in (*whole.files, *whole.others, *whole.links)]

    @cached_property
    def shared_files(self) -> set[str]:
        """Those that every copy of the repository has: tracked, or with no git, not ignored."""
        return set(self.repository_files) - set(map(self.relative, self._whole.untracked))

    @cached_property
    def links_elsewhere(self) -> dict[str, str]:
        """By file, a link to it in another folder, from where its includes are looked up."""
        links = ((self.locate(link), link) for link in map(self.relative, self._whole.links))
        folder = posixpath.dirname
        return {file: link for file, link in links if file and folder(file) != folder(link)}

    def locate(self, path: str) -> str | None:
        """The true name of a file, or None if it is absent or outside the repository."""
        try:
            if not os.path.lexists(self._spelled(path)):
                return None
            target = self.path(path).resolve(strict=True)
            if target.is_relative_to(self.root) and target.is_file():
                return self.relative(target.relative_to(self.root).as_posix())
        except (OSError, RuntimeError, ValueError):
            pass
        return None

    def locate_own(self, path: str) -> str | None:
        """As `locate`, but None for a file that git ignores, which another machine won't have."""
        found = self.locate(path)
        # Listing the whole repository is slow, so the scanned folder's own list comes first.
        if found is None or found in self._scanned or self._own is None:
            return found
        return found if found in self._own or posixpath.normpath(path) in self._own else None

    @cached_property
    def _scanned(self) -> set[str]:
        return {*self.files, *self.other_files}

    @cached_property
    def _own(self) -> set[str] | None:
        """None where any file may be the project's: outside a checkout, or in what git ignores."""
        if not is_checkout(self.root):
            return None
        own = {*self.repository_files, *map(self.relative, self._whole.hidden)}
        return None if own.isdisjoint(self.files) else own

    def text(self, file: str) -> str:
        return decode(self.read(file))

    def skipped(self) -> list[BlindSpot]:
        """What couldn't be listed. A folder's path ends in a slash."""
        return [
            BlindSpot("skipped", self.relative(path) or "./", 0, reason)
            for path, reason in self._listing.skipped
        ]

    def absent_submodules(self) -> list[BlindSpot]:
        reason = "this submodule is absent; run `git submodule update --init`"
        return [
            BlindSpot("submodule", self.relative(path), 0, reason)
            for path in (() if self.single_file else submodules(self.root))
            if path.startswith(self._top) and not _has_entries(self.root / path)
        ]


def _folder_path(folder: Path, root: Path) -> str:
    return "".join(f"{part}/" for part in folder.relative_to(root).parts)


def _as_utf8(name: str) -> str:
    """Names are read as UTF-8 in any locale, as the includes and globs that spell them are."""
    return name if name.isascii() else _encoded(name).decode(errors="surrogateescape")


def _encoded(name: str) -> bytes:
    try:
        return os.fsencode(name)
    except UnicodeEncodeError:
        return name.encode(errors="replace")


def _has_entries(folder: Path) -> bool:
    try:
        return any(folder.iterdir())
    except (OSError, ValueError):
        return False
