"""All that a program is linked from, as plain data that a worker can be sent."""

from msgspec import Struct

from cudascope.model.index import Unit
from cudascope.program.builds.facts import BuildFacts
from cudascope.program.ir_cache import Codes


class Source(Struct, frozen=True, array_like=True):
    """`is_inside` the scanned path or not. `includes` holds the file behind each, or ""."""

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
