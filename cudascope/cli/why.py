"""`cudascope why`."""

from pathlib import Path

import click

from cudascope.cli.options import Request, output_option, scan_options
from cudascope.cli.output import screen_for, write


@click.command(short_help="Show the evidence behind one kernel's profile and cost.")
@click.argument("kernel")
@output_option
@scan_options
def why(request: Request, kernel: str, output: Path | None) -> None:
    """Show the evidence behind the profile and the cost of KERNEL in PATH.

    KERNEL is a name, a qualified name, an id or FILE:LINE. A name shows all of its namesakes.
    """
    from cudascope.cli.lookup import find_kernels
    from cudascope.render.terminal.why import render

    assessment = request.run(baseline=None)
    write(render(assessment, find_kernels(assessment, kernel), screen_for(output)), output)
