"""Decides which files the headline numbers cover."""

import posixpath
from collections.abc import Iterator, Sequence

from cudascope.model.errors import CudascopeError
from cudascope.model.index import Kind
from cudascope.model.settings import Settings
from cudascope.program.files import File, Symbol
from cudascope.program.preprocessor.includes import Includes
from cudascope.program.resolve.lookup import Names
from cudascope.program.scc import bits
from cudascope.sources.kinds import EXCLUDED, OUTSIDE, PORT, PRODUCT

UNREACHED = "unreached"


def entry_files(files: Sequence[File], entries: Sequence[str]) -> list[File]:
    by_path = {file.path: file for file in files}
    found = []
    for entry in entries:
        path = posixpath.normpath(entry.replace("\\", "/"))
        if path not in by_path:
            alike = [p for p in by_path if posixpath.basename(p) == posixpath.basename(path)]
            hint = f"Did you mean {alike[0]}?" if alike else "Give it relative to the scanned path."
            raise CudascopeError(f"the entry {entry} is not a source file of this scan", hint)
        found.append(by_path[path])
    return found


def mark_counted(
    files: Sequence[File],
    with_kernels: set[File],
    settings: Settings,
    includes: Includes,
    names: Names,
    single_file: bool,
) -> tuple[str, list[str]]:
    """Sets `counted` on each file. Returns the scope's description, and notes for the reader."""
    notes = []
    if single_file:
        for file in files:
            file.scope = file.scope if file.scope == EXCLUDED else PRODUCT
    if settings.entries:
        reached = _reached(entry_files(files, settings.entries), files, includes, names)
        for file in files:
            if file.scope != EXCLUDED:
                is_product = file in reached and file.scope != "vendored"
                unreached = UNREACHED if file.scope == PRODUCT else file.scope
                file.scope = PRODUCT if is_product else unreached
    everything = settings.all
    if not everything and not settings.entries:
        eligible = {file.scope for file in with_kernels} - {EXCLUDED, OUTSIDE, PORT}
        if eligible and PRODUCT not in eligible:
            everything = True
            notes.append("The product has no kernels, so tests, examples and vendored code count.")
    for file in files:
        file.counted = file.scope == PRODUCT or (
            everything and file.scope not in (EXCLUDED, OUTSIDE, PORT)
        )
    if everything:
        return "all files", notes
    if settings.entries:
        return "what " + ", ".join(settings.entries) + " includes and calls", notes
    return "product code", notes


def _reached(
    entries: list[File], files: Sequence[File], includes: Includes, names: Names
) -> set[File]:
    """The entries, what they include, and the files that define what any of those call."""
    seen, pending = 0, list(entries)
    while pending:
        new = includes.closure(pending) & ~seen
        seen |= new
        called = {
            target.file
            for index in bits(new)
            for symbol in files[index].symbols
            if symbol.kind is not Kind.PROTOTYPE
            for word in symbol.definition.mentions.split()
            for target in _targets(word, symbol, names)
            if not seen >> target.file.id & 1 and not _is_other_program(target.file)
        }
        pending = list(called)
    return {files[index] for index in bits(seen)}


def _targets(word: str, user: Symbol, names: Names) -> Iterator[Symbol]:
    """Functions that a mention may call. Using a class brings in the bodies of its methods."""
    for symbol in names.lookup(word.rstrip("(").lstrip(":"), user):
        if symbol.kind is Kind.FUNCTION and symbol.name != "main":
            yield symbol
        elif symbol.kind is Kind.TYPE:
            for member in names.all_members(symbol):
                if member.kind is Kind.PROTOTYPE:
                    yield from names.members(symbol, member.name)


def _is_other_program(file: File) -> bool:
    """A file with its own `main` can't be linked with the entry."""
    return any(symbol.name == "main" and symbol.kind is Kind.FUNCTION for symbol in file.symbols)
