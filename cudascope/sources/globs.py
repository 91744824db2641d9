"""The user's globs and paths, which are written as in .gitignore or as a shell spells a path."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from cudascope.model.errors import CudascopeError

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
        return glob and "**"
    path = posixpath.normpath(glob)
    if path == ".":
        return "**"
    anchor = "/" if "/" in glob.rstrip("/") and "/" not in path else ""
    return anchor + path + ("/" if glob.endswith("/") else "")


def meanings(glob: str, folder: Path) -> Iterator[str]:
    """What a glob may mean in a scan of `folder`, the likeliest first."""
    yield tidy(glob)
    if (inside := from_folder(glob, folder)) is not None:
        yield inside
    if "\\" in glob.rstrip("\\") and not glob.endswith("\\"):
        yield glob


def from_folder(glob: str, folder: Path) -> str | None:
    """A glob that is absolute or from the current folder, anchored at `folder` if inside it."""
    spelled = tidy(glob) if os.path.isabs(_SEPARATOR.sub("/", glob)) else tidy(glob).lstrip("/")  # noqa: PTH117
    with suppress(OSError, ValueError):
        whole = Path(os.path.abspath(spelled))  # noqa: PTH100  links inside must stay as spelled
        for start in (*reversed(whole.parents), whole):
            if Path(os.path.realpath(start)) == folder:
                rest = whole.relative_to(start).as_posix()
                return "**" if rest == "." else f"/{rest}" + ("/" if spelled.endswith("/") else "")
    return None
