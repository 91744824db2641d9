"""Every module of this package that has `RULES` and `check` is a check: adding one is enough."""

import importlib
import pkgutil
from collections.abc import Callable, Iterable
from functools import cache
from typing import TYPE_CHECKING

from cudascope.model.assessment import BlindSpot
from cudascope.model.hazard import CATEGORIES, Hazard, Rule

if TYPE_CHECKING:
    from cudascope.analysis.context import Context

Check = Callable[["Context"], Iterable[Hazard]]


@cache
def checks() -> tuple[tuple[tuple[Rule, ...], Check], ...]:
    package = importlib.import_module(__package__)
    names = sorted(info.name for info in pkgutil.iter_modules(package.__path__))
    modules = (importlib.import_module(f"{__package__}.{name}") for name in names)
    return tuple((module.RULES, module.check) for module in modules if hasattr(module, "check"))


def all_rules() -> dict[str, Rule]:
    rules = [rule for own, _ in checks() for rule in own]
    return {rule.id: rule for rule in sorted(rules, key=lambda r: CATEGORIES.index(r.category))}


def find_hazards(context: "Context") -> list[Hazard]:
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
