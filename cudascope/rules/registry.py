"""Every module of this package that has `RULES` and `check` is a check: adding one is enough."""

import importlib
import pkgutil
from functools import cache
from types import ModuleType

from cudascope.model.hazard import CATEGORIES, Rule


@cache
def checks() -> list[ModuleType]:
    package = importlib.import_module(__package__)
    names = sorted(info.name for info in pkgutil.iter_modules(package.__path__))
    modules = (importlib.import_module(f"{__package__}.{name}") for name in names)
    return [module for module in modules if hasattr(module, "check")]


@cache
def all_rules() -> dict[str, Rule]:
    rules = [rule for module in checks() for rule in module.RULES]
    return {rule.id: rule for rule in sorted(rules, key=lambda r: CATEGORIES.index(r.category))}
