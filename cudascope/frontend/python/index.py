"""Indexes one Python text. Most files have nothing to do with CUDA, and cost a few searches."""

import re
from bisect import bisect_right

from cudascope.frontend import lines
from cudascope.frontend.build.setup_steps import setup_steps
from cudascope.frontend.python.guards import guard_notes
from cudascope.frontend.python.languages import assembly, kernel_notes, may_hold_kernels
from cudascope.frontend.python.lexer import Lexed
from cudascope.frontend.python.options import option_notes_of
from cudascope.frontend.python.packages import may_import_packages, package_notes
from cudascope.model.grammars import grammar
from cudascope.model.index import Note, Unit

_FILTERS: dict[str, list[str]] = grammar("python")["filters"]
_PATTERNS = {name: re.compile(text) for name, text in grammar("python")["patterns"].items()}
_NUMBA_CUDA = re.compile(r"\bnumba\.cuda\b")


def index_python(source: str, language: str) -> Unit:
    starts = lines.line_starts(source)
    wanted = {name for name, words in _FILTERS.items() if any(word in source for word in words)}
    has_kernels = may_hold_kernels(source)
    has_packages = "build" in wanted or may_import_packages(source)
    if not wanted and not has_kernels and not has_packages:
        return Unit(language, starts.tobytes())
    lexed = Lexed(source)
    notes: list[Note] = []
    if "build" in wanted:
        notes += option_notes_of(lexed)
    if "capability" in wanted and _reads_capability(lexed):
        from cudascope.frontend.python.capability import capability_notes

        notes += capability_notes(lexed)
    notes += package_notes(lexed) if has_packages else ()
    edits = [note.at for note in notes if note.kind not in ("hipify", "source", "builds")]
    # Finding guards is slow, and none can stand over an import in the first column.
    imports = {note.at for note in notes if note.kind == "package"}
    guarded = [at for at in edits if at not in imports or source[at - 1 : at].strip("\n")]
    notes += guard_notes(lexed, guarded) if guarded else ()
    notes += (*lexed.comments, *(kernel_notes(lexed) if has_kernels else ()))
    unit = _with_cuda(lexed, wanted, Unit(language, starts.tobytes()))
    definitions = (*unit.definitions, *(assembly(lexed) if has_kernels else ()))
    return Unit(
        language,
        unit.line_starts,
        unit.code_lines + len({bisect_right(starts, at) for at in edits}),
        unit.cuda_lines,
        tuple(sorted(definitions, key=lambda found: found.start)),
        unit.includes,
        unit.branches,
        (*unit.notes, *notes),
        steps=setup_steps(source) if "build" in wanted and "Extension(" in lexed.masked else (),
    )


def _reads_capability(lexed: Lexed) -> bool:
    masked = lexed.masked
    if not any(word in masked for word in _FILTERS["capability"]):
        return False
    # The patterns are slow, and each is one word, so they need only see each word once.
    words = " ".join(set(masked.split()))
    is_read = _PATTERNS["capability"].search(words)
    return bool(is_read or ("major" in lexed.source and _PATTERNS["properties"].search(words)))


def _with_cuda(lexed: Lexed, wanted: set[str], empty: Unit) -> Unit:
    literals = [
        literal
        for literal in (lexed.literals() if "strings" in wanted else ())
        if _PATTERNS["cuda_source"].search(literal.body) and not lexed.is_docstring(literal)
    ]
    if not literals and not ("hosts" in wanted and _runs_kernels(lexed)):
        return empty
    # libcst takes a fifth of a second to import.
    from cudascope.frontend.python.module import read_module

    starts = lines.unpack(empty.line_starts)
    found = read_module(lexed, starts, literals)
    return Unit(
        empty.language,
        empty.line_starts,
        len({bisect_right(starts, at) for at in found.code}),
        lines.pack(sorted({bisect_right(starts, at) for at in found.cuda})),
        tuple(found.definitions),
        tuple(found.includes),
        tuple(found.branches),
        tuple(found.notes),
    )


def _runs_kernels(lexed: Lexed) -> bool:
    masked = lexed.masked
    if _PATTERNS["compiles"].search(masked):
        return True
    names = " ".join(lexed.imports.values())
    is_numba = _NUMBA_CUDA.search(names) or ("numba" in names and ".cuda." in masked)
    is_user = is_numba or lexed.imports_from("pycuda")
    has_kernel = is_numba and ("jit" in masked or "reduce" in masked)
    return bool(is_user and (has_kernel or _PATTERNS["host"].search(masked)))
