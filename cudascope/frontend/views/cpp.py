"""Indexes a C++ or CUDA file, together with the programs in its strings."""

from cudascope.frontend.cpp.index import index_cpp, index_masked
from cudascope.frontend.cpp.lexer import blank_spans, mask
from cudascope.frontend.views.cpp_strings import string_views, stringified
from cudascope.frontend.views.merge import View, merged
from cudascope.frontend.views.templates import has_jinja, template_view
from cudascope.model.index import Unit


def index_source(source: str, language: str) -> Unit:
    return index_template(source, language) if has_jinja(source) else _index(source, language)


def index_template(source: str, language: str) -> Unit:
    return merged(source, language, [cpp_view(0, template_view(source, is_cpp=True), language)])


def cpp_view(at: int, text: str, language: str = "cuda") -> View:
    return View(at, text, _index(text, language))


def _index(source: str, language: str) -> Unit:
    masked = mask(source)
    spans = stringified(masked.text)
    programs = [(at, source[at:end]) for at, end in spans]
    masked.text = blank_spans(masked.text, spans) if spans else masked.text
    unit, live = index_masked(masked, source, language)
    programs += string_views(source, live) if masked.quotes_cuda else ()
    if not programs:
        return unit
    views = [View(at, text, index_cpp(text, "cuda")) for at, text in sorted(programs)]
    return merged(source, language, [View(0, source, unit), *views])
