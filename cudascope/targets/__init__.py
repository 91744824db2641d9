"""What is known about each target, and the catalog of CUDA's APIs."""

from cudascope.targets.advice import Advice
from cudascope.targets.catalog import (
    CORE_LIBRARIES,
    LIBRARIES,
    ApiName,
    library_of_header,
    library_of_link_name,
    lookup,
    members_of,
)
from cudascope.targets.loading import TARGET_NAMES, load_targets
from cudascope.targets.macros import CUDA, MacroState, Platform
from cudascope.targets.schema import Limits
from cudascope.targets.target import Target

__all__ = [
    "CORE_LIBRARIES",
    "CUDA",
    "LIBRARIES",
    "TARGET_NAMES",
    "Advice",
    "ApiName",
    "Limits",
    "MacroState",
    "Platform",
    "Target",
    "library_of_header",
    "library_of_link_name",
    "load_targets",
    "lookup",
    "members_of",
]
