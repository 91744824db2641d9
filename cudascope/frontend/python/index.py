"""Indexes one Python text."""

import re

from cudascope.frontend import lines
from cudascope.model.index import Note, Unit


def index_python(source: str, language: str) -> Unit:
    calls = re.finditer(r"\bCUDAExtension(?=\()", source)
    notes = tuple(Note("hipify", call[0], *call.span()) for call in calls)
    return Unit(language, lines.line_starts(source).tobytes(), notes=notes)
