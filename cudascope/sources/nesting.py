"""Where a repository lies within the one that a CI service shows."""

import os
import re
from pathlib import Path

from cudascope.sources.decode import decode
from cudascope.sources.read import UnreadableError, read_bytes

#: Where GitHub Actions and GitLab CI check the project out.
_WORKSPACES = ("GITHUB_WORKSPACE", "CI_PROJECT_DIR")


def outer_prefix(root: Path) -> str:
    """The path of `root` from its outermost superproject, or from the CI job's checkout.

    It is "" or ends in a slash. A checkout that merely lies above, as one of a home folder does,
    is not the project's.
    """
    workspaces = {os.path.realpath(path) for path in map(os.environ.get, _WORKSPACES) if path}
    top = root
    for folder in root.parents:
        if str(top) in workspaces:
            break
        is_checkout = os.path.lexists(folder / ".git")
        if is_checkout and (str(folder) in workspaces or _has_submodule(folder, top)):
            top = folder
    return "".join(f"{part}/" for part in root.relative_to(top).parts)


def _has_submodule(checkout: Path, folder: Path) -> bool:
    try:
        text = decode(read_bytes(checkout / ".gitmodules"))
    except UnreadableError:
        return False
    path = re.escape(folder.relative_to(checkout).as_posix())
    return (
        re.search(rf'^[ \t]*path[ \t]*=[ \t]*"?{path}/?"?[ \t]*$', text, re.MULTILINE) is not None
    )
