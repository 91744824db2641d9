"""`cudascope rules`."""

from pathlib import Path

import click

from cudascope.cli.options import format_option, output_option, target_option
from cudascope.cli.output import choose_format, screen_for, write

_BY_SUFFIX = {".json": "json", ".md": "markdown"}


@click.command(short_help="List the rules.")
@format_option("text", "json", "markdown")
@output_option
@target_option("all")
def rules(format_: str | None, output: Path | None, targets: tuple[str, ...]) -> None:
    """List the rules by category. Markdown gives the full reference."""
    from cudascope.cli.lookup import advice_for
    from cudascope.render import rule_help
    from cudascope.rules import RULES

    advice = advice_for(targets or ("all",))
    format_ = choose_format(format_, output, _BY_SUFFIX, "text")
    if format_ == "text":
        write(rule_help.listing(RULES.values(), advice, screen_for(output)), output)
    else:
        render = rule_help.as_json if format_ == "json" else rule_help.reference
        write(render(RULES.values(), advice), output)
