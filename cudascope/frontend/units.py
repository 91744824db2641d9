"""The front end's two doors: a text becomes a unit, and a definition becomes IR."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable

import msgspec

from cudascope.frontend import lines
from cudascope.frontend.build.requirements import index_manifest, index_requirements
from cudascope.frontend.cpp import assembly
from cudascope.frontend.text_cache import Memo
from cudascope.frontend.views.cpp import index_template
from cudascope.frontend.views.hip import index_hip, index_noting_hip
from cudascope.frontend.views.templates import template_view
from cudascope.model import ir
from cudascope.model.grammars import grammar
from cudascope.model.index import FUNCTION, Definition, Unit

_LOWER_AHEAD = re.compile(grammar("cuda")["patterns"]["lower_ahead"])
#: Names repeat far more often than whole functions do.
_IS_SIGN = Memo(lambda mention: bool(_LOWER_AHEAD.search(mention)))
_OPENS = re.compile(r"using namespace\s+(?:\w*::)*(\w+)")
_CODE = msgspec.msgpack.Decoder(ir.Code)


def _index_python(text: str, language: str) -> Unit:
    from cudascope.frontend.python.index import index_python

    return index_python(text, language)


def _index_cmake(text: str, language: str) -> Unit:
    from cudascope.frontend.build.cmake import index_cmake

    return index_cmake(text, language)


def _index_make(text: str, language: str) -> Unit:
    from cudascope.frontend.build.make import index_make

    return index_make(text, language)


def _index_notebook(text: str, language: str) -> Unit:
    from cudascope.frontend.views.notebook import index_notebook

    return index_notebook(text, language)


def _index_cython(text: str, language: str) -> Unit:
    from cudascope.frontend.views.cython import index_cython

    return index_cython(text, language)


_INDEXERS: dict[str, Callable[[str, str], Unit]] = {
    "cuda": index_noting_hip,
    "cpp": index_noting_hip,
    "cuda as hip": lambda text, _: index_hip(text, "cuda"),
    "cpp as hip": lambda text, _: index_hip(text, "cpp"),
    "cuda template": lambda text, _: index_template(text, "cuda"),
    "cpp template": lambda text, _: index_template(text, "cpp"),
    "python": _index_python,
    "notebook": _index_notebook,
    "cython": _index_cython,
    "cython template": lambda text, _: _index_cython(template_view(text, is_cpp=False), "cython"),
    "requirements": index_requirements,
    "manifest": index_manifest,
    "cmake": _index_cmake,
    "make": _index_make,
}


def index_text(text: str, language: str) -> Unit:
    """The unit for a text, with the functions that are sure to be read already lowered."""
    if language not in _INDEXERS:
        return Unit(language, b"")
    unit = _INDEXERS[language](text, language)
    found = _with_code(unit) if unit.cuda_lines else unit.definitions
    return msgspec.structs.replace(unit, definitions=found, opens=opened_by(found))


def opened_by(definitions: Iterable[Definition]) -> tuple[str, ...]:
    """See `Unit.opens`."""
    texts = [each.text for each in definitions if "using namespace" in each.text]
    return tuple(sorted({name for text in texts for name in _OPENS.findall(text)}))


def code_of(definition: Definition) -> ir.Code:
    return decoded(definition.code or encoded_code(definition))


def decoded(code: bytes) -> ir.Code:
    # Nodes compare by identity, and lowering shares some. Decoded IR is the same cached or not.
    return _CODE.decode(code)


def assembly_of(definition: Definition, language: str) -> list[ir.Asm]:
    """A definition's inline assembly, at a small part of the cost of its IR."""
    if language in ("cuda", "cpp"):
        return assembly.statements(definition.text, definition.start)
    return [node for node in ir.walk(code_of(definition).body) if isinstance(node, ir.Asm)]


def encoded_code(definition: Definition) -> bytes:
    # A scan whose IR is all cached never needs the parser.
    from cudascope.frontend.cpp.lower import lower

    try:
        return msgspec.msgpack.encode(lower(definition))
    except MemoryError:
        raise
    except Exception:
        # A fault here costs this definition, as a blind spot, and not the scan.
        span = definition.start, definition.end
        return msgspec.msgpack.encode(ir.Code(ir.Block(*span, ()), unparsed=(span,)))


def _with_code(unit: Unit) -> tuple[Definition, ...]:
    starts = lines.unpack(unit.line_starts)
    marked = [starts[line - 1] for line in lines.unpack(unit.cuda_lines)]

    def lowered(function: Definition) -> Definition:
        # Few functions have a line with CUDA, and that is quicker to see than their names are.
        first = starts[bisect_right(starts, function.start) - 1]
        if function.code or bisect_left(marked, first) == bisect_left(marked, function.end):
            return function
        if not any(map(_IS_SIGN.__getitem__, function.mentions.split(" "))):
            return function
        return msgspec.structs.replace(function, code=encoded_code(function))

    return tuple([lowered(each) if each.kind is FUNCTION else each for each in unit.definitions])
