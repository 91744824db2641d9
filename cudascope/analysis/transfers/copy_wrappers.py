"""Finds the functions that copy, and the wrappers among them, as a step."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cudascope.analysis.steps import Single
from cudascope.analysis.transfers.copies import Copies
from cudascope.program.files import Symbol

if TYPE_CHECKING:
    from cudascope.analysis.context import Context


class Copiers(Single[None, list[tuple[Symbol, bool]]]):
    result_type = list[tuple[Symbol, bool]]
    is_shared = True

    def run(self, item: None) -> list[tuple[Symbol, bool]]:
        return list(_without_copiers(self.context).find_copiers().items())


def find_copies(context: Context) -> Copies:
    copiers = dict(Copiers.result(context, None))
    context.recall.publish_roles("copies", copiers)
    copies = _without_copiers(context)
    copies.assume(copiers)
    return copies


def _without_copiers(context: Context) -> Copies:
    return Copies(
        context.resolver, context.values, context.types, context.buffers, context.launches
    )
