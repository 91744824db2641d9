"""The guard macros of NVIDIA's libraries that a project tests and never includes."""

from cudascope.model.grammars import grammar
from cudascope.program.preprocessor.includes import Includes
from cudascope.targets import CORE_LIBRARIES, library_of_header

_GUARDS: dict[str, str] = grammar("dialect")["guard_macros"]


def absent_guards(includes: Includes, tested: set[str]) -> set[str]:
    """Helper headers carry code for every library, and a project uses few of those.

    The runtime's headers always count as included, since nvcc includes them by itself.
    """
    libraries = {name: library_of_header(_GUARDS[name]) for name in tested & _GUARDS.keys()}
    if not libraries:
        return set()
    paths = {include.path for file in includes.direct for include in file.unit.includes}
    used = {*CORE_LIBRARIES, None, *map(library_of_header, paths)}
    return {name for name, library in libraries.items() if library not in used}
