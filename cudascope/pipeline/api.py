"""The public `cudascope.scan()`."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path

from msgspec.structs import replace

from cudascope.model.assessment import Assessment
from cudascope.pipeline.config import load_config
from cudascope.pipeline.run import run


def scan(
    path: str | PathLike[str] = ".",
    *,
    targets: Sequence[str] | None = None,
    all: bool | None = None,
    entries: Sequence[str] | None = None,
    include: Sequence[str] | None = None,
    exclude: Sequence[str] | None = None,
    defines: Mapping[str, str | None] | None = None,
    config: str | PathLike[str] | None = None,
    compile_commands: str | PathLike[str] | None = None,
    cost_model: str | PathLike[str] | None = None,
    jobs: int | None = None,
    cache: bool = True,
) -> Assessment:
    """Scan a folder or one file.

    The arguments mean what the command's flags do, and replace the config file's settings where
    given. A macro's value in `defines` is None to undefine it. Raises `CudascopeError` for
    anything that the command exits with 2 on.
    """
    settings = load_config(Path(path), Path(config) if config else None).settings
    lists = {"targets": targets, "entries": entries, "include": include, "exclude": exclude}
    given: dict[str, object] = {
        key: (value,) if isinstance(value, str) else tuple(value)
        for key, value in lists.items()
        if value is not None
    }
    files = {"compile_commands": compile_commands, "cost_model": cost_model}
    others = {"all": all, "jobs": jobs, **{key: Path(file) for key, file in files.items() if file}}
    given |= {key: value for key, value in others.items() if value is not None}
    merged = {**settings.defines, **(defines or {})}
    return run(Path(path), replace(settings, defines=merged, cache=cache, **given))
