"""Finds the files that a project's HIP build never reads, headers included."""

from collections.abc import Collection

from cudascope.program.files import File
from cudascope.program.preprocessor.conditions import Conditions
from cudascope.program.preprocessor.includes import Includes


def unbuilt_files(
    sources: Collection[str], includes: Includes, conditions: Conditions
) -> frozenset[File]:
    """The `sources` that it leaves out, and what only they include."""
    roots = {file for file in includes.direct if file.path in sources}
    below = includes.closure(roots)
    unbuilt = {
        file
        for file in includes.direct
        if file in roots or (below & file.bit and not file.is_compiled_alone)
    }
    pending = list(unbuilt)
    while pending:
        file = pending.pop()
        if file in unbuilt and any(
            user not in unbuilt
            # A test that includes the header doesn't put it in the product's build.
            and (user.counted or not file.counted)
            and conditions.at(user, include.at) & conditions.hip
            for user, include in includes.includers[file]
        ):
            unbuilt.remove(file)
            pending += includes.direct[file]
    return frozenset(unbuilt)
