"""What a path says about a file: its language and its scope."""

import re
from functools import cache

from cudascope.model.grammars import grammar
from cudascope.model.settings import Settings
from cudascope.sources.globs import matcher

PRODUCT = "product"
TEST = "test"
VENDORED = "vendored"
EXCLUDED = "excluded"
#: A header of the repository, outside the scanned path, that a scanned file includes.
OUTSIDE = "outside"
#: The sources of an existing port to another target.
PORT = "port"
#: The output of nvcc, which is listed and not read.
GENERATED = "generated"
SIDE_SCOPES = (VENDORED, TEST, "example")


@cache
def _inverted(table: str) -> dict[str, str]:
    return {word: key for key, words in grammar("files")[table].items() for word in words}


def language_of(path: str) -> str | None:
    """The language of the file at a path, or None for one that isn't read."""
    name = path.rpartition("/")[2].lower()
    if re.search(grammar("files")["paths"]["requirements"], path.lower()):
        return "requirements"
    extension, templates = name[name.rfind(".") :], grammar("files")["templates"]
    language = _inverted("names").get(name) or _inverted("extensions").get(extension)
    if extension in templates["suffixes"]:
        inner = language_of(name.rpartition(".")[0])
        language = f"{inner} template" if inner in templates["languages"] else None
    if language is None or extension in grammar("files")["variants"]["neutral"]:
        return _inverted("prefixes").get(name.partition(".")[0], language)
    return language


@cache
def skipped_folders() -> frozenset[str]:
    return frozenset(grammar("files")["folders"]["skipped"])


class Scopes:
    """Sorts files into scopes, by the user's globs first and then by their paths."""

    def __init__(self, settings: Settings) -> None:
        self._include = matcher(settings.include)
        self._exclude = matcher(settings.exclude)
        self._assigned = {scope: matcher(globs) for scope, globs in settings.scopes.items()}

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


def tested_stem(path: str) -> str | None:
    """`src/depth` for `src/depth_test.cu`: a test only by a name that product code may have."""
    stem, _, extension = path.rpartition(".")
    rest = re.sub(grammar("files")["tests"]["ambiguous"], "", stem, flags=re.IGNORECASE)
    return rest if rest != stem and _scope_by_path(f"{rest}.{extension}") == PRODUCT else None


def _scope_by_path(path: str) -> str:
    *folders, name = path.lower().split("/")
    found = set(map(_inverted("folders").get, folders))
    stem = name.rpartition(".")[0]
    for scope, rule in _stems().items():
        if rule.search(stem):
            found.add(scope)
    return next(filter(found.__contains__, SIDE_SCOPES), PRODUCT)


@cache
def _stems() -> dict[str, re.Pattern[str]]:
    return {scope: re.compile(rule) for scope, rule in grammar("files")["stems"].items()}
