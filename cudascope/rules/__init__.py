"""The rules: one module per category, which reads the IR and yields hazards."""

from cudascope.rules.registry import all_rules, find_hazards

RULES = all_rules()

__all__ = ["RULES", "find_hazards"]
