"""Lists a project's files: in a checkout, those that git tracks or doesn't ignore."""

import os
import posixpath
import stat
from dataclasses import dataclass, field
from pathlib import Path

from cudascope.sources.checkout import common_folder, ignores_case, is_checkout, read_index
from cudascope.sources.git import Paths, ask_git
from cudascope.sources.ignore import Ignores
from cudascope.sources.kinds import language_of, skipped_folders

_VIRTUAL_ENVIRONMENT = "pyvenv.cfg"
#: A folder with one of these was made by a build or an installer, so it was never tracked.
_MADE_FOLDER_MARKS = frozenset({_VIRTUAL_ENVIRONMENT, "conda-meta", "CMakeCache.txt", "CMakeFiles"})


@dataclass
class Listing:
    """Paths are from the repository's root, and a folder's ends in a slash."""

    #: In a language that is read, and in any other.
    files: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)
    #: Links to what is listed under its own name.
    links: list[str] = field(default_factory=list)
    #: What may be or hold a source but can't be read, each with the reason.
    skipped: list[tuple[str, str]] = field(default_factory=list)
    #: The listed files that a checkout doesn't track.
    untracked: set[str] = field(default_factory=set)
    #: Sources that a pattern hides where nothing says whether they are tracked.
    hidden: list[str] = field(default_factory=list)


def list_files(root: Path, top: str) -> Listing:
    """The files under `top`, which is "" or a folder's path from `root`."""
    lister = _Lister(root, top)
    lister.add_repository("", top)
    listing = lister.listing
    _list_linked_files(root, listing)
    for paths in (listing.files, listing.others, listing.links, listing.skipped, listing.hidden):
        paths.sort()
    return listing


