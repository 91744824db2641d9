"""The memo's words, as plain text that both Markdown and HTML lay out."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cudascope.model.decision_memo import STAY, Choice, Memo
from cudascope.model.version import __version__
from cudascope.render import budget, overview, words

#: A longer name or path is shortened, so that the memo stays on one page.
_NAME = 60
_LONG_NAME = re.compile(rf"\S{{{_NAME + 1},}}")


class Table(NamedTuple):
    """`figures` is whether every column but the first holds numbers."""

    title: str
    header: tuple[str, ...]
    rows: list[tuple[str, ...]]
    figures: bool = True


class Content(NamedTuple):
    title: str
    recommendation: str
    reason: str
    runner_up: str
    numbers: list[tuple[str, str]]
    tables: list[Table]
    facts: list[tuple[str, str]]
    notes: list[str]
    assumptions: Table
    footer: str


def content(memo: Memo) -> Content:
    first, second = memo.recommendation, memo.runner_up
    return Content(
        title=f"Decision memo: {_plain(memo.name)}",
        recommendation=_action(first),
        reason=words.sentence(first.reason),
        runner_up=f"{_action(second)}. {words.sentence(second.reason)}",
        numbers=_numbers(memo),
        tables=list(_tables(memo)),
        facts=list(_facts(memo)),
        notes=[words.sentence(_plain(note)) for note in memo.notes],
        assumptions=Table(
            "What would overturn this", ("It assumes", "Think again if"), [*memo.assumptions], False
        ),
        footer=(
            f"cudascope {__version__}, counting {_plain(memo.scope)}. Figures are likely "
            "values with 80% ranges. The choice and the performance ceiling follow published "
            "rules of thumb, and are not measurements of this code. Tuning, training and upkeep "
            "rates are assumed."
        ),
    )


def _action(choice: Choice) -> str:
    return "Stay on CUDA" if choice.target == STAY else f"Port to {choice.title}"


def _numbers(memo: Memo) -> list[tuple[str, str]]:
    summary, port = memo.summary, memo.way_out
    bound = summary.memory_model_bound
    return [
        (
            f"{summary.kernel_count:,}",
            "kernel" + "s" * (summary.kernel_count != 1) + budget.definitions(summary),
        ),
        (
            words.percent(bound.share),
            f"tied to NVIDIA's memory model, {bound.count:,} of {summary.kernel_count:,}: "
            f"{overview.share(summary.transfer_heavy)} transfer-heavy, "
            f"{overview.share(summary.readback)} readback, "
            f"{overview.share(summary.hand_tuned_shared)} hand-tuned shared memory",
        ),
        (
            words.weeks(port.tuned.likely),
            f"engineer-weeks for a tuned port to {_short(port)}, of which "
            f"{words.weeks(port.memory_model_bound.likely)} go to those kernels",
        ),
    ]


def _tables(memo: Memo) -> Iterator[Table]:
    yield Table(
        "Engineer-weeks",
        ("Choice", "Runs correctly", "Tuned", "Risk, 0 to 100"),
        [_row(memo.recommendation), _row(memo.runner_up)],
    )
    if memo.strategies:
        yield Table(
            "Three strategies for Apple beside another vendor, in likely engineer-weeks",
            ("Strategy", "Tuned port", "Upkeep a year", "Three years"),
            [
                (each.title, *map(words.weeks, (each.port, each.upkeep, each.three_years)))
                for each in memo.strategies
            ],
        )


def _row(choice: Choice) -> tuple[str, ...]:
    """A choice that takes several ports names the tuned weeks of each."""
    parts = " + ".join(
        f"{port.title.partition(' (')[0]} ({words.weeks(port.tuned.likely)})"
        for port in choice.ports
    )
    title = parts if len(choice.ports) > 1 else choice.title
    return title, words.week_range(choice.correct), words.week_range(choice.tuned), str(choice.risk)


def _facts(memo: Memo) -> Iterator[tuple[str, str]]:
    port, spread = memo.way_out, memo.spread
    low, high = words.weeks(memo.lock_in.low), words.weeks(memo.lock_in.high)
    side = "low: under" if memo.lock_in_is_cheap else "high: over"
    yield (
        "Lock-in",
        f"Leaving CUDA for {_short(port)} takes {words.weeks(memo.lock_in.likely)} "
        f"engineer-months ({low} to {high}). That is {side} two months.",
    )
    yield (
        "Files",
        f"CUDA is in {spread.cuda_files:,} of {words.count(spread.files, 'file')}. Its libraries, "
        f"streams or warp intrinsics are used directly in {spread.direct_files:,}.",
    )
    if memo.drivers:
        yield "Largest costs", "; ".join(map(_plain, memo.drivers)) + "."
    yield (
        "Training",
        f"{port.training:g} week{'s' * (port.training != 1)} for each engineer to learn "
        f"{_short(port)} (assumed), on top of the port.",
    )
    name = port.ports[0].title.partition(" (")[0]
    yield f"Performance ceiling on {name}", words.sentence(port.ceiling)
    if kernel := memo.trial_kernel:
        where = _plain(str(kernel.location))
        yield (
            "Trial kernel",
            f"Port {_plain(kernel.name)} ({where}, {words.count(kernel.lines, 'line')}) "
            "first, to test the estimate. "
            f"Its share of the tuned port is {_days(memo.trial_weeks)}.",
        )


def _days(weeks: float) -> str:
    days = round(weeks * 5)
    return f"about {words.count(days, 'day')}" if days else "under a day"


def _short(choice: Choice) -> str:
    return re.sub(r" \([^)]*\)", "", choice.title)


def _plain(text: str) -> str:
    """Every word stays. A long name keeps both ends, since its end says more than its middle."""
    half = _NAME // 2
    return _LONG_NAME.sub(lambda name: f"{name[0][:half]}…{name[0][-half:]}", text.replace("`", ""))
