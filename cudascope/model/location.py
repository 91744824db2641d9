"""Places in the scanned source."""

from msgspec import Struct


class Location(Struct, frozen=True, order=True, gc=False):
    """A range of source. Lines and columns start at 1; columns count code points.

    `file` is relative to the scanned folder, with forward slashes. It starts with `../` for a
    header of the repository that lies outside that folder. `end_column` is one past the end.
    """

    file: str
    line: int
    column: int = 1
    end_line: int = 0
    end_column: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Span(Struct, frozen=True, array_like=True, gc=False):
    """A range of offsets in a file's decoded text, with line ends made LF. `end` is one past it.

    In HIP they count CUDA's names, and `File.in_source` gives the file's own.

    `is_literal` says that the text there is the code as it was analysed, so that an edit may
    replace it. It is False for what a macro's expansion wrote, for code that was pieced together
    from strings or a template, and anywhere in Python.
    """

    start: int
    end: int
    is_literal: bool


class RelatedLocation(Struct, frozen=True, order=True, gc=False):
    """A labelled place: a related location, or one link in a chain of evidence."""

    location: Location
    label: str
