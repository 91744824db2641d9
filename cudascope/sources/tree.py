"""Finds the source files under the scanned path, and the repository around it."""

import os
import posixpath
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from cudascope.model.assessment import BlindSpot
from cudascope.model.errors import CudascopeError
from cudascope.sources.decode import decode
from cudascope.sources.ignore import Ignores
from cudascope.sources.kinds import is_skipped_folder, language_of
from cudascope.sources.read import UnreadableError, read_bytes

_CHECKOUT_MARKS = (".git", ".hg", ".svn")
# An unpacked archive has no checkout mark, but has one of these at its top.
_ARCHIVE_MARKS = (".gitmodules", ".gitignore", ".github", "LICENSE", "LICENSE.txt", "COPYING")


@dataclass
class Listing:
    """Paths are from the repository's root. `links` maps a link to the listed path behind it."""

    files: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)
    links: dict[str, str] = field(default_factory=dict)
    skipped: list[tuple[str, str]] = field(default_factory=list)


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
        self._top = "".join(f"{part}/" for part in self.folder.relative_to(self.root).parts)
        self.prefix = _as_utf8(self._top)
        if self.single_file:
            known = language_of(self.name)
            self._listing = Listing([self._top + resolved.name] if known else [])
        else:
            self._listing = self._list(self._top)
        self.files = [self.relative(file) for file in self._listing.files]
        #: Files in no language that is read, such as the sources of an existing port.
        self.other_files = [self.relative(file) for file in self._listing.others]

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
    def repository_files(self) -> list[str]:
        """Every file that an include might mean, whatever its extension."""
        whole = self._list("") if self.prefix or self.single_file else self._listing
        return [self.relative(file) for file in (*whole.files, *whole.others, *whole.links)]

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

    def text(self, file: str) -> str:
        return decode(self.read(file))

    def blind_spots(self) -> list[BlindSpot]:
        skipped = [
            BlindSpot("skipped", self.relative(path), 0, reason)
            for path, reason in self._listing.skipped
        ]
        reason = "this submodule is absent; run `git submodule update --init`"
        return skipped + [BlindSpot("submodule", p, 0, reason) for p in self._absent_submodules()]

    def _absent_submodules(self) -> list[str]:
        try:
            text = decode(read_bytes(self.root / ".gitmodules"))
        except UnreadableError:
            return []
        paths = re.findall(r'^[ \t]*path[ \t]*=[ \t]*"?([^"\n\0]*[^"\s\0])', text, re.MULTILINE)
        return [
            self.relative(path)
            for path in map(posixpath.normpath, paths)
            if path.startswith(self.prefix)
            and not path.startswith(("/", "../"))
            and not self.single_file
            and not _has_entries(self.root / path)
        ]

    def _list(self, top: str) -> Listing:
        listing = Listing()
        pending = [(top, self._ignores_above(top))]
        while pending:
            folder, ignores = pending.pop()
            try:
                with os.scandir(self.root / folder) as found:
                    entries = {entry.name: entry for entry in found}
            except OSError as error:
                listing.skipped.append((folder.rstrip("/"), f"it can't be read: {error.strerror}"))
                continue
            if "pyvenv.cfg" in entries and folder != top:
                continue
            if ".gitignore" in entries:
                ignores = ignores.entering(self.root, folder)
            for name, entry in entries.items():
                path = folder + name
                if entry.is_symlink():
                    if not ignores.hides(path) and not is_skipped_folder(name):
                        self._list_link(path, top, listing)
                elif entry.is_dir():
                    if not is_skipped_folder(name) and not ignores.hides(path + "/"):
                        pending.append((path + "/", ignores))
                elif not language_of(name):
                    listing.others.append(path)
                elif not ignores.hides(path):
                    listing.files.append(path)
        listing.files.sort()
        listing.others.sort()
        return listing

    def _list_link(self, path: str, top: str, listing: Listing) -> None:
        is_source = language_of(posixpath.basename(path))
        try:
            target = (self.root / path).resolve(strict=True)
        except (OSError, RuntimeError):
            if is_source:
                listing.skipped.append((path, "it is a dangling or looping link"))
            return
        if not is_source and not target.is_dir():
            return
        if not target.is_relative_to(self.root):
            listing.skipped.append((path, "it is a link that leads out of the repository"))
        elif target.is_relative_to(self.root / top):
            # The target is listed under its own name.
            listing.links[path] = target.relative_to(self.root).as_posix()
        elif target.is_dir():
            listing.skipped.append((path, "it is a link to a folder outside the scanned one"))
        else:
            listing.files.append(path)

    def _ignores_above(self, top: str) -> Ignores:
        ignores, folder = Ignores(), ""
        for part in filter(None, top.split("/")):
            ignores = ignores.entering(self.root, folder)
            folder += part + "/"
            if ignores.hides(folder):
                # The user asked for an ignored folder by name.
                ignores = Ignores()
        return ignores


def repository_root(folder: Path) -> Path:
    above = [folder, *folder.parents]
    for candidate in above:
        if _holds_any(candidate, _CHECKOUT_MARKS):
            return candidate
    home = os.path.expanduser("~")  # noqa: PTH111  Path.home() raises where there is none
    marked = [c for c in above[:-1] if str(c) != home and _holds_any(c, _ARCHIVE_MARKS)]
    return marked[-1] if marked else folder


def _as_utf8(name: str) -> str:
    """Names are read as UTF-8 in any locale, as the includes and globs that spell them are."""
    return name if name.isascii() else _encoded(name).decode(errors="surrogateescape")


def _encoded(name: str) -> bytes:
    try:
        return os.fsencode(name)
    except UnicodeEncodeError:
        return name.encode(errors="replace")


def _holds_any(folder: Path, names: tuple[str, ...]) -> bool:
    return any(os.path.lexists(folder / name) for name in names)


def _has_entries(folder: Path) -> bool:
    try:
        return any(folder.iterdir())
    except (OSError, ValueError):
        return False
