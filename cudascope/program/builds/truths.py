"""Judges a build's conditions for one platform: true, false, or None for either."""

from collections.abc import Iterator, Sequence

from cudascope.model.build import Test
from cudascope.model.grammars import grammar
from cudascope.program.builds.switches import CUDA, HIP, platform_switched
from cudascope.program.builds.variables import Variables

OFF = frozenset(grammar("build")["switches"]["off"])
_ON = frozenset(grammar("build")["switches"]["on"])


class Truths:
    """`shared` names CUDA's switches that a HIP build turns on too."""

    def __init__(self, variables: Variables, shared: set[str]) -> None:
        self._variables = variables
        self._shared = shared

    def note_shared(self, test: Test, around: Sequence[Test]) -> None:
        """A build that asks about HIP inside `if(USE_CUDA)` sets that switch for HIP as well."""
        if any(platform_switched(name) == HIP for name in _names(test)):
            for outer in around:
                if self.of(outer, HIP) is False:
                    self._shared.update(n for n in _names(outer) if platform_switched(n) == CUDA)

    def of(self, test: Test, platform: str) -> bool | None:
        if test.op in ("and", "or", "not"):
            parts = [self.of(part, platform) for part in test.parts]
            if test.op == "not":
                return None if parts[0] is None else not parts[0]
            decisive = test.op == "or"
            return decisive if decisive in parts else None if None in parts else not decisive
        if test.op == "unknown":
            return None
        value = test.value.lower()
        if test.op == "is" and (chosen := platform_switched(value)) and "_" not in value:
            return chosen == platform
        if test.op == "is" and value not in _ON | OFF:
            return None
        is_on = self._is_on(test.name, platform)
        return is_on if is_on is None or test.op == "on" or value in _ON else not is_on

    def _is_on(self, name: str, platform: str) -> bool | None:
        switched, value = platform_switched(name), self._variables.get(name)
        if switched == platform:
            return True
        states = {item.word.lower() not in OFF for item in value.items} if value else set()
        if switched:
            is_turned_on = value and value.is_chosen and True in states
            return None if is_turned_on or name in self._shared else False
        if not value or not value.is_sure or not value.is_chosen or len(states) > 1:
            return None
        is_known = all(item.word.lower() in _ON | OFF for item in value.items)
        return states.pop() if is_known and states else None


def _names(test: Test) -> Iterator[str]:
    yield test.name
    for part in test.parts:
        yield from _names(part)
