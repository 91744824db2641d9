"""Chooses a target from a scan and the four answers. See docs/memo.md."""

from cudascope.estimate.memo.write import write_memo

__all__ = ["write_memo"]
