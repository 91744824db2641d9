"""The user's globs and paths, which are written as in .gitignore or as a shell spells a path."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from cudascope.model.errors import CudascopeError

#: A glob that matches no file, since this folder is never listed.
NO_FILE = "/.git/"
#: A backslash parts folders, unless it escapes what can't start a name or a wildcard there.
_SEPARATOR = re.compile(r"\\(?![\[\] ])(?<!^\\(?=[#!]))")


def matcher(globs: Iterable[str]) -> Callable[[str], bool] | None:
    """Whether a path matches, by the last glob that says. None if there are no globs."""
    patterns = list(globs)
    if not patterns:
        return None
    import pathspec

    try:
        return pathspec.GitIgnoreSpec.from_lines(patterns).match_file
    except (ValueError, re.error) as error:
        raise CudascopeError(f"bad glob: {error}", "Globs are written as in .gitignore.") from error


def tidy(glob: str) -> str:
    """The glob with forward slashes, and with no `.` or `..` that can be resolved."""
    glob = _SEPARATOR.sub("/", glob)
    if not glob.strip("/"):
        return glob
    path = posixpath.normpath(glob)
    if path == ".":
        return "**"
    anchor = "/" if "/" in glob.rstrip("/") and "/" not in path else ""
    return anchor + path + ("/" if glob.endswith("/") else "")


def meanings(glob: str, folder: Path, is_typed: bool) -> Iterator[str]:
    """What a glob may mean in a scan of `folder`, the likeliest first.

    One that `is_typed`, and not a config's, may start at the current folder.
    """
    if not glob.strip("/\\ "):
        return
    yield tidy(glob)
    is_absolute = _is_absolute(glob)
    inside = from_folder(glob, folder) if is_absolute or is_typed else None
    # `--exclude lib` in a scan of lib is meant for a folder inside it, not for all of it.
    if inside is not None and (is_absolute or inside != "**"):
        yield inside
    if "\\" in glob.rstrip("\\") and not glob.endswith("\\"):
        yield glob


def from_folder(glob: str, folder: Path) -> str | None:
    """A glob that is absolute or from the current folder, anchored at `folder` if inside it."""
    spelled = tidy(glob) if _is_absolute(glob) else tidy(glob).lstrip("/")
    with suppress(OSError, ValueError):
        whole = Path(os.path.abspath(spelled))  # noqa: PTH100  links inside must stay as spelled
        for start in (*reversed(whole.parents), whole):
            if Path(os.path.realpath(start)) == folder:
                rest = whole.relative_to(start).as_posix()
                return "**" if rest == "." else f"/{rest}" + ("/" if spelled.endswith("/") else "")
    return None


def _is_absolute(glob: str) -> bool:
    return Path(_SEPARATOR.sub("/", glob)).is_absolute()
