"""`cudascope memo`."""

from collections.abc import Sequence
from pathlib import Path

import click

from cudascope.cli.options import Request, format_option, output_option, scan_options
from cudascope.cli.output import choose_format, write

_HARDWARE = ("nvidia", "amd", "intel", "apple", "browser", "any")
_BY_SUFFIX = {".html": "html", ".htm": "html", ".json": "json"}


def _hardware(ctx: click.Context, param: click.Parameter, values: Sequence[str]) -> tuple[str, ...]:
    names = [name for value in values for name in value.replace(",", " ").split()]
    if values and not names:
        raise click.BadParameter("the list is empty.")
    return tuple(_choice(*_HARDWARE).convert(name, param, ctx) for name in names)


def _choice(*names: str) -> "click.Choice[str]":
    return click.Choice(names, case_sensitive=False)


@click.command(short_help="Recommend a target, or staying on CUDA, on one page.")
@click.option(
    "--hardware", multiple=True, metavar="LIST", callback=_hardware,
    help=f"What it must run on for the next three years: any of {', '.join(_HARDWARE)}.",
)  # fmt: skip
@click.option("--team", type=_choice("cpp", "python", "hpc"), help="What the team writes.")
@click.option("--performance", type=_choice("peak", "adequate"), help="How fast it must be.")
@click.option("--interop", type=_choice("none", "graphics", "browser"), help="What it feeds.")
@format_option("markdown", "html", "json")
@output_option
@scan_options
def memo(
    request: Request,
    hardware: tuple[str, ...],
    team: str | None,
    performance: str | None,
    interop: str | None,
    format_: str | None,
    output: Path | None,
) -> None:
    """Write a one-page memo that recommends a target for PATH, or staying on CUDA.

    An answer that isn't given is assumed, and the memo says so. Every target is weighed: --target
    only picks the hardware that one is priced for, as in hip:rdna.
    """
    from cudascope.estimate.memo import write_memo
    from cudascope.model.decision_memo import Answers
    from cudascope.render import memo as formats

    # Apple's GPUs have no doubles. The first spec of a family is the one that counts.
    without_doubles = ["vulkan:no-fp64"] if {"apple", "any"} & set(hardware) else []
    targets = (*request.config.settings.targets, *without_doubles, "all")
    assessment = request.run(targets=targets, baseline=None)
    answers = Answers(
        hardware=hardware, team=team or "", performance=performance or "", interop=interop or ""
    )
    render = formats.BY_NAME[choose_format(format_, output, _BY_SUFFIX, "markdown")]
    write(render(write_memo(assessment, answers)), output)
