"""The rows under a root cause, in `scan --verbose` and `why`."""

from collections.abc import Sequence

from cudascope.model.assessment import Finding
from cudascope.render import words
from cudascope.render.terminal.page import Cell, Span

_RELATED = 4


def details(lead: Finding, others: Sequence[Finding], most: int) -> list[list[Cell]]:
    """`others` have the same cause, and `most` of their places are named."""
    related = [f"{step.location}: {step.label}" for step in lead.related[:_RELATED]]
    if len(lead.related) > _RELATED:
        related.append(f"and {len(lead.related) - _RELATED:,} more")
    elsewhere = [other.location for other in others if str(other.location) != str(lead.location)]
    sections = {
        "See": related,
        "Also": [words.places(elsewhere, most)] if elsewhere else [],
        "Fix": [f"{targets}: {fix}" for targets, fix in words.fixes(lead)],
    }
    return [
        [Span("" if i else label, "dim"), text]
        for label, texts in sections.items()
        for i, text in enumerate(texts)
    ]
