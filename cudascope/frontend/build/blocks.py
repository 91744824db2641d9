"""Nests the steps of a build file whose `if`, `else` and `endif` are separate statements."""

from dataclasses import dataclass, field

from cudascope.model.build import ALWAYS, UNKNOWN, Choice, Function, Step, Test, Words

_MAX_DEPTH = 40


@dataclass
class _Open:
    """An `if` with its clauses so far or, where it has a `name`, a function."""

    clauses: list[tuple[Test, list[Step]]] = field(default_factory=list)
    name: str = ""
    params: Words = ()


class Blocks:
    def __init__(self) -> None:
        self._open = [_Open([(ALWAYS, [])])]
        self._is_too_deep = False

    def add(self, *steps: Step) -> None:
        self._open[-1].clauses[-1][1].extend(steps)

    def open(self, test: Test = UNKNOWN, name: str = "", params: Words = ()) -> None:
        self._open.append(_Open([(test, [])], name, params))
        self._is_too_deep |= len(self._open) > _MAX_DEPTH

    def otherwise(self, test: Test) -> None:
        if len(self._open) > 1:
            self._open[-1].clauses.append((test, []))

    def close(self) -> None:
        if len(self._open) > 1:
            block = self._open.pop()
            clauses = tuple((test, tuple(steps)) for test, steps in block.clauses)
            if block.name:
                self.add(Function(block.name, block.params, clauses[0][1]))
            elif any(steps for _, steps in clauses):
                self.add(Choice(clauses))

    def steps(self) -> tuple[Step, ...]:
        """None at all if the blocks don't match, since every later condition would be wrong."""
        is_sound = len(self._open) == 1 and not self._is_too_deep
        return tuple(self._open[0].clauses[0][1]) if is_sound else ()
