"""Fixes that turn what only nvcc takes into C++ that nvcc and clang both take."""

import re

from cudascope.fixes.header import include_offset
from cudascope.fixes.source import NoFixError
from cudascope.fixes.warps.calls import extent
from cudascope.fixes.workbench import Draft, Fixer, Workbench
from cudascope.frontend.cpp.heads import split_list
from cudascope.frontend.cpp.repair import launch_chevrons
from cudascope.model import ir
from cudascope.model.hazard import Hazard
from cudascope.model.index import MACRO
from cudascope.program.source_text import text_of

_ALIGNAS = re.compile(r"alignas\s*\((?:[^()]|\([^()]*\))*\)[ \t]*")
_SPECIFIERS = re.compile(
    r"(?:\b(?:extern|static|volatile|const|__device__)\s+)*__shared__\b[\w\s:]*$"
)
_COMPONENTS = re.compile(r"[a-z]+([234])")


def register_keyword(bench: Workbench, hazard: Hazard, draft: Draft) -> None:
    source, (start, end) = bench.place(hazard), (hazard.span.start, hazard.span.end)
    while source.text[end] in " \t":
        end += 1
    draft.edits.append(source.replace(start, end, ""))
    draft.title = "Delete the keyword"


def spaced_chevrons(bench: Workbench, hazard: Hazard, draft: Draft) -> None:
    source = bench.place(hazard)
    symbol = bench.symbol_at(source.file, hazard.span.start)
    base, end = (symbol.definition.start, symbol.definition.end) if symbol else (0, 0)
    for chevrons in (each for pair in launch_chevrons(source.code[base:end]) for each in pair):
        start, stop = base + chevrons.start(), base + chevrons.end()
        text = source.text[start:stop]
        if len(text) > 3:
            if text.strip("<> \t\n"):
                raise NoFixError("a comment or a backslash splits the chevrons")
            draft.edits.append(source.replace(start, stop, text[0] * 3 + "\n" * text.count("\n")))
    draft.title = "Close up the chevrons"


def alignas_order(bench: Workbench, hazard: Hazard, draft: Draft) -> None:
    source, at = bench.place(hazard), hazard.span.start
    alignment = _ALIGNAS.match(source.code, at)
    specifiers = _SPECIFIERS.search(source.code, source.line_start(at), at)
    if not alignment or not specifiers or "\n" in alignment[0]:
        raise NoFixError
    text = source.written(at, alignment.end()).rstrip()
    draft.edits.append(source.insert(specifiers.start(), f"{text} "))
    draft.edits.append(source.replace(at, alignment.end(), ""))
    draft.title = "Put `alignas` first"


def dependent_name(bench: Workbench, hazard: Hazard, draft: Draft) -> None:
    source, _, (*_, node) = bench.nodes(hazard)
    keyword, at = hazard.facts["keyword"], node.at
    if keyword == "template":
        match node:
            case ir.Member(base=owner, field=word) | ir.Name(owner=ir.Name() as owner, id=word):
                member = re.compile(rf"(?:\.|->|::)\s*({word})\b")
                found = member.search(source.code, owner.end, node.end)
            case _:
                found = None
        if not found:
            raise NoFixError
        at = found.start(1)
    draft.edits.append(source.insert(at, f"{keyword} "))
    draft.title = f"Add `{keyword}`"


def braced_initializer(bench: Workbench, hazard: Hazard, draft: Draft) -> None:
    source, start, end = bench.place(hazard), hazard.span.start, hazard.span.end - 1
    code = source.code
    items = [(a, b) for a, b in split_list(code, start + 1, end) if code[a:b].strip()]
    items = [(b - len(code[a:b].lstrip()), a + len(code[a:b].rstrip())) for a, b in items]
    form = hazard.facts["form"]
    if form in ("assigned", "field") or any(_may_be_list(bench, code[a:b]) for a, b in items):
        raise NoFixError
    if form == "narrowing":
        for a, b in (item for item in items if not code[item[0] : item[1]].isdigit()):
            draft.edits += source.wrap(a, b, f"static_cast<{hazard.subject}>(")
        draft.title = "Cast the values, as nvcc does unasked"
        return
    size = _COMPONENTS.fullmatch(hazard.subject)
    missing = (int(size[1]) if size else 2) - len(items)
    is_array = code[:start].rstrip("= \t\n").endswith("]")
    if missing <= 0 or is_array or any(code[a] == "." and code[a + 1].isalpha() for a, _ in items):
        raise NoFixError("the list is for an array, or names its components")
    symbol = bench.symbol_at(source.file, start)
    nodes = bench.program.peek(symbol).nodes if symbol else []
    if symbol and any(bench.is_in_macro_call(symbol, n) for n in nodes if n.at == items[0][0]):
        raise NoFixError("the list is in a macro's argument, which a comma would split")
    draft.edits.append(source.insert(items[-1][1], ", 0" * missing))
    draft.title = "List the components that were left to be zero"


def _may_be_list(bench: Workbench, item: str) -> bool:
    macros = (s for s in bench.program.named(item.partition("(")[0]) if s.kind is MACRO)
    return "..." in item or "__VA_ARGS__" in item or any("," in text_of(each) for each in macros)


def index_conversion(bench: Workbench, hazard: Hazard, draft: Draft) -> None:
    source, symbol, (*_, value) = bench.nodes(hazard)
    frame = bench.context.resolver.frame(symbol)
    if isinstance(value, ir.Call) and value.name == "make_uint3":
        draft.edits.append(source.replace(value.callee.at, value.callee.end, "dim3"))
    elif not isinstance(value, ir.Name):
        raise NoFixError
    else:
        is_vector = {each.name for each in bench.context.types.of(value, frame)} == {"uint3"}
        is_vector &= value.id not in ("threadIdx", "blockIdx")
        name = source.written(value.at, value.end)
        made = f"{'dim3' if is_vector else 'make_uint3'}({name}.x, {name}.y, {name}.z)"
        draft.edits.append(source.replace(value.at, value.end, made))
    draft.title = "Convert by components"


def constant_min_max(bench: Workbench, hazard: Hazard, draft: Draft) -> None:
    source, _, call = bench.node(hazard, ir.Call)
    draft.edits += source.wrap(*extent(source, call.callee), "(")
    draft.title = "Put the name in parentheses, which the translator leaves alone"


def implicit_header(bench: Workbench, hazard: Hazard, draft: Draft) -> None:
    source, name = bench.place(hazard), hazard.facts["header"]
    at = include_offset(source, hazard.span.start)
    draft.edits += source.add_lines(at, [f"#include <{name}>"])
    draft.title = f"Include `<{name}>`"


FIXERS: dict[str, Fixer] = {
    "register-keyword": register_keyword,
    "spaced-chevrons": spaced_chevrons,
    "alignas-order": alignas_order,
    "dependent-name": dependent_name,
    "braced-initializer": braced_initializer,
    "index-conversion": index_conversion,
    "constant-min-max": constant_min_max,
    "implicit-header": implicit_header,
}
