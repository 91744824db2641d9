"""A progress bar on stderr, for a terminal and a scan that takes a while."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS = 0.4
_REDRAW_SECONDS = 0.08


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None] | None]:
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield None
        return
    bar = _Bar()
    try:
        yield bar.update
    finally:
        bar.close()


class _Bar:
    def __init__(self) -> None:
        self._progress: Progress | None = None
        self._quiet_until = time.monotonic() + _QUIET_SECONDS
        self._drawn = ("", 0.0)

    def update(self, stage: str, done: int, total: int) -> None:
        now = time.monotonic()
        drawn_stage, drawn_at = self._drawn
        if now < self._quiet_until or (stage == drawn_stage and now < drawn_at + _REDRAW_SECONDS):
            return
        self._drawn = (stage, now)
        if self._progress is None:
            self._progress = _new_progress()
            self._progress.start()
        self._progress.update(
            self._progress.task_ids[0],
            description=stage,
            completed=done,
            total=total or 1,
            count=f"{done:,}/{total:,}" if total > 1 else "",
            refresh=True,
        )

    def close(self) -> None:
        if self._progress is not None:
            self._progress.stop()


def _new_progress() -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    progress = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[count]}", style="dim"),
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    progress.add_task("", count="")
    return progress
