"""Finds where a file is included inside braces, which would trap the header's names in there."""

from collections.abc import Iterator
from functools import cache

from cudascope.fixes.workbench import Workbench
from cudascope.frontend.cpp.lexer import mask
from cudascope.program.files import File


class NestedIncludes:
    def __init__(self, bench: Workbench) -> None:
        self._includers = bench.program.includes.includers
        self._text = cache(bench.text)
        self._found: dict[File, list[tuple[File, int]]] = {}

    def of(self, file: File) -> list[tuple[File, int]]:
        """Each such `#include` of the file, or of one that leads to it."""
        if file not in self._found:
            self._found[file] = list(self._search(file))
        return self._found[file]

    def _search(self, file: File) -> Iterator[tuple[File, int]]:
        seen, pending = {file}, [file]
        while pending:
            inner = pending.pop()
            if not self._includers[inner] or self._stands_alone(inner):
                continue
            for user, include in self._includers[inner]:
                before = self._text(user.path)[: user.in_source(include.at)]
                code = mask(before).text if "{" in before else ""
                if code.count("{") > code.count("}"):
                    yield user, include.at
                if user not in seen:
                    seen.add(user)
                    pending.append(user)

    def _stands_alone(self, file: File) -> bool:
        """A header that brings its own includes works only at the top level."""
        unit = file.unit
        if not unit.includes or any(not each.quoted for each in unit.includes):
            return bool(unit.includes)
        has_guard = any(each.test == "1" for each in unit.branches)
        return has_guard or "pragma once" in self._text(file.path)
