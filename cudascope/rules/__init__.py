"""The rules: one module per category, which reads the IR and yields hazards."""

from cudascope.rules.framework.run import find_hazards, start_checks
from cudascope.rules.registry import all_rules

RULES = all_rules()

__all__ = ["RULES", "find_hazards", "start_checks"]
