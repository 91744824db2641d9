"""A fixed 32 that stands for the warp's width, told from other 32s by where the value flows."""

from cudascope.rules.warp_size.check import STEPS, check
from cudascope.rules.warp_size.rules import RULES

__all__ = ["RULES", "STEPS", "check"]
