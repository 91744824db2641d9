"""The command line: flags, output and exit codes. It does no analysis."""

import traceback
from importlib import import_module
from typing import Any

import click

from cudascope.cli.output import ExitCode, warn
from cudascope.model.errors import CudascopeError
from cudascope.model.version import __version__

#: In the order of `--help`. Each is a module of this package, holding a command of the same name.
#: `--help` imports them all, so they import the analyzer and the renderers only when they run.
COMMANDS = (
    "scan",
    "fix",
    "kernels",
    "why",
    "graph",
    "plan",
    "report",
    "memo",
    "rules",
    "explain",
    "inspect",
    "completion",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in COMMANDS:
            command: click.Command = getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)
            return command
        if not ctx.resilient_parsing:
            from cudascope.model.suggestions import suggest

            ctx.fail(f"No such command {cmd_name!r}. {suggest(cmd_name, COMMANDS)}")
        return None

    def invoke(self, ctx: click.Context) -> Any:
        """Python and click both exit with 1 on a failure, which here means a failed gate alone."""
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
            raise
        except CudascopeError as error:
            warn(*str(error).split("\n"), error.hint, label="error")
            ctx.exit(ExitCode.BAD_INPUT)
        except KeyboardInterrupt:
            warn("interrupted", label="")
            ctx.exit(ExitCode.INTERRUPTED)
        except Exception:
            trace = traceback.format_exc().splitlines()
            warn(
                "this is a bug in cudascope; please report it with the trace", *trace, label="error"
            )
            ctx.exit(ExitCode.BUG)


@click.group(
    "cudascope",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Start with `cudascope scan PATH`. It needs no CUDA toolkit, build or GPU.",
)
@click.version_option(__version__, "-V", "--version", message="cudascope %(version)s")
def main() -> None:
    """What it costs to move CUDA code to HIP, SYCL, Metal and others, and what will break."""
