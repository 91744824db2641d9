"""Turns what a scan found into engineer-weeks, and chooses a target. See docs/estimate.md."""

from cudascope.estimate.cost_model import read_cost_model
from cudascope.estimate.totals import estimates

__all__ = ["estimates", "read_cost_model"]
