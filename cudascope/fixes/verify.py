"""Compares the scans from before and after some fixes."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from cudascope.fixes.planner import is_fixable
from cudascope.frontend.cpp.lexer import mask
from cudascope.model.assessment import Assessment
from cudascope.model.fix import Fix

#: Settling a mix of widths leaves the same 32, as a milder finding.
_MILDER = {"warp-size-mixed": "warp-size-fixed"}
#: Running out of budget depends on how much code there is, which any edit changes.
_NO_FAULT = ("budget", "template-call")
_PARSE_ERROR = "a parse error"


class Harm(NamedTuple):
    """Something that the fixes added to a file. `what` completes "the fix would add"."""

    file: str
    what: str


def harms(before: Assessment, after: Assessment, edited: Iterable[str]) -> list[Harm]:
    """Findings are counted by definition, since the fixes move their lines."""
    added = [Harm(file, what) for file, _, what in _faults(after, False) - _faults(before, True)]
    # The parser recovers from a stray bracket, which a compiler doesn't.
    broken = (file for file in edited if _unclosed(before, file) != _unclosed(after, file))
    return [*(Harm(file, _PARSE_ERROR) for file in broken), *added]


def _unclosed(assessment: Assessment, file: str) -> list[int]:
    code = mask("\n".join(assessment.evidence.lines(file))).text
    return [code.count(opening) - code.count(closing) for opening, closing in ("()", "[]", "{}")]


def ineffective(fixes: Iterable[Fix], after: Assessment) -> list[Fix]:
    """The fixes whose root causes are still there."""
    left = {(f.cause, t) for f in after.findings for t in f.effects if is_fixable(f, t)}
    return [fix for fix in fixes if (fix.cause, fix.target) in left]


def _faults(assessment: Assessment, with_milder: bool) -> Counter[tuple[str, str, str]]:
    found: Counter[tuple[str, str, str]] = Counter()
    for finding in (each for each in assessment.priced if each.effects):
        milder = _MILDER.get(finding.rule) if with_milder else None
        for rule in filter(None, (finding.rule, milder)):
            found[finding.location.file, finding.symbol, f"a finding of `{rule}`"] += 1
    for spot in assessment.coverage.blind_spots:
        if spot.kind not in _NO_FAULT:
            what = _PARSE_ERROR if spot.kind == "unparsed" else "a blind spot"
            found[spot.file, spot.kind, what] += 1
    return found
