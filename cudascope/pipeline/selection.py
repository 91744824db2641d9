"""Settles what the user's globs and entries mean, and refuses those that would count nothing."""

import os
import posixpath
from collections.abc import Sequence

from msgspec.structs import replace

from cudascope.model.errors import CudascopeError
from cudascope.model.settings import Settings
from cudascope.sources.globs import NO_FILE, from_folder, matcher, meanings, tidy
from cudascope.sources.tree import Tree

_HINT = "Globs are written as in .gitignore, from the scanned folder."


def settle_selection(
    settings: Settings, tree: Tree, sources: Sequence[str]
) -> tuple[Settings, list[str]]:
    """The settings with plain globs and entries, and warnings. `sources` are read or not."""
    every = [*sources, *tree.other_files]
    warnings = []

    def settle(globs: Sequence[str], key: str, files: Sequence[str]) -> tuple[str, ...]:
        found = {
            glob: _meaning(glob, tree, files, glob not in settings.config_globs) for glob in globs
        }
        for glob in (glob for glob in globs if found[glob] is None):
            is_configured = glob in settings.config_globs
            if is_configured and settings.config_is_wider:
                continue
            # A config may list a folder that only some branches have.
            is_spare = glob.startswith("!") or (is_configured and any(found.values()))
            if key == "include" and not is_spare:
                raise CudascopeError(f"the include glob `{glob}` matches no source file", _HINT)
            # A glob for a folder that git ignores does no harm.
            path = tidy(glob).strip("!/")
            if key == "include" or not (path and os.path.lexists(tree.path(path))):
                warnings.append(f"the {key} glob `{glob}` matches no file")
        return tuple(found[glob] or NO_FILE for glob in globs)

    settled = replace(
        settings,
        entries=tuple(_entry(entry, tree) for entry in settings.entries),
        include=settle(settings.include, "include", sources),
        exclude=settle(settings.exclude, "exclude", every),
        scopes={
            key: settle(globs, f"scope.{key}", every) for key, globs in settings.scopes.items()
        },
    )
    return settled, warnings


def _meaning(glob: str, tree: Tree, files: Sequence[str], is_typed: bool) -> str | None:
    """The likeliest that matches a file."""
    sign = "!" if glob.startswith("!") else ""
    for meant in meanings(glob.removeprefix(sign), tree.folder, is_typed):
        if (matches := matcher([meant])) and any(map(matches, files)):
            return sign + meant
    return None


def _entry(entry: str, tree: Tree) -> str:
    path = posixpath.normpath(entry.replace("\\", "/"))
    for meant in (path, (from_folder(path, tree.folder) or "").lstrip("/")):
        if meant in tree.files:
            return meant
    alike = [file for file in tree.files if posixpath.basename(file) == posixpath.basename(path)]
    hint = f"Did you mean {alike[0]}?" if alike else "Give it relative to the scanned path."
    raise CudascopeError(f"the entry {entry} is not a source file of this scan", hint)
