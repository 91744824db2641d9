"""A rule's cases in words, for `explain` and the rule reference."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from cudascope.model.hazard import Effect, Facts
from cudascope.targets.cases import fill, holds
from cudascope.targets.schema import Bound, Case, Test


class Advice(Struct, frozen=True):
    """One case of a rule. The first whose `when` holds decides; "" means always."""

    when: str
    effect: Effect | None
    fix: str
    verified: bool = True


def describe(cases: Sequence[Case], devices: Mapping[str, Facts]) -> tuple[Advice, ...]:
    """The cases that can be reached on any of the devices, which are keyed by hardware.

    Limits are quoted for the first device that a case applies to.
    """
    undecided = dict(devices)
    advice: list[Advice] = []
    for case in cases:
        reached = [name for name, device in undecided.items() if _suits(case, device)]
        if not reached:
            continue
        device = devices[reached[0]]
        tests = [_words(key, test, device) for key, test in case.when.items() if key not in device]
        when = " and ".join(tests)
        if len(reached) < len(devices):
            when = f"on {_listed(reached, 'and')}" + (f", if {when}" if when else "")
        elif advice and not when:
            when = "otherwise"
        advice.append(Advice(when, case.effect, fill(case.fix, device), case.verified))
        if not tests:
            undecided = {name: facts for name, facts in undecided.items() if name not in reached}
    if undecided:
        advice.append(Advice("otherwise" if advice else "", None, "Nothing to change."))
    return tuple(advice)


def _suits(case: Case, device: Facts) -> bool:
    """Whether some hazard could match the case on this device."""
    for key, test in case.when.items():
        if key in device and not holds(key, test, device):
            return False
        if isinstance(test, Bound) and any(
            isinstance(edge, str) and not device[edge] for edge in (test.above, test.below)
        ):
            return False
    return True


def _words(key: str, test: Test, device: Facts) -> str:
    key = key.replace("_", " ")
    if isinstance(test, bool):
        return f"it is {key}" if test else f"it is not {key}"
    if test == "*":
        return f"there is only the {key} to go by"
    if isinstance(test, Bound):
        return f"{key} is {' and '.join(_edges(test, device))}"
    values = test if isinstance(test, tuple) else (test,)
    return f"{key} is {_listed([f'`{value}`' for value in values], 'or')}"


def _edges(bound: Bound, device: Facts) -> Iterator[str]:
    for word, edge in (("above", bound.above), ("below", bound.below)):
        if isinstance(edge, str):
            yield fill(f"{word} the limit ({{{edge}}} on {{hardware}})", device)
        elif edge is not None:
            yield f"{word} {edge:,}"


def _listed(words: Sequence[str], last: str) -> str:
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else words[0]
