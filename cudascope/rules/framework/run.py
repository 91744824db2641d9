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
from cudascope.program.kernels import KernelDefinition
from cudascope.rules.framework.check import Check, Hazards
from cudascope.rules.framework.instances import InstanceChecks


def find_hazards(context: Context, checks: Sequence[Check]) -> list[Hazard]:
    """Every check is queued before any runs, so that one set of processes serves them all."""
    # Choosing a check's items may run queries, and with them all that is queued.
    items: dict[Check, Sequence[object]] = {}
    for check in (each for each in checks if not each.is_per_instance):
        with _as_blind_spot(context, [check]):
            items[check] = check.over(context) if check.over else [None]
    instances = InstanceChecks(context, [check for check in checks if check.is_per_instance])
    queued: dict[Check, Callable[[], Hazards]] = {
        check: partial(instances.hazards, check) for check in instances.checks
    }
    # The checks of the whole program take longest, so they start first.
    for check in sorted(items, key=lambda check: check.over is not None):
        with _as_blind_spot(context, [check]):
            queued[check] = _submit(context, check, items[check])
    with _as_blind_spot(context, instances.checks):
        instances.run()
    groups: dict[object, list[Check]] = {}
    for check in filter(queued.__contains__, checks):
        groups.setdefault(check.merge or check, []).append(check)
    hazards: list[Hazard] = []
    for group in groups.values():
        found: list[Hazard] = []
        for check in group:
            with _as_blind_spot(context, [check]):
                found += _declared(check, queued[check]())
        with _as_blind_spot(context, group):
            found = [each for each in found if not instances.is_discarded(each)]
            hazards += merge(context, found) if (merge := group[0].merge) else found
    return hazards


def _submit(context: Context, check: Check, items: Sequence[object]) -> Callable[[], Hazards]:
    task = task_of(check.function, list[Hazard])
    listing = replace(
        task,
        function=lambda context, item: list(task.function(context, item)),
        is_costly=task.item_type is KernelDefinition,
    )
    results = context.runner.submit(listing, items)
    return lambda: chain.from_iterable(results())


def _declared(check: Check, hazards: Hazards) -> list[Hazard]:
    found = list(hazards)
    if undeclared := {each.rule for each in found} - {rule.id for rule in check.rules}:
        raise ValueError(f"its check doesn't declare {min(undeclared)}")
    return found


@contextmanager
def _as_blind_spot(context: Context, checks: Sequence[Check]) -> Iterator[None]:
    """Code that trips one check must not cost the whole scan, nor pass unnoticed."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        ids = ", ".join(dict.fromkeys(rule.id for check in checks for rule in check.rules))
        reason = f"a bug in cudascope stopped {ids} early ({error!r}); please report it"
        context.program.blind_spots.append(BlindSpot("check", ".", 0, reason))
