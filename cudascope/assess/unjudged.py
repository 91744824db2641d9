"""The GPU code that a scan couldn't read, and the counted part of it, which fails a gate."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial

from msgspec.structs import replace

from cudascope.model.assessment import BlindSpot, Coverage
from cudascope.model.grammars import grammar
from cudascope.model.index import PROTOTYPE
from cudascope.model.settings import Settings
from cudascope.program.hip_input import is_hip_file
from cudascope.program.program import Program
from cudascope.program.scope import ALL_FILES
from cudascope.program.sources import Sources
from cudascope.rules import RULES
from cudascope.sources.kinds import EXCLUDED, PRODUCT, Scopes, language_of, tested_stem
from cudascope.sources.signs import may_hold, unread_kernels
from cudascope.sources.tree import Tree

#: Gaps that hide whole definitions. After a syntax error, by contrast, most is recovered.
_UNREAD_TEXT = re.compile("rest of the file|size limit")
_CUDA_WORDS = grammar("files")["signs"]["cuda"]
_HIDDEN = ".gitignore hides it, and only a git checkout can tell whether it is tracked"


def unread_sources(tree: Tree) -> Iterator[BlindSpot]:
    for file in tree.other_files:
        if holds := unread_kernels(tree, file):
            yield BlindSpot("unread", file, 0, f"it holds {holds}, which cudascope doesn't read")
    for file in tree.hidden_files:
        # A .hip file that git is to ignore is a translator's copy.
        is_cuda = language_of(file) == "cuda" and not is_hip_file(file)
        if is_cuda or unread_kernels(tree, file):
            yield BlindSpot("unread", file, 0, _HIDDEN)


def path_for_globs(spot: BlindSpot) -> str:
    """An absent submodule has no files for a glob to match, so a made-up one stands for them."""
    return f"{spot.file}/_.cu" if spot.kind == "submodule" else spot.file


def still_unread(
    spots: Iterable[BlindSpot], sources: Sources, settings: Settings
) -> list[BlindSpot]:
    """A file of any kind is read once a source includes it. One that is excluded isn't missed."""
    read, scopes = {source.path for source in sources.files}, Scopes(settings)
    return [
        spot
        for spot in spots
        if spot.kind != "unread" or (spot.file not in read and scopes.of(spot.file) != EXCLUDED)
    ]


def with_unjudged(
    coverage: Coverage, program: Program, unread: Sequence[BlindSpot], tree: Tree
) -> Coverage:
    """`unread` are those of the blind spots that stand for a whole source file or folder."""
    settings, scopes = program.settings, Scopes(program.settings)
    counted = {file.path for file in program.files if file.counted}
    # A file that isn't read has no symbols. It counts if it is included, or names a missing kernel.
    seen = program.includes.closure(file for file in program.files if file.counted)
    included = {
        path
        for file, paths in zip(program.files, program.includes.resolved, strict=True)
        if seen & file.bit
        for path in paths
    }
    lost = {spot for spot in unread if _may_hide_kernels(tree, spot)}

    has_kernels = program.kernels or any(
        scopes.of(path_for_globs(spot)) == PRODUCT for spot in lost
    )
    everything = program.scope == ALL_FILES or not (has_kernels or settings.entries)
    undefined = cache(partial(_undefined_kernels, program))

    def is_counted(spot: BlindSpot) -> bool:
        file, scope = spot.file, scopes.of(path_for_globs(spot))
        if scope == EXCLUDED or (spot.kind != "skipped" and settings.entries):
            return False
        is_named = tree.single_file or file in settings.entries
        may_be_product = scope == PRODUCT or (tested_stem(file) and not scopes.is_assigned(file))
        if everything or is_named or may_be_product or file in included:
            return True
        return bool(undefined() and tree.locate(file) and may_hold(tree.path(file), undefined()))

    def hides_fault(spot: BlindSpot) -> bool:
        if spot.kind == "unparsed" and _UNREAD_TEXT.search(spot.reason):
            return spot.file in counted and _may_hold_cuda(tree, spot.file)
        if spot.kind == "check":
            return _stopped_wanted_rule(spot, settings)
        return spot in lost and is_counted(spot)

    unjudged = tuple(filter(hides_fault, coverage.blind_spots))
    missed = sorted({s.file for s in unjudged if s in lost and s.kind != "submodule"})
    more = f" and {len(missed) - 1:,} more" if missed[1:] else ""
    notes = [f"These numbers leave out GPU code that wasn't read: {f}{more}." for f in missed[:1]]
    return replace(coverage, unjudged=unjudged, notes=(*notes, *coverage.notes))


def _undefined_kernels(program: Program) -> set[str]:
    """The kernels that counted code declares and no file that was read defines."""
    kernels = program.mentions.of(["__global__"])
    declared = {s.name for s in kernels if s.kind is PROTOTYPE and s.file.counted}
    return declared - {s.name for s in kernels if s.kind is not PROTOTYPE}


def _stopped_wanted_rule(spot: BlindSpot, settings: Settings) -> bool:
    """A failed check doesn't matter if the user leaves out all of the rules that it names."""
    named = re.findall(r"[a-z0-9-]+", spot.reason.partition("(")[0])
    rules = [{name, RULES[name].category} for name in named if name in RULES]
    return not rules or any(
        rule.isdisjoint(settings.ignore)
        and not (settings.select and rule.isdisjoint(settings.select))
        for rule in rules
    )


def _may_hide_kernels(tree: Tree, spot: BlindSpot) -> bool:
    if spot.kind == "submodule":
        # Git leaves an empty folder for one. With no folder, the entry in .gitmodules is stale.
        return os.path.isdir(tree.path(spot.file))  # noqa: PTH112  it never raises
    return spot.kind == "unread" or _may_hold_cuda(tree, spot.file)


def _may_hold_cuda(tree: Tree, file: str) -> bool:
    language = language_of(file.rpartition("/")[2])
    if language == "cuda" or file.endswith("/"):
        return True
    # What lies outside the repository isn't opened. A link to a folder there is mostly for data.
    return may_hold(tree.path(file), _CUDA_WORDS) if tree.locate(file) else bool(language)
