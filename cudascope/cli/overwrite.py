"""Refuses an output that would replace one of the run's inputs, or land outside the repository."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from cudascope.cli.output import is_stream
from cudascope.model.errors import CudascopeError

#: Git reads these on a scan's behalf, or they hold the project's settings.
_PROJECT_FILES = (
    ".gitignore",
    ".gitmodules",
    "cudascope.toml",
    ".cudascope.toml",
    "pyproject.toml",
)
_VERSION_CONTROL = (".git", ".hg", ".svn")
_HINT = "Nothing was written. Name another file."


def check_kind(output: Path) -> None:
    """Sources, settings and version control's files are kept, whether or not a run reads them."""
    from cudascope.sources.kinds import language_of

    if not _is_replaced(output):
        return
    real = _real(output)
    names = (output.name.lower(), real.name.lower())
    if any(map(language_of, names)):
        raise CudascopeError(f"the output {output} would replace a source file", _HINT)
    if any(name in _PROJECT_FILES for name in names) or _is_version_control(real):
        raise CudascopeError(f"the output {output} would replace one of the project's files", _HINT)


def check_inputs(outputs: Mapping[str, Path], *settings: Mapping[str, object]) -> None:
    """Keep the files that flags or the config name. Outputs and settings go by their names."""
    named = [pair for each in settings for pair in each.items()]
    inputs = [(name, _real(v)) for name, v in named if isinstance(v, Path) and _is_replaced(v)]
    for flag, output in outputs.items():
        for name, file in inputs if _is_replaced(output) else ():
            is_update = (flag, name) == ("write_baseline", "baseline")
            if file.samefile(_real(output)) and not is_update:
                what = "scanned file" if name == "path" else name.replace("_", " ")
                raise CudascopeError(f"the output {output} would replace the {what}", _HINT)


@contextmanager
def guarding(outputs: list[Path], scanned: Path) -> Iterator[None]:
    """Check the outputs of a scan, and stop it if it comes to read one of them."""
    from cudascope.sources.checkout import repository_root
    from cudascope.sources.read import refusing

    files = [path for path in outputs if not is_stream(path)]
    if len(set(map(_real, files))) < len(files):
        raise CudascopeError("two outputs name the same file", _HINT)
    if outputs:
        real = _real(scanned)
        root = repository_root(real if real.is_dir() else real.parent)
        for output in outputs:
            _check_links(output, root)
    with refusing({_real(file): _is_read(file) for file in files}):
        yield


def _is_read(output: Path) -> CudascopeError:
    return CudascopeError(f"the output {output} would replace a file that this run reads", _HINT)


def _check_links(output: Path, root: Path) -> None:
    """Whoever can commit a link must not be able to choose where a CI job writes."""
    for link in _links(output.absolute()):
        target = _real(link)
        is_inside = target.is_relative_to(root) and not _is_version_control(target)
        if link.is_relative_to(root) and not is_inside:
            raise CudascopeError(
                f"the output {output} follows the link {link.relative_to(root)} "
                "out of the scanned repository",
                f"Nothing was written. To write there, name {_real(output)}.",
            )


def _links(path: Path) -> list[Path]:
    """Every link on the way to a path, each named from the real folder that it lies in."""
    found: list[Path] = []
    pending = [path]
    for each in pending:
        for part in filter(os.path.islink, (*each.parents, each)):
            if (link := _real(part.parent) / part.name) not in found:
                found.append(link)
                pending.append(link.parent / link.readlink())
    return found


def _is_replaced(path: Path) -> bool:
    return not is_stream(path) and os.path.isfile(_real(path))  # noqa: PTH113  it never raises


def _is_version_control(real: Path) -> bool:
    return any(part.lower() in _VERSION_CONTROL for part in real.parts)


def _real(path: Path) -> Path:
    """As `Path.resolve`, which raises on a loop of links."""
    return Path(os.path.realpath(path))
