"""`#if` guards that take another branch once NVIDIA's macros are gone."""

from cudascope.rules.arch_guard.check import STEPS, check
from cudascope.rules.arch_guard.rules import RULES

__all__ = ["RULES", "STEPS", "check"]
