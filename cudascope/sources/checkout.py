"""Reads what git keeps about a checkout, without running git."""

import io
import os
import posixpath
import re
from contextlib import suppress
from pathlib import Path

from cudascope.model import limits
from cudascope.sources.git import Paths
from cudascope.sources.read import UnreadableError, read_bytes

_CHECKOUT_MARKS = (".git", ".hg", ".svn")
# An unpacked archive has no checkout mark, but has one of these at its top.
_ARCHIVE_MARKS = (".gitmodules", ".gitignore", ".github", "LICENSE", "LICENSE.txt", "COPYING")
#: Where GitHub Actions and GitLab CI put the repository that a job is for.
_WORKSPACES = ("GITHUB_WORKSPACE", "CI_PROJECT_DIR")
_SUBMODULE_PATH = re.compile(r'^[ \t]*path[ \t]*=[ \t]*"?([^"\n\0]*[^"\s\0])', re.MULTILINE)


def repository_root(folder: Path) -> Path:
    above = [folder, *folder.parents]
    for candidate in above:
        if _holds_any(candidate, _CHECKOUT_MARKS):
            return candidate
    home = os.path.expanduser("~")  # noqa: PTH111  Path.home() raises where there is none
    marked = [c for c in above[:-1] if str(c) != home and _holds_any(c, _ARCHIVE_MARKS)]
    return marked[-1] if marked else folder


def outermost_root(root: Path) -> Path:
    """The repository that a CI service shows: the job's own, or the superproject of a submodule."""
    workspaces = {os.path.realpath(path) for path in map(os.getenv, _WORKSPACES) if path}
    for above in root.parents:
        if str(root) in workspaces:
            break
        is_shown = str(above) in workspaces or root.relative_to(above).as_posix() in submodules(
            above
        )
        if is_shown and is_checkout(above):
            root = above
    return root


def is_checkout(folder: Path) -> bool:
    return _holds_any(folder, (".git",))


def submodules(checkout: Path) -> list[str]:
    paths = map(posixpath.normpath, _SUBMODULE_PATH.findall(_text(checkout / ".gitmodules")))
    return [path for path in paths if not path.startswith(("/", "../"))]


def common_folder(checkout: Path) -> Path:
    """The git folder that all worktrees of one repository share."""
    own = _git_folder(checkout)
    return Path(os.path.realpath(own / _text(own / "commondir").strip()))


def ignores_case(checkout: Path) -> bool:
    return _is_set(checkout, r"ignorecase\s*=\s*(?:true|yes|on|1)")


def read_index(checkout: Path) -> Paths | None:
    """The tracked paths, for where git can't be asked. None if the index can't be read."""
    file = _git_folder(checkout) / "index"
    if not os.path.lexists(file):
        return Paths()
    from dulwich import index, object_format

    is_sha256 = _is_set(checkout, r"objectformat\s*=\s*sha256")
    hashes = object_format.SHA256 if is_sha256 else object_format.SHA1
    try:
        entries = list(index.read_index(io.BytesIO(read_bytes(file, limits.INDEX_BYTES)), hashes))
    except Exception:  # dulwich has no one error for a damaged index
        return None
    paths = Paths()
    for entry in entries:
        path = os.fsdecode(entry.name).rstrip("/")
        paths.tracked.add(path)
        if entry.extended_flags & index.EXTENDED_FLAG_SKIP_WORKTREE:
            paths.sparse.add(path)
    # A split index keeps its names in another file.
    return None if "" in paths.tracked else paths


def _git_folder(checkout: Path) -> Path:
    """In a worktree or a submodule, `.git` is a file that names the folder."""
    pointer = _text(checkout / ".git")
    return checkout / (pointer[7:].strip() if pointer.startswith("gitdir:") else ".git")


def _is_set(checkout: Path, setting: str) -> bool:
    config = _text(common_folder(checkout) / "config")
    return bool(re.search(rf"^[ \t]*{setting}\b", config, re.MULTILINE | re.IGNORECASE))


def _text(file: Path) -> str:
    """These files hold paths, which git takes as bytes."""
    with suppress(UnreadableError, ValueError):
        return os.fsdecode(read_bytes(file)).replace("\0", "")
    return ""


def _holds_any(folder: Path, names: tuple[str, ...]) -> bool:
    return any(os.path.lexists(folder / name) for name in names)
