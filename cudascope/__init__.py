"""What it costs to move CUDA code to other targets, and what will break."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cudascope.model.errors import CudascopeError
from cudascope.model.version import __version__

if TYPE_CHECKING:
    from cudascope.model.assessment import Assessment
    from cudascope.pipeline.api import scan

__all__ = ["Assessment", "CudascopeError", "__version__", "scan"]


def __getattr__(name: str) -> object:
    """The analyzer loads on first use, so that `cudascope --help` stays instant."""
    if name == "scan":
        from cudascope.pipeline.api import scan

        return scan
    if name == "Assessment":
        from cudascope.model.assessment import Assessment

        return Assessment
    raise AttributeError(f"module 'cudascope' has no attribute {name!r}")
