"""`cudascope explain`."""

from pathlib import Path

import click

from cudascope.cli.options import complete_rules, output_option, target_option
from cudascope.cli.output import screen_for, write


@click.command(short_help="Explain one rule, with examples and the fix per target.")
@click.argument("rule", shell_complete=complete_rules)
@output_option
@target_option("all")
def explain(rule: str, output: Path | None, targets: tuple[str, ...]) -> None:
    """Explain RULE, or each rule of a category, with examples and the fix per target."""
    from cudascope.cli.lookup import advice_for, find_rules
    from cudascope.render import rule_help

    advice, screen = advice_for(targets or ("all",)), screen_for(output)
    pages = (rule_help.explain(one, advice(one.id), screen) for one in find_rules(rule))
    write("\n\n".join(pages), output)
