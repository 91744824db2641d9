"""Indexes one C++ or CUDA text, and reconciles the result with its anchors."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator

from cudascope.frontend import lines
from cudascope.frontend.cpp.directives import read_directives
from cudascope.frontend.cpp.lexer import Masked, blank_spans, mask, squeezed
from cudascope.frontend.cpp.outline import KERNEL_WORD, Outline
from cudascope.model.grammars import grammar
from cudascope.model.index import Definition, Kind, Note, Unit

#: Each pattern, after the form of it that is found in text that has lost its spaces.
_CUDA_WORDS = [
    (re.compile(pattern.removesuffix(r"\b").encode()), re.compile(pattern))
    for pattern in grammar("cuda")["patterns"]["cuda_line"]
]
_INSIDE_WORD = re.compile(r"(?<=\w)\w")
_OFFLOAD = re.compile(r"pragma[ \t]++(?:(omp)[ \t]++target|acc[ \t]++(?:parallel|kernels))\b")
_PACKING = re.compile(r"pragma[ \t(]++pack\b|__attribute__\s*+\(\([^;{}]{0,80}?\b_*+packed_*+\b")
_MACRO_USE = re.compile(r"\w++\s*+\(")
_INSTANTIATION = re.compile(r"\b(?:template\s++[^\s<]|friend\b)[^{};]*$|\btemplate\s*+$")


def index_cpp(source: str, language: str) -> Unit:
    return index_masked(mask(source), source, language)[0]


def index_masked(masked: Masked, source: str, language: str) -> tuple[Unit, str]:
    """The unit, and the masked text without the code under `#if 0`."""
    directives = read_directives(masked.text, source)
    definitions, notes = _merge([Outline(view, source) for view in directives.views])
    definitions = sorted([*definitions, *directives.macros], key=lambda found: found.start)
    notes += _missed_kernels(directives.views, definitions)
    live = blank_spans(masked.text, directives.dead)
    if offload := _OFFLOAD.search(live):
        notes.append(Note("offload", "openmp" if offload[1] else "openacc", *offload.span()))
    if "pack" in live and (packing := _PACKING.search(live)):
        notes.append(Note("packing", "", *packing.span()))
    starts = lines.line_starts(source)
    code_lines = squeezed(live).split()
    cuda_lines = {bisect_right(starts, at) for at in _cuda_words(live, code_lines)}
    unit = Unit(
        language,
        starts.tobytes(),
        len(code_lines),
        lines.pack(sorted(cuda_lines)),
        tuple(definitions),
        tuple(directives.includes),
        tuple(directives.branches),
        (*masked.notes, *directives.notes, *notes),
    )
    return unit, live


def _cuda_words(live: str, code_lines: list[bytes]) -> Iterator[int]:
    """Most patterns are in few files, and the distinct lines are a third of the text to search."""
    distinct = b"\n".join(set(code_lines))
    for hint, pattern in _CUDA_WORDS:
        for match in pattern.finditer(live) if hint.search(distinct) else ():
            if not _INSIDE_WORD.match(live, match.start()):
                yield match.start()


def _merge(outlines: list[Outline]) -> tuple[list[Definition], list[Note]]:
    """A function that reads differently in another view is kept twice, as twins.

    A view whose choice of branches leaves brackets open adds only what the others lack.
    """
    best, *others = sorted(outlines, key=lambda outline: len(outline.notes))
    if not others:
        return best.definitions, best.notes
    definitions = list(best.definitions)
    places = {found.at for found in definitions}
    texts = {(found.at, found.text) for found in definitions}
    for outline in others:
        is_sound = len(outline.notes) == len(best.notes)
        for found in outline.definitions:
            is_twin = is_sound and found.kind is Kind.FUNCTION
            if found.at not in places or (is_twin and (found.at, found.text) not in texts):
                definitions.append(found)
                places.add(found.at)
                texts.add((found.at, found.text))
    return definitions, best.notes


def _missed_kernels(views: Iterable[str], definitions: list[Definition]) -> Iterator[Note]:
    """Each `__global__` has to lie in something that the linker will look at."""
    if not (views := [view for view in views if "__global__" in view]):
        return
    spans = [
        (found.start, found.end)
        for found in definitions
        if found.kind in (Kind.FUNCTION, Kind.PROTOTYPE)
        or (found.kind is Kind.OTHER and _MACRO_USE.match(found.text))
    ]
    missed = {
        match.span()
        for view in views
        for match in KERNEL_WORD.finditer(blank_spans(view, spans))
        if not _INSTANTIATION.search(view[max(match.start() - 200, 0) : match.start()])
    }
    for span in sorted(missed):
        yield Note("gap", "a `__global__` here couldn't be read as a kernel", *span)
