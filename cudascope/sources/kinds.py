"""What a path says about a file: its language and its scope."""

import re
from collections.abc import Callable, Iterable
from functools import cache

from cudascope.model.errors import CudascopeError
from cudascope.model.grammars import grammar
from cudascope.model.settings import Settings

PRODUCT = "product"
EXCLUDED = "excluded"
#: A header of the repository, outside the scanned path, that a scanned file includes.
OUTSIDE = "outside"
#: The sources of an existing port to another target.
PORT = "port"
_SIDE_SCOPES = ("vendored", "test", "example")


@cache
def _inverted(table: str) -> dict[str, str]:
    return {word: key for key, words in grammar("files")[table].items() for word in words}


def language_of(name: str) -> str | None:
    """The language of a file with this name, or None for one that isn't read."""
    name = name.lower()
    if name.startswith("makefile.") and not name.endswith(".py"):
        return "make"
    templates = grammar("files")["templates"]
    if name.endswith(tuple(templates["suffixes"])):
        language = language_of(name.rpartition(".")[0])
        return f"{language} template" if language in templates["languages"] else None
    return _inverted("names").get(name) or _inverted("extensions").get(name[name.rfind(".") :])


def is_skipped_folder(name: str) -> bool:
    return _inverted("folders").get(name) == "skipped"


class Scopes:
    """Sorts files into scopes, by the user's globs first and then by their paths."""

    def __init__(self, settings: Settings) -> None:
        self._include = _matcher(settings.include)
        self._exclude = _matcher(settings.exclude)
        self._assigned = {scope: _matcher(globs) for scope, globs in settings.scopes.items()}

    def is_assigned(self, path: str) -> bool:
        return any(matches and matches(path) for matches in self._assigned.values())

    def of(self, path: str) -> str:
        if (self._exclude and self._exclude(path)) or (self._include and not self._include(path)):
            return EXCLUDED
        for scope, matches in self._assigned.items():
            if matches and matches(path):
                return scope
        # What the user named with --include is wanted, wherever it lies.
        return PRODUCT if self._include else _scope_by_path(path)


def _scope_by_path(path: str) -> str:
    *folders, name = path.lower().split("/")
    found = set(map(_inverted("folders").get, folders))
    stem = name.rpartition(".")[0]
    for scope, rule in _stems().items():
        if rule.search(stem):
            found.add(scope)
    return next(filter(found.__contains__, _SIDE_SCOPES), PRODUCT)


@cache
def _stems() -> dict[str, re.Pattern[str]]:
    return {scope: re.compile(rule) for scope, rule in grammar("files")["stems"].items()}


def _matcher(globs: Iterable[str]) -> Callable[[str], bool] | None:
    patterns = ["/" + glob[2:] if glob.startswith("./") else glob for glob in globs]
    if not patterns:
        return None
    import pathspec

    try:
        return pathspec.GitIgnoreSpec.from_lines(patterns).match_file
    except (ValueError, re.error) as error:
        raise CudascopeError(f"bad glob: {error}", "Globs are written as in .gitignore.") from error
