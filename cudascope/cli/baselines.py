"""`scan --write-baseline`."""

from pathlib import Path

import click

from cudascope.assess.triage.baseline import format_baseline, read_baseline, updated
from cudascope.cli.output import is_stream, warn, write
from cudascope.model.assessment import Assessment
from cudascope.model.errors import CudascopeError
from cudascope.model.triage import Baseline
from cudascope.render import words
from cudascope.sources.checkout import repository_root

#: Flags that make one run differ from the project's usual scan, which its config describes.
_SCOPE_FLAGS = ("all_", "entries", "include", "exclude", "define", "undefine", "compile_commands")
_SELECTION_FLAGS = ("targets", "select", "ignore")


def baseline_to_update(file: Path, scanned: Path, configured: Path | None) -> Baseline | None:
    """What `file` holds now. A damaged baseline can be replaced only by a scan of everything."""
    try:
        if is_stream(file) or not (data := file.read_bytes()).strip():
            return None
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise CudascopeError(f"can't read the baseline {file}: {error.strerror}") from None
    try:
        return read_baseline(file)
    except CudascopeError as error:
        is_configured = configured is not None and configured.resolve() == file.resolve()
        folder = scanned.resolve()
        if b"baseline_version" not in data and not is_configured:
            raise CudascopeError(
                f"--write-baseline would replace {file}, which is not a baseline",
                "Nothing was written. Name another file.",
            ) from None
        if repository_root(folder) != folder or not folder.is_dir() or _has_any(*_SELECTION_FLAGS):
            hint = "A partial scan would lose its other entries. Repair it, or delete it."
            raise CudascopeError(str(error), hint) from None
        return None


def write_baseline_file(assessment: Assessment, old: Baseline | None, file: Path) -> None:
    baseline, kept = updated(old, assessment, is_usual_scope=not _has_any())
    write(format_baseline(baseline), file)
    # Findings, which the next scan counts as known, and not entries: one entry can hold several.
    accepted = len(assessment.findings) + len(assessment.hidden) - assessment.triage.suppressed
    aside = f", keeping {kept:,} that this scan doesn't cover" if kept else ""
    warn(f"Wrote {words.count(accepted, 'finding')} to {file}{aside}.", label="")


def _has_any(*others: str) -> bool:
    """Whether a scope flag, or one of these others, was given."""
    given = click.get_current_context().params
    return any(given[flag] not in (None, ()) for flag in (*_SCOPE_FLAGS, *others))
