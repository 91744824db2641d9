"""`cudascope fix`: what was fixed, and what is left. Each section is a heading and its lines."""

from collections.abc import Iterable, Iterator

from cudascope.model.assessment import RootCause
from cudascope.model.fix_run import FixRun
from cudascope.model.hazard import Confidence, Effect
from cudascope.render import overview, words
from cudascope.render.ci.alerts import Alert, alerts, name_unjudged

Section = list[str]

_BREAKING = (Effect.WRONG, Effect.BLOCKED)
_NAMED_FILES = 10


def sections(result: FixRun, min_confidence: Confidence, *, written: bool) -> Iterator[Section]:
    yield from _fixed(result, written)
    if result.left_alone:
        yield [
            "Left alone:",
            *(f"{file}: {why}" for file, why in sorted(result.left_alone.items())),
        ]
    if outside := result.before.fixes.out_of_scope():
        more = [f"and {len(outside) - _NAMED_FILES:,} more"] if outside[_NAMED_FILES:] else []
        heading = f"Left alone, outside the counted scope: {overview.left_out(result.before)}."
        yield [heading, *outside[:_NAMED_FILES], *more]
    if unjudged := result.after.coverage.unjudged:
        yield ["Some counted code couldn't be judged:", *name_unjudged(unjudged)]
    fixes = result.after.fixes
    offered, by_hand = list[Alert](), list[Alert]()
    for alert in alerts(result.after, min_confidence):
        cause = alert.lead.cause
        (offered if fixes.of(cause) and cause not in result.withheld else by_hand).append(alert)
    if offered:
        lines = _grouped((_line(each), fixes.of(each.lead.cause)[0].review) for each in offered)
        yield [f"--unsafe would fix {_causes(len(offered))} more, for you to review:", *lines]
    yield _by_hand(result, by_hand, bool(offered or unjudged))


def _fixed(result: FixRun, written: bool) -> Iterator[Section]:
    if not result.fixed:
        yield ["Nothing to fix."]
        return
    amount = f"{_causes(len(result.fixed))} in {words.count(len(result.changes), 'file')}"
    heading = f"Fixed {amount}." if written else f"The patch fixes {amount}. --write applies it."
    safe = (each for each in result.fixed if not each.fix.review)
    yield [heading, *_grouped((_place(each.cause), f"{each.fix.title}.") for each in safe)]
    if unsafe := [each for each in result.fixed if each.fix.review]:
        notes = ((_place(e.cause), f"{e.fix.title}. {e.fix.review}") for e in unsafe)
        yield [f"Review {len(unsafe):,} of them:", *_grouped(notes)]


def _by_hand(result: FixRun, left: list[Alert], has_more: bool) -> Section:
    if not left:
        return [f"Nothing {'else ' * has_more}is left to do by hand."]
    notes = []
    for alert in left:
        cause, advice = alert.lead.cause, " ".join(fix for _, fix in words.fixes(alert.lead))
        if reason := result.withheld.get(cause):
            advice = f"The fix is withheld: {reason}. {advice}"
        elif reason := result.after.fixes.obstacle(cause):
            advice = f"There is no fix: {reason}. {advice}"
        notes.append((_line(alert), advice))
    breaking = sum(alert.effect in _BREAKING for alert in left)
    heading = f"Left to do by hand: {_causes(len(left))}, {breaking:,} of them wrong or blocked."
    return [heading, *_grouped(notes)]


def _grouped(notes: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Each note once, under all the places that it is for."""
    places: dict[str, list[str]] = {}
    for place, note in notes:
        places.setdefault(note, []).append(place)
    for note, lines in places.items():
        yield from lines
        yield f"  {note}" if note else ""


def _place(cause: RootCause) -> str:
    return f"{cause.findings[0].location}: {cause.rule} ({cause.subject})"


def _line(alert: Alert) -> str:
    return f"{alert.lead.location}: {alert.effect} {alert.lead.rule} {alert.lead.message}"


def _causes(number: int) -> str:
    return words.count(number, "root cause")
