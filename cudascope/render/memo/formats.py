"""Lays the memo out."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import to_builtins

from cudascope.model.decision_memo import Memo
from cudascope.render import jsontext
from cudascope.render.escape import markdown, printable
from cudascope.render.memo.content import Table, content
from cudascope.render.report.assets import stylesheet

_DIGITS = 4


def as_markdown(memo: Memo) -> str:
    page = content(memo)
    blocks = [
        f"# {markdown(page.title)}",
        f"**Recommendation: {markdown(page.recommendation)}.** {markdown(page.reason)}",
        f"**Runner-up:** {markdown(page.runner_up)}",
        "## The three numbers",
        "\n".join(f"- **{markdown(number)}** {markdown(text)}" for number, text in page.numbers),
        *(block for table in page.tables for block in _table(table)),
        "## What to know",
        "\n".join(
            [f"- **{label}.** {markdown(text)}" for label, text in page.facts]
            + [f"- {markdown(note)}" for note in page.notes]
        ),
        *_table(page.assumptions),
        markdown(page.footer),
    ]
    return "\n\n".join(blocks) + "\n"


def _table(table: Table) -> Iterator[str]:
    yield f"## {table.title}"
    rule = ("---", *("--:" if table.figures else "---" for _ in table.header[1:]))
    rows = [table.header, rule, *(tuple(map(markdown, row)) for row in table.rows)]
    yield "\n".join(f"| {' | '.join(row)} |" for row in rows)


def as_html(memo: Memo) -> str:
    from jinja2 import Environment, StrictUndefined
    from markupsafe import Markup

    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        # What a macro returns is markup already.
        finalize=lambda text: text if isinstance(text, Markup) else printable(text),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    style = Markup(stylesheet("base"))
    template = Path(__file__).with_name("memo.html").read_text(encoding="utf-8")
    return environment.from_string(template).render(page=content(memo), style=style)


def as_json(memo: Memo) -> str:
    first, second, kernel = memo.recommendation, memo.runner_up, memo.trial_kernel
    trial = kernel and {
        "id": kernel.id,
        "name": kernel.name,
        "file": kernel.location.file,
        "line": kernel.location.line,
        "weeks": memo.trial_weeks,
    }
    document = {
        "schema_version": jsontext.SCHEMA_VERSION,
        "name": memo.name,
        "recommendation": first.target,
        "runner_up": second.target,
        "answers": memo.answers,
        "assumed_answers": memo.assumed,
        "summary": memo.summary,
        "choices": [first, second],
        "lock_in": {
            "target": memo.way_out.target,
            "targets": list(dict.fromkeys(port.target for port in memo.way_out.ports)),
            "engineer_months": memo.lock_in,
            "cheap": memo.lock_in_is_cheap,
        },
        "spread": memo.spread,
        "drivers": memo.drivers,
        "trial_kernel": trial,
        "strategies": memo.strategies,
        "notes": memo.notes,
        "assumptions": [{"assumption": a, "overturned_by": b} for a, b in memo.assumptions],
    }
    return jsontext.dumps(_rounded(to_builtins(document)))


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_rounded(item) for item in value]
    return round(value, _DIGITS) if isinstance(value, float) else value
