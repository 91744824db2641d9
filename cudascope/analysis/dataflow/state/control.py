"""Brings the paths of a branch, a loop or a function together again."""

from collections.abc import Container, Sequence

from msgspec.structs import replace

from cudascope.analysis.dataflow.domains import lattice
from cudascope.analysis.dataflow.domains.paths import Guard, Path
from cudascope.analysis.dataflow.domains.values import Value
from cudascope.analysis.dataflow.state.flow import Exit, Mark
from cudascope.analysis.dataflow.state.machine import Machine


def converge(
    m: Machine, mark: Mark, exits: Sequence[Exit], ends: Container[str], *decisions: Value
) -> Value:
    """Joins the exits at the end of a statement, where the jumps named in `ends` arrive.

    The guards of other jumps stay on the path, since the threads that took them are still away.
    """
    live = [each for each in exits if each.path.dead == mark.path.dead]
    guards = guards_since(mark.path, [each.path for each in live])
    if len(live) > 1:
        decision = lattice.depending_on([*decisions, *[guard.test for guard in guards]])
        value = m.merge(mark, live, decision)
    else:
        value = m.merge(mark, live or exits)
    for guard in reversed(guards):
        if guard.jump and guard.destination not in ends:
            m.path = m.path.under(guard if len(live) == 1 else replace(guard, is_certain=False))
    return value


def guards_since(base: Path, paths: Sequence[Path]) -> list[Guard]:
    seen, found = {base}, []
    for start in paths:
        path: Path | None = start
        while path is not None and path not in seen:
            seen.add(path)
            if path.guard:
                found.append(path.guard)
            path = path.parent
    return found
