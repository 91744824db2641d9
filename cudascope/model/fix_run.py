"""The result of `cudascope fix`."""

from collections.abc import Mapping

from msgspec import Struct

from cudascope.model.assessment import Assessment, RootCause
from cudascope.model.fix import Change, Fix


class FixedCause(Struct, frozen=True):
    cause: RootCause
    fix: Fix


class FixRun(Struct, frozen=True, kw_only=True):
    """`before` and `after` are the scans without and with the `changes`.

    `withheld` says by cause why a fix wasn't made, and `left_alone` by file why it wasn't touched.
    `prefix` turns a file's path into the one that `git apply` wants.
    """

    before: Assessment
    after: Assessment
    fixed: tuple[FixedCause, ...]
    withheld: Mapping[str, str]
    left_alone: Mapping[str, str]
    changes: tuple[Change, ...]
    prefix: str
