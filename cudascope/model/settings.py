"""What the user asked of a scan."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

DEFAULT_TARGETS = ("hip", "sycl", "metal")


class Wrapper(Struct, frozen=True, forbid_unknown_fields=True):
    """A launch or copy function whose body the scan can't see. Positions count from 0.

    A launch wrapper takes the kernel at `kernel`, and the kernel's arguments from `arguments` on.
    A copy wrapper copies `source` to `destination`, `to-device` or `to-host`.
    """

    name: str
    kernel: int = 0
    arguments: int = 1
    destination: int = 0
    source: int = 1
    size: int | None = None
    direction: str = "to-device"


class Ported(Struct, frozen=True, kw_only=True):
    """What the config says is ported: globs of files, and patterns of kernels' names or ids.

    Without `detect`, the scan's own evidence of a port is set aside.
    """

    files: tuple[str, ...] = ()
    kernels: tuple[str, ...] = ()
    detect: bool = True


class Done(Struct, frozen=True, kw_only=True):
    """A finished plan item, by its id or title, and the engineer-weeks that it took.

    `planned` is its weeks before any pace. Without it, those of today's plan stand in.
    """

    target: str
    item: str
    weeks: float
    planned: float | None = None


class Settings(Struct, frozen=True, kw_only=True):
    """Flags and config, merged. Entries and globs are relative to the scanned folder."""

    targets: tuple[str, ...] = DEFAULT_TARGETS
    all: bool = False
    entries: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    #: Globs that decide the scope of files: `product`, `test`, `example` or `vendored`.
    scopes: Mapping[str, tuple[str, ...]] = {}
    #: Those of the globs that come from the config, and whether that covers more than is scanned.
    config_globs: tuple[str, ...] = ()
    config_is_wider: bool = False
    #: A macro's value, or None for one that is undefined.
    defines: Mapping[str, str | None] = {}
    #: Rule ids or categories to report (all, if empty), and to leave out.
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    #: Set where only findings are shown. Rules that aren't reported are then skipped, which leaves
    #: the estimates and the kernels' profiles incomplete.
    findings_only: bool = False
    launch_wrappers: tuple[Wrapper, ...] = ()
    copy_wrappers: tuple[Wrapper, ...] = ()
    compile_commands: Path | None = None
    #: By the target's family.
    ported: Mapping[str, Ported] = {}
    done: tuple[Done, ...] = ()
    cost_model: Path | None = None
    baseline: Path | None = None
    #: None uses every core.
    jobs: int | None = None
    cache: bool = True
    cache_dir: Path | None = None
