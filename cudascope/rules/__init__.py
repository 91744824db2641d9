"""The rules: a module or a folder for each category. They read the IR and yield hazards."""

from cudascope.rules.registry import RULES

__all__ = ["RULES"]
