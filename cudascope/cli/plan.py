"""`cudascope plan`."""

from pathlib import Path

import click

from cudascope.cli.options import Request, format_option, output_option, scan_options
from cudascope.cli.output import choose_format, warn, write

_BY_SUFFIX = {".csv": "csv", ".json": "json"}


@click.command(short_help="Write the port as work items for an issue tracker.")
@format_option("markdown", "csv", "json")
@output_option
@scan_options
def plan(request: Request, format_: str | None, output: Path | None) -> None:
    """Write the port of PATH as work items of up to about two weeks, in dependency order.

    Each target gets a plan of its own, so name yours with --target. Jira, GitLab and Linear
    import the CSV.
    """
    from cudascope.render import overview
    from cudascope.render.plan import formats

    assessment = request.run(baseline=None)
    format_ = choose_format(format_, output, _BY_SUFFIX, "markdown")
    write(formats.BY_NAME[format_](assessment), output)
    if format_ == "csv" and len(assessment.estimates) > 1:
        targets = ", ".join(assessment.estimates)
        warn(f"this holds a whole plan for each of {targets}", "Choose one with --target.")
    if format_ != "markdown" and (counts := overview.blind_spot_counts(assessment)):
        warn(f"blind spots: {counts}")
