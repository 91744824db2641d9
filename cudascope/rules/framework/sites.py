"""Hazards at the sites that the interpreter reports."""

from collections.abc import Iterable
from typing import Any

from cudascope.analysis.context import Context
from cudascope.analysis.dataflow.domains.values import Site
from cudascope.analysis.dataflow.events import Evaluation
from cudascope.analysis.semantics.resolver import is_value
from cudascope.model import ir
from cudascope.model.hazard import Hazard, Rule
from cudascope.model.index import FUNCTION
from cudascope.model.location import RelatedLocation
from cudascope.program.word_index import BY_PLACE


def hazard_at(
    context: Context, run: Evaluation, rule: Rule, site: Site, message: str, **details: Any
) -> Hazard:
    """A hazard for the targets that an evaluation holds for. `details` go to `Context.hazard`."""
    mask = context.conditions.both_passes(run.configs)
    return context.hazard(rule, site.symbol, site.node, message, mask=mask, **details)


def related(site: Site, label: str) -> RelatedLocation:
    return RelatedLocation(site.location, label)


def named(context: Context, site: Site) -> tuple[Site, str]:
    """The constant or variable that an expression is the whole value of, with its name."""
    symbol, node = site.symbol, site.node
    body = context.program.body(symbol)
    holder = node if isinstance(node, ir.Decl) else body.parents.get(node)
    while isinstance(holder, ir.Cast) or (isinstance(holder, ir.Items) and not holder.items[1:]):
        node, holder = holder, body.parents.get(holder)
    if (
        isinstance(holder, ir.Decl)
        and node not in holder.dims
        and (node is holder or not body.assignments(holder))
    ):
        return Site(symbol, holder), holder.name
    if is_value(symbol) and node is body.value:
        at = symbol.definition.at
        return Site(symbol, ir.Name(at, at + len(symbol.name), symbol.name)), symbol.name
    return site, ""


def subject_of(site: Site, name: str) -> str:
    """A constant is a root cause of its own, and a local belongs to its function's."""
    return "" if site.symbol.kind is FUNCTION else name


def in_order(sites: Iterable[Site]) -> list[Site]:
    """Sets of sites have no order of their own that is the same in each scan."""
    return sorted(sites, key=lambda site: (BY_PLACE(site.symbol), site.node.at, site.node.end))
