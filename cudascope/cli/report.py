"""`cudascope report`."""

from pathlib import Path

import click

from cudascope.cli.options import Request, format_option, output_option, scan_options
from cudascope.cli.output import choose_format, write

_BY_SUFFIX = {".md": "markdown", ".markdown": "markdown"}


@click.command(short_help="Write the scoping report, as one HTML or Markdown file.")
@format_option("html", "markdown")
@output_option
@scan_options
def report(request: Request, format_: str | None, output: Path | None) -> None:
    """Write the scoping report of PATH: the verdict, root causes, kernels, plan and ledger.

    The HTML is one file that opens offline and prints to PDF, as in
    `cudascope report -o port.html`. The Markdown suits a pull request or a wiki.
    """
    from cudascope.render.report import html, markdown

    is_html = choose_format(format_, output, _BY_SUFFIX, "html") == "html"
    write((html if is_html else markdown).render(request.run(baseline=None)), output)
