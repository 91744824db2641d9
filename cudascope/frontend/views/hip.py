"""Reads HIP as the CUDA that it was renamed from, so that later stages know one set of names."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from cudascope.frontend.cpp.directives import read_directives
from cudascope.frontend.cpp.lexer import blank_spans, mask
from cudascope.frontend.views.cpp import index_source
from cudascope.model.grammars import grammar
from cudascope.model.index import Branch, Note, Respelling, Unit
from cudascope.targets.catalog import lookup
from cudascope.targets.hip_names import HIP_PREFIX, cuda_header, cuda_name

#: Each starts with fixed text, which is found many times as fast as a choice of texts.
_HINTS = (
    re.compile(r"hip(?:[A-Z/]|_bf|blas|cub|fft|rand|rtc|s[op])"),
    re.compile(r"HIP(?:_|BLAS)"),
    re.compile(r"r(?:ccl|oc[bp])"),
    re.compile(r"miopen"),
)
_WORD = re.compile(rf"\b{HIP_PREFIX}\w*+")
_INCLUDE = re.compile(r'#[ \t]*+include[ \t]*+[<"]([^>"\n]++)')
_DYNAMIC_SHARED = re.compile(r"\bHIP_DYNAMIC_SHARED[ \t]*+\(([^()\n]*),([\w \t]++)\)")
_PLATFORM = re.compile(r"(?i)(?<![a-z])hip|rocm|amd(?!64)|nvcc|nvidia|cuda(?!_arch|rt_v|_vers)")
_CUDA_WORD = re.compile(r"\bcu(?:da)?[A-Z]\w++")
_CUDA_HEADER = re.compile(r"<cu\w*+\.h>")
#: A shim's line, which defines one platform's name as the other's.
_ALIAS = re.compile(r"\b(?:define|using)[ \t]++(?:(cu\w++)[^\n]*?\bhip|hip\w++[ \t=]++(cu\w++))")
_HEADERS = tuple(grammar("ports")["targets"]["hip"]["headers"])

_Edit = tuple[int, int, str]


def index_noting_hip(source: str, language: str) -> Unit:
    """The unit of a text as it stands, with a note if it could also be read as HIP."""
    unit = index_source(source, language)
    if not (edits := _edits(source)):
        return unit
    # CUDA code may call HIP under a switch whose name says nothing.
    spans = conditional_spans(unit.branches)
    is_optional = all(any(at <= edit[0] < end for at, end in spans) for edit in edits)
    if is_optional and _has_cuda(mask(source).text):
        return unit
    return replace(unit, notes=(*unit.notes, Note("hip", "", *edits[0][:2])))


def index_hip(source: str, language: str) -> Unit:
    """The unit of a text in which HIP's names are replaced by CUDA's. No line moves."""
    pieces: list[str] = []
    respellings = []
    done = shift = 0
    for start, end, name in _edits(source):
        if start >= done:
            pieces += (source[done:start], name)
            at, done = start - shift, end
            shift += end - start - len(name)
            respellings.append(Respelling(at, name, source[start:end], shift))
    unit = index_source("".join(pieces) + source[done:], language)
    return replace(unit, is_hip=True, respellings=tuple(respellings))


def conditional_spans(branches: Sequence[Branch]) -> list[tuple[int, int]]:
    """Every branch but an include guard, whose test the index has as `1`."""
    return [(each.at, each.end) for each in branches if each.test != "1"]


def platform_spans(branches: Sequence[Branch], masked: str = "") -> Iterator[tuple[int, int]]:
    """Each `#if` that chooses between platforms, from its first branch to its last.

    With the text, a choice is also known by CUDA's names in one of several branches.
    """
    chains: dict[int, list[Branch]] = defaultdict(list)
    firsts: list[int] = []
    for number, branch in enumerate(branches):
        firsts.append(number if branch.previous < 0 else firsts[branch.previous])
        chains[firsts[-1]].append(branch)
    for chain in chains.values():
        texts = [masked[branch.at : branch.end] for branch in chain] if len(chain) > 1 else []
        has_cuda = any(_has_cuda(text) and not _WORD.search(text) for text in texts)
        if has_cuda or any(_PLATFORM.search(branch.test) for branch in chain):
            yield chain[0].at, chain[-1].end


def _has_cuda(masked: str) -> bool:
    return bool(_CUDA_HEADER.search(masked)) or any(map(_is_cuda, _CUDA_WORD.findall(masked)))


def _is_cuda(name: str) -> bool:
    api = lookup(name)
    return api is not None and api.listed


def _header(path: str) -> str | None:
    """A header that only HIP has stands for itself, so that it still marks its file as HIP."""
    return cuda_header(path) or (path if path.startswith(_HEADERS) else None)


def _edits(source: str) -> list[_Edit]:
    """HIP's names, but for those that a file has beside CUDA's: in a shim, or under an `#if`."""
    if not any(hint.search(source) for hint in _HINTS):
        return []
    masked = mask(source).text
    if any(_is_cuda(defined or meant) for defined, meant in _ALIAS.findall(masked)):
        return []
    directives = read_directives(masked, source)
    text = blank_spans(masked, [*directives.dead, *platform_spans(directives.branches, masked)])
    includes = [found for found in _INCLUDE.finditer(source) if text[found.start()] == "#"]
    edits = [(*found.span(1), new) for found in includes if (new := _header(found[1]))]
    text = blank_spans(text, [found.span() for found in includes])
    for found in _DYNAMIC_SHARED.finditer(text):
        edits.append((found.start(), found.start(1), "extern __shared__ "))
        edits += [(found.end(1), found.start(2), " "), (found.end(2), found.end(), "[];")]
    for found in _WORD.finditer(text):
        if (name := cuda_name(found[0])) is not None:
            edits.append((*found.span(), name))
    return sorted(edits)
