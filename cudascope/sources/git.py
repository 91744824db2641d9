"""Asks git which files are a checkout's, and lets it run nothing that the checkout configures."""

import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from cudascope.model import limits
from cudascope.sources.kinds import skipped_folders

#: A repository's own config can name a program to run as a file monitor, or as a hook.
_OVERRIDES = ("-c", "core.fsmonitor=", "-c", f"core.hooksPath={os.devnull}")
#: A partial clone fetches what it lacks, through a command of its choice, unless no protocol may.
_ENVIRONMENT = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0"}
_UNTRACKED, _SPARSE = "?", "S"


@dataclass
class Paths:
    """A checkout's paths, from its top. A submodule or a nested checkout is one path.

    `sparse` holds those of the tracked ones that a sparse checkout leaves out.
    """

    tracked: set[str] = field(default_factory=set)
    untracked: set[str] = field(default_factory=set)
    sparse: set[str] = field(default_factory=set)


def ask_git(checkout: Path, top: str) -> Paths | None:
    """What lies under the folder `top` and isn't ignored. None if git is absent or refuses."""
    program = _find_git(checkout)
    if program is None:
        return None
    command = [
        program, *_OVERRIDES, "--no-pager", "--literal-pathspecs", "--work-tree=.",
        "ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard",
        *(f"--exclude={name}/" for name in skipped_folders()), "--", top or ".",
    ]  # fmt: skip
    # In a hook, git's variables point at the repository that is being committed to.
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith("GIT_CONFIG")
    }
    ceiling = {"GIT_CEILING_DIRECTORIES": str(checkout.parent)}
    try:
        done = subprocess.run(
            command,
            cwd=checkout,
            env=inherited | _ENVIRONMENT | ceiling,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=limits.GIT_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    paths = Paths()
    for line in os.fsdecode(done.stdout).split("\0")[:-1]:
        tag, path = line[0], line[2:].rstrip("/")
        (paths.untracked if tag == _UNTRACKED else paths.tracked).add(path)
        if tag == _SPARSE:
            paths.sparse.add(path)
    return paths


def _find_git(checkout: Path) -> str | None:
    """Never one in the current folder or in the checkout, as `shutil.which` may give."""
    name = "git.exe" if os.name == "nt" else "git"
    for folder in map(Path, os.get_exec_path()):
        is_program = folder.is_absolute() and os.access(folder / name, os.X_OK)
        if is_program and not folder.resolve().is_relative_to(checkout):
            return str(folder / name)
    return None
