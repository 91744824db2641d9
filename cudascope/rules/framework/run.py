"""Runs the checks, as queries that are batched, kept between scans and shared among processes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain

from cudascope.analysis.context import Context
from cudascope.incremental.query import task_of
from cudascope.model.assessment import BlindSpot
from cudascope.model.hazard import Hazard
from cudascope.rules.framework.check import Check, Hazards


def find_hazards(context: Context, checks: Sequence[Check]) -> list[Hazard]:
    """Every check is queued before any runs, so that one set of processes serves them all."""
    queued: dict[Check, Callable[[], Hazards]] = {}
    # The checks of the whole program take longest, so they start first.
    for check in sorted(checks, key=lambda check: check.over is not None):
        with _as_blind_spot(context, check):
            queued[check] = _submit(context, check)
    hazards: list[Hazard] = []
    for check in filter(queued.__contains__, checks):
        with _as_blind_spot(context, check):
            found = list(queued[check]())
            if undeclared := {each.rule for each in found} - {rule.id for rule in check.rules}:
                raise ValueError(f"its check doesn't declare {min(undeclared)}")
            hazards += found
    return hazards


def _submit(context: Context, check: Check) -> Callable[[], Hazards]:
    if check.is_coordinator:
        return partial(check.function, context)
    task = task_of(check.function, list[Hazard])
    listing = replace(task, function=lambda context, item: list(task.function(context, item)))
    results = context.runner.submit(listing, check.over(context) if check.over else [None])

    def hazards() -> Hazards:
        found = list(chain.from_iterable(results()))
        return check.merge(context, found) if check.merge else found

    return hazards


@contextmanager
def _as_blind_spot(context: Context, check: Check) -> Iterator[None]:
    """Code that trips one check must not cost the whole scan, nor pass unnoticed."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        ids = ", ".join(rule.id for rule in check.rules)
        reason = f"a bug in cudascope stopped {ids} early ({error!r}); please report it"
        context.program.blind_spots.append(BlindSpot("check", ".", 0, reason))
