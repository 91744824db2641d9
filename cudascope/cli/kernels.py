"""`cudascope kernels`."""

from pathlib import Path

import click

from cudascope.cli.options import Request, format_option, output_option, scan_options
from cudascope.cli.output import choose_format, screen_for, warn, write

_BY_SUFFIX = {".csv": "csv", ".json": "json"}


@click.command(short_help="List the kernels, each with its profile and cost.")
@format_option("text", "csv", "json")
@output_option
@click.option(
    "--sort",
    type=click.Choice(["file", "name", "weeks", "risk"]),
    default="file",
    help="weeks and risk put the first target's highest first. Default: file.",
)
@scan_options
def kernels(request: Request, format_: str | None, output: Path | None, sort: str) -> None:
    """List the kernels in PATH, each with its profile and its cost per target."""
    from cudascope.render import overview
    from cudascope.render.terminal import kernel_table

    assessment = request.run(baseline=None)
    rows = sorted(assessment.kernels, key=lambda kernel: kernel.location)
    if sort == "name":
        rows.sort(key=lambda kernel: kernel.name)
    elif sort != "file":
        priced = next(iter(assessment.estimates.values())).kernels
        rows.sort(key=lambda kernel: -getattr(priced.get(kernel.id), sort, 0))

    format_ = choose_format(format_, output, _BY_SUFFIX, "text")
    if format_ == "text":
        write(kernel_table.as_text(assessment, rows, screen_for(output)), output)
        return
    render = kernel_table.as_csv if format_ == "csv" else kernel_table.as_json
    write(render(assessment, rows), output)
    if counts := overview.blind_spot_counts(assessment):
        warn(f"blind spots: {counts}")
