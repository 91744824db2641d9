"""Finds the config of a scan. One that is found comes with the code, so it isn't trusted."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cudascope.model import limits
from cudascope.model.errors import CudascopeError

NAME = "cudascope.toml"
SHARED = "pyproject.toml"
_READ = (NAME, f".{NAME}")
#: Not .json or .yml without a leading dot: a scan's output and a CI job often have those names.
_NEAR_MISS = re.compile(
    r"[._]?cuda?[-_ .]?s[ck]o{1,2}pe?(?:[-_.]?(?:config|conf|rc))?"
    r"(?:\.(?:toml|tml|tom|toml\.txt|toml\.toml|cfg|conf|config|ini)|rc)"
    r"|\.cudascope(?:\.ya?ml|\.json)?"
)
_TRUST = "Name the config with --config to let it read any file, or pass --no-config."


def candidates(folder: Path, root: Path) -> Iterator[Path]:
    """The files that may hold the config, nearest first, from `folder` up to `root`."""
    chain = (folder, *folder.parents)
    for parent in chain[: chain.index(root) + 1]:
        names = [NAME] if os.path.lexists(parent / NAME) else []
        with suppress(OSError):
            names = sorted(os.listdir(parent))  # noqa: PTH208  far quicker in a large folder
        own = [name for name in names if name.lower() in _READ]
        if own[1:]:
            raise CudascopeError(f"{parent} has two configs: {own[0]} and {own[1]}", "Keep one.")
        for name in () if own else names:
            if _NEAR_MISS.fullmatch(name.lower().strip()) and (parent / name).is_file():
                hint = f"Rename it to {NAME}, or pass --config or --no-config."
                raise CudascopeError(f"{parent / name} looks like a config, but isn't read", hint)
        for name in own:
            yield confined(parent / name, root, "the config")
        if (parent / SHARED).is_file():
            yield confined(parent / SHARED, root, "the config")


def confined(file: Path, root: Path, role: str) -> Path:
    """Refuses all but a regular file in the repository, within the size limit, or an absent one."""
    real, problem = Path(os.path.realpath(file)), ""
    if not real.is_relative_to(root):
        problem = "is outside the repository"
    elif os.path.exists(real) and not real.is_file():  # noqa: PTH110  it never raises
        problem = "is not a regular file"
    elif os.path.exists(real) and real.stat().st_size > limits.FILE_BYTES:  # noqa: PTH110
        problem = f"is over the size limit of {limits.FILE_BYTES >> 20} MiB"
    if problem:
        raise CudascopeError(f"{role} {file} {problem}", _TRUST)
    return file
