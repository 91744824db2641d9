"""All that a program is linked from, as plain data."""

from msgspec import Struct

from cudascope.model.index import Unit
from cudascope.program.builds.facts import BuildFacts
from cudascope.program.ir_cache import Codes


class Source(Struct, frozen=True, array_like=True):
    """One file. `is_inside` says that it lies under the scanned path.

    `includes` holds the path behind each of its includes, or "" where none was found.
    """

    path: str
    unit: Unit
    is_inside: bool
    includes: tuple[str, ...]


class Sources(Struct, frozen=True):
    """`files` is in the order of their paths. `other_files` are in no language that is read."""

    files: list[Source]
    other_files: list[str]
    single_file: bool
    lowered: Codes = {}
    builds: BuildFacts = BuildFacts()
