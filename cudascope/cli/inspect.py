"""`cudascope inspect`."""

from pathlib import Path

import click

from cudascope.cli.options import Request, output_option, scan_options
from cudascope.cli.output import write


@click.command(short_help="Print a function's IR and its values, for contributors.")
@click.argument("function")
@output_option
@scan_options
def inspect(request: Request, function: str, output: Path | None) -> None:
    """Print the IR of FUNCTION in PATH, and what the interpreter knows of it.

    A kernel is shown once for each instance. The output is for reading, and its form may change.
    """
    from cudascope.pipeline.inspection import inspection
    from cudascope.render.escape import printable

    lines = inspection(request.path, request.config.settings, function)
    write("".join(f"{printable(line)}\n" for line in lines), output)
