"""Decides which files the headline numbers cover."""

import posixpath
from collections.abc import Sequence

from cudascope.model.index import FUNCTION, PROTOTYPE
from cudascope.model.settings import Settings
from cudascope.program.files import File
from cudascope.program.preprocessor.includes import Includes
from cudascope.program.preprocessor.specifiers import Specifiers
from cudascope.program.reached_files import has_main, reached_from, uses_test_framework
from cudascope.program.resolve.lookup import Names
from cudascope.program.side_code import SideCode
from cudascope.program.word_index import WordIndex
from cudascope.sources.kinds import (
    EXCLUDED,
    OUTSIDE,
    PORT,
    PRODUCT,
    TEST,
    VENDORED,
    Scopes,
    tested_stem,
)

UNREACHED = "unreached"
ALL_FILES = "all files"


def mark_counted(
    files: Sequence[File],
    with_kernels: set[File],
    settings: Settings,
    includes: Includes,
    names: Names,
    mentions: WordIndex,
    specifiers: Specifiers,
    single_file: bool,
) -> tuple[str, list[str]]:
    """Sets `counted` on each file. Returns the scope's description, and notes for the reader."""
    notes = []
    if single_file:
        for file in files:
            file.scope = file.scope if file.scope == EXCLUDED else PRODUCT
    _doubt_test_names(files, Scopes(settings), mentions)
    if settings.entries:
        entries = [file for file in files if file.path in settings.entries]
        reached = reached_from(entries, files, includes, names)
        for file in files:
            if file.scope != EXCLUDED:
                is_product = file in reached and (file.scope != VENDORED or file in entries)
                unreached = UNREACHED if file.scope == PRODUCT else file.scope
                file.scope = PRODUCT if is_product else unreached
    uses_kernel = SideCode(files, includes, names, mentions, specifiers).promote()
    everything = settings.all
    if not everything and not settings.entries and not uses_kernel:
        eligible = {file.scope for file in with_kernels} - {EXCLUDED, OUTSIDE, PORT}
        if eligible and PRODUCT not in eligible:
            everything = True
            notes.append("The product has no kernels, so tests, examples and vendored code count.")
    for file in files:
        file.counted = file.scope == PRODUCT or (
            everything and file.scope not in (EXCLUDED, OUTSIDE, PORT)
        )
    if everything:
        return ALL_FILES, notes
    if settings.entries:
        return "what " + ", ".join(settings.entries) + " includes and calls", notes
    return "product code", notes


def _doubt_test_names(files: Sequence[File], scopes: Scopes, mentions: WordIndex) -> None:
    """A name such as `depth_test.cu` makes a test only with a second sign."""
    stems = {posixpath.splitext(file.path)[0] for file in files}
    doubted = {
        file
        for file in files
        if file.scope == TEST
        and file.unit.language in ("cuda", "cpp")
        and (stem := tested_stem(file.path)) is not None
        and stem not in stems
        and not scopes.is_assigned(file.path)
        and not has_main(file)
        and not uses_test_framework(file)
    }
    for file in [file for file in doubted if not _serves_tests(file, doubted, mentions)]:
        file.scope = PRODUCT


def _serves_tests(file: File, doubted: set[File], mentions: WordIndex) -> bool:
    """Whether other files name its functions, and all of those are surely tests."""
    functions = {symbol.name for symbol in file.symbols if symbol.kind is FUNCTION}
    users = {s.file for s in mentions.among(functions) if s.kind is not PROTOTYPE} - doubted
    return bool(users) and all(user.scope == TEST for user in users)
