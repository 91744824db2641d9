"""Every module of this package that has `RULES` and `check` is a check: adding one is enough.

Its `STEPS`, if any, are started before any check runs, which keeps the workers busy.
"""

import importlib
import pkgutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING

from cudascope.model.assessment import BlindSpot
from cudascope.model.hazard import CATEGORIES, Hazard, Rule

if TYPE_CHECKING:
    from cudascope.analysis.context import Context

Check = Callable[["Context"], Iterable[Hazard]]


@cache
def _modules() -> list[ModuleType]:
    package = importlib.import_module(__package__)
    names = sorted(info.name for info in pkgutil.iter_modules(package.__path__))
    modules = (importlib.import_module(f"{__package__}.{name}") for name in names)
    return [module for module in modules if hasattr(module, "check")]


def checks() -> tuple[tuple[tuple[Rule, ...], Check], ...]:
    return tuple((module.RULES, module.check) for module in _modules())


@cache
def all_rules() -> dict[str, Rule]:
    rules = [rule for own, _ in checks() for rule in own]
    return {rule.id: rule for rule in sorted(rules, key=lambda r: CATEGORIES.index(r.category))}


def find_hazards(context: "Context") -> list[Hazard]:
    for step in (step for module in _modules() for step in getattr(module, "STEPS", ())):
        # The check that needs it starts it again, and reports the fault.
        with suppress(Exception):
            context.runner.start(step)
    hazards: list[Hazard] = []
    for rules, check in checks():
        try:
            hazards.extend(check(context))
        except MemoryError:
            raise
        except Exception as error:
            # Code that trips one check must not cost the whole scan, nor pass unnoticed.
            ids = ", ".join(rule.id for rule in rules)
            reason = f"a bug in cudascope stopped {ids} early ({error!r}); please report it"
            context.program.blind_spots.append(BlindSpot("check", ".", 0, reason))
    return hazards
