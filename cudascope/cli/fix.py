"""`cudascope fix`."""

import sys
from pathlib import Path

import click

from cudascope.cli.options import Request, output_option, scan_options
from cudascope.cli.output import warn, write
from cudascope.model.errors import CudascopeError
from cudascope.model.hazard import Confidence


@click.command(short_help="Fix what can be fixed, as a patch or in place.")
@click.option("--write", "in_place", is_flag=True, help="Change the files, and print no patch.")
@click.option("--unsafe", is_flag=True, help="Add the fixes that need a review.")
@output_option
@scan_options
def fix(request: Request, in_place: bool, unsafe: bool, output: Path | None) -> None:
    """Print the safe fixes for PATH as a patch that `git apply` takes, and list what is left.

    A safe fix leaves the NVIDIA build as it was. The fixes are for one --target: by default the
    first in the config, or hip. With both --write and -o, the patch is saved as well.
    """
    from msgspec.structs import replace

    from cudascope.cli.progress import progress_bar
    from cudascope.pipeline.fixing import fix as run_fixes
    from cudascope.render import fix_summary, patch
    from cudascope.render.escape import printable
    from cudascope.sources.write import write_all

    settings = replace(request.config.settings, targets=(_target(request),))
    with progress_bar() as progress:
        result = run_fixes(request.path, settings, unsafe=unsafe, progress=progress, write=in_place)
    for warning in result.before.warnings:
        warn(warning)
    if output is None and sys.stdout.isatty() and not in_place:
        lines = patch.render(result).decode(errors="replace").splitlines()
        write("".join(f"{printable(line.expandtabs())}\n" for line in lines), None)
    elif output or not in_place:
        write(patch.render(result), output)
    if in_place:
        # This comes last, so that a patch which can't be saved leaves the sources as they were.
        write_all(result.changes)
    confidence = Confidence(request.config.min_confidence)
    for section in fix_summary.sections(result, confidence, written=in_place):
        warn(*section, label="")


def _target(request: Request) -> str:
    from cudascope.targets import load_targets

    targets = load_targets(request.config.settings.targets)
    if len(targets) > 1 and click.get_current_context().params["targets"]:
        names = ", ".join(target.name for target in targets)
        raise CudascopeError(f"fix takes one target, not {names}", "Run it once for each.")
    return targets[0].name
