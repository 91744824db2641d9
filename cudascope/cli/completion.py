"""`cudascope completion`."""

import click

from cudascope.cli.output import write


@click.command(short_help="Print a shell's completion script.")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print a shell's completion script. In the shell's start-up file:

    \b
      eval "$(cudascope completion bash)"
      eval "$(cudascope completion zsh)"
      cudascope completion fish | source
    """
    from click.shell_completion import BashComplete, FishComplete, ZshComplete

    kind = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}[shell]
    write(kind(ctx.find_root().command, {}, "cudascope", "_CUDASCOPE_COMPLETE").source(), None)
