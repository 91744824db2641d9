"""Runs the checks.

A check is one job, unless its module has `STEPS`. Then it asks for the results of jobs itself, and
those in `STEPS` are started before any check runs, which keeps the helpers busy.
"""

from contextlib import suppress

from cudascope.analysis.apis.spellings import ApiNames
from cudascope.analysis.context import Context
from cudascope.model.assessment import BlindSpot
from cudascope.model.hazard import Hazard
from cudascope.rules import registry
from cudascope.rules.framework.steps import as_one_job, start


def start_checks(context: Context) -> None:
    ahead = [
        work for module in registry.checks() for work in getattr(module, "STEPS", [module.check])
    ]
    # The single jobs have to wait for the API's names, and the other steps don't.
    for work in (ApiNames, *sorted(ahead, key=lambda work: not isinstance(work, type))):
        # The check that needs it starts it again, and reports the fault.
        with suppress(Exception):
            start(context, work)


def find_hazards(context: Context) -> list[Hazard]:
    hazards: list[Hazard] = []
    for module in registry.checks():
        try:
            has_steps = hasattr(module, "STEPS")
            hazards += module.check(context) if has_steps else as_one_job(context, module.check)
        except MemoryError:
            raise
        except Exception as error:
            # Code that trips one check must not cost the whole scan, nor pass unnoticed.
            ids = ", ".join(rule.id for rule in module.RULES)
            reason = f"a bug in cudascope stopped {ids} early ({error!r}); please report it"
            context.program.blind_spots.append(BlindSpot("check", ".", 0, reason))
    return hazards
