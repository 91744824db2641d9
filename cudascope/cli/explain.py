"""`cudascope explain`."""

from pathlib import Path

import click

from cudascope.cli.options import complete_rules, output_option, target_option
from cudascope.cli.output import screen_for, write


def _complete(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    from cudascope.render.glossary import TERMS

    return complete_rules(ctx, param, typed) + [term for term in TERMS if term.startswith(typed)]


@click.command(short_help="Explain a rule, or a term such as risk.")
@click.argument("rule", shell_complete=_complete)
@output_option
@target_option("all")
def explain(rule: str, output: Path | None, targets: tuple[str, ...]) -> None:
    """Explain RULE, or each rule of a category, with examples and the fix per target.

    RULE may also be a term from the output: risk, weeks, tied, effect, verdict, root-cause,
    confidence, ledger, gpu-lines, trial-kernel or blind-spot.
    """
    from cudascope.cli.lookup import advice_for, find_rules
    from cudascope.render import glossary, rule_help

    if term := glossary.find_term(rule):
        write(glossary.explain(term, screen_for(output)), output)
        return
    advice, screen = advice_for(targets or ("all",)), screen_for(output)
    pages = (rule_help.explain(one, advice(one.id), screen) for one in find_rules(rule))
    write("\n\n".join(pages), output)