class _Lister:
    def __init__(self, root: Path, top: str) -> None:
        self._root = root
        self._top = top
        self._repositories: list[Path] = []
        self.listing = Listing()

    def add_repository(self, base: str, top: str = "") -> None:
        """Adds what lies under `top` in the checkout, or the plain folder, at `base`."""
        folder = self._root / base
        if not is_checkout(folder):
            self._add_paths(base, top, Paths(untracked=self._walk(base, top, None)))
            return
        # A second worktree holds another copy of the same code.
        if (common := common_folder(folder)) in self._repositories:
            return
        self._repositories.append(common)
        paths = ask_git(folder, top)
        # Git lists nothing in an ignored folder, but the user may ask for one by name.
        if paths is None or (top and not _has_sources(paths)):
            index = paths or read_index(folder)
            paths = index or Paths()
            paths.untracked = self._walk(base, top, index) - paths.tracked
        self.listing.untracked.update(base + path for path in paths.untracked)
        self._add_paths(base, top, paths)
        self._repositories.pop()

    def _add_paths(self, base: str, top: str, paths: Paths) -> None:
        environments = tuple(
            path.removesuffix(_VIRTUAL_ENVIRONMENT)
            for path in paths.untracked
            if path.endswith("/" + _VIRTUAL_ENVIRONMENT) and path != top + _VIRTUAL_ENVIRONMENT
        )
        own = {path for path in paths.untracked if not path.startswith(environments)}
        start, is_real = os.path.join(self._root, base), {"": True}  # noqa: PTH118

        def is_real_folder(folder: str) -> bool:
            """The index may name `..`, or a folder that has since become a link."""
            if folder not in is_real:
                above, _, name = folder.rpartition("/")
                is_plain = name not in ("", ".", "..") and not folder.startswith("/")
                is_link = os.path.islink(start + folder)  # noqa: PTH114
                is_real[folder] = is_plain and not is_link and is_real_folder(above)
            return is_real[folder]

        for path in own | paths.tracked:
            folder, _, name = path.rpartition("/")
            if not path.startswith(top) or name in ("", ".", "..") or not is_real_folder(folder):
                continue
            try:
                mode = os.lstat(start + path).st_mode
            except (FileNotFoundError, NotADirectoryError):
                if path in paths.sparse and language_of(name) == "cuda":
                    self.listing.skipped.append((base + path, "the sparse checkout leaves it out"))
                continue
            except OSError:
                mode = stat.S_IFREG  # reading it will give the reason
            if stat.S_ISLNK(mode):
                self._add_link(base + path)
            elif not stat.S_ISDIR(mode):
                listed = self.listing.files if language_of(path) else self.listing.others
                listed.append(base + path)
            elif is_checkout(Path(start + path)) or not _holds_listed(path, own):
                self.add_repository(f"{base}{path}/")

    def _add_link(self, path: str) -> None:
        name, listing = posixpath.basename(path), self.listing
        is_source = language_of(name)
        try:
            target = (self._root / path).resolve(strict=True)
        except (OSError, RuntimeError):
            if is_source:
                listing.skipped.append((path, "it is a dangling or looping link"))
            return
        if name in skipped_folders() or (not is_source and not target.is_dir()):
            return
        if not target.is_relative_to(self._root):
            listing.skipped.append((path, "it is a link that leads out of the repository"))
        elif target.is_dir() and not target.is_relative_to(self._root / self._top):
            listing.skipped.append((path, "it is a link to a folder outside the scanned one"))
        else:
            listing.links.append(path)

    def _walk(self, base: str, top: str, index: Paths | None) -> set[str]:
        """What git would list under `top` if it tracked nothing."""
        start = self._root / base
        found = set()
        pending = [(top, _ignores_above(start, top))]
        while pending:
            folder, ignores = pending.pop()
            try:
                with os.scandir(start / folder) as listed:
                    entries = {entry.name: entry for entry in listed}
            except OSError as error:
                self.listing.skipped.append((base + folder, f"it can't be read: {error.strerror}"))
                continue
            if folder != top and _VIRTUAL_ENVIRONMENT in entries:
                continue
            if folder != top and ".git" in entries:
                found.add(folder[:-1])
                continue
            if ".gitignore" in entries:
                ignores = ignores.adding(start / folder / ".gitignore", folder)
            for name, entry in entries.items():
                path, is_folder = folder + name, entry.is_dir(follow_symlinks=False)
                if name == ".git" or (is_folder and name in skipped_folders()):
                    continue
                if ignores.hides(path, is_folder):
                    if index is None:
                        self._add_hidden(base + path, is_folder)
                elif is_folder:
                    pending.append((path + "/", ignores))
                else:
                    found.add(path)
        return found

    def _add_hidden(self, path: str, is_folder: bool) -> None:
        paths = [] if is_folder else [path]
        for folder, folders, names in os.walk(self._root / path) if is_folder else ():
            is_made = not _MADE_FOLDER_MARKS.isdisjoint((*names, *folders))
            folders[:] = [] if is_made else set(folders) - skipped_folders()
            inside = Path(folder).relative_to(self._root).as_posix()
            paths += [] if is_made else [f"{inside}/{name}" for name in names]
        self.listing.hidden += filter(language_of, paths)


def _list_linked_files(root: Path, listing: Listing) -> None:
    """A link to a source stands for it, unless that is listed under its own name."""
    listed = set(listing.files)
    for link in sorted(listing.links):
        target = (root / link).resolve()
        name = target.relative_to(root).as_posix()
        if name not in listed and not target.is_dir():
            listed.add(name)
            listing.links.remove(link)
            listing.files.append(link)


def _has_sources(paths: Paths) -> bool:
    every = (path for part in (paths.tracked, paths.untracked) for path in part)
    return any(language_of(posixpath.basename(path)) for path in every)


def _holds_listed(folder: str, paths: set[str]) -> bool:
    """Whether a tracked file has become a folder, whose files are listed already."""
    return any(path.startswith(folder + "/") for path in paths)


def _ignores_above(start: Path, top: str) -> Ignores:
    none = ignores = Ignores(ignore_case=is_checkout(start) and ignores_case(start))
    if is_checkout(start):
        ignores = ignores.adding(common_folder(start) / "info" / "exclude", "")
    folder = ""
    for part in filter(None, top.split("/")):
        ignores = ignores.adding(start / folder / ".gitignore", folder)
        if ignores.hides(folder + part, is_folder=True):
            # The user asked for an ignored folder by name.
            ignores = none
        folder += part + "/"
    return ignores
