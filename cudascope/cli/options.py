"""The flags that commands share.

A command that scans is decorated with `scan_options`, and takes a `request`:

    @click.command()
    @output_option
    @scan_options
    def name(request: Request, output: Path | None) -> None:
        write(render(request.run()), output)
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from cudascope.cli.output import warn
from cudascope.cli.overwrite import check_inputs, check_kind, guarding
from cudascope.model.errors import CudascopeError

if TYPE_CHECKING:
    from cudascope.model.assessment import Assessment
    from cudascope.pipeline.config import Config

Command = Callable[..., None]


class Request(NamedTuple):
    """What to scan, with the flags laid over the config file."""

    path: Path
    config: Config

    def run(self, **overrides: Any) -> Assessment:
        """Scan. `overrides` replace fields of the settings."""
        from msgspec.structs import replace

        from cudascope.cli.progress import progress_bar
        from cudascope.pipeline.run import run

        with progress_bar() as progress:
            assessment = run(self.path, replace(self.config.settings, **overrides), progress)
        for warning in assessment.warnings:
            warn(warning)
        # A mistyped glob would otherwise pass for code that needs no port, and pass the gate.
        if not assessment.kernels and any(part.kernels for part in assessment.coverage.left_out):
            warn("the scope leaves out every kernel", "Check --include, --exclude and --entry.")
        return assessment


class OutputFile(click.Path):
    """A file to write, checked before the scan. `-` is stdout, and becomes None."""

    def __init__(self) -> None:
        super().__init__(dir_okay=False, writable=True, readable=False, path_type=Path)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "":
            self.fail("the file name is empty.", param, ctx)
        if value == "-":
            return None
        check_kind(Path(value))
        return super().convert(value, param, ctx)


INPUT_FILE = click.Path(dir_okay=False, path_type=Path)


def complete_rules(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    from cudascope.model.hazard import CATEGORIES
    from cudascope.rules import RULES

    return _complete_list(typed, sorted({*RULES, *CATEGORIES}))


def _complete_targets(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    from cudascope.targets import TARGET_NAMES

    return _complete_list(typed, (*TARGET_NAMES, "all"))


def _complete_list(typed: str, names: Iterable[str]) -> list[str]:
    head, comma, last = typed.rpartition(",")
    return [head + comma + name for name in names if name.startswith(last)]


def _split(ctx: click.Context, param: click.Parameter, values: Sequence[str]) -> tuple[str, ...]:
    names = [name for value in values for name in value.replace(",", " ").split()]
    if values and not names:
        raise click.BadParameter("the list is empty.")
    return tuple(dict.fromkeys(names))


def _list_option(*names: str, **attributes: Any) -> Callable[[Command], Command]:
    return click.option(*names, multiple=True, metavar="LIST", callback=_split, **attributes)


def format_option(*formats: str) -> Callable[[Command], Command]:
    """`--format`, as `format_`. It is None unless given: see `choose_format`."""
    text = f"Default: by the -o extension, else {formats[0]}."
    return click.option("--format", "format_", type=click.Choice(formats), help=text)


def target_option(default: str) -> Callable[[Command], Command]:
    text = (
        "Any of hip, sycl, metal, opencl, vulkan, directx, webgpu, openmp, openacc, triton, or "
        f"all. Hardware follows a colon, as in hip:rdna. Default: {default}."
    )
    return _list_option("-t", "--target", "targets", help=text, shell_complete=_complete_targets)


output_option = click.option(
    "-o", "--output", type=OutputFile(), help="Write to this file instead of stdout."
)

_SCAN_OPTIONS = (
    click.argument("path", type=click.Path(exists=True, path_type=Path), default="."),
    target_option("hip,sycl,metal"),
    click.option(
        "--all/--no-all", "all_", default=None, help="Count tests, examples and vendored code too."
    ),
    click.option(
        "--entry", "entries", multiple=True, metavar="FILE",
        help="Count only what this file, relative to PATH, includes and calls.",
    ),
    click.option("--include", multiple=True, metavar="GLOB", help="Count only files that match."),
    click.option("--exclude", multiple=True, metavar="GLOB", help="Leave out files that match."),
    click.option("-D", "define", multiple=True, metavar="NAME[=VALUE]", help="Define a macro."),
    click.option("-U", "undefine", multiple=True, metavar="NAME", help="Undefine a macro."),
    _list_option(
        "--select", help="Report only these rules or categories.", shell_complete=complete_rules
    ),
    _list_option(
        "--ignore", help="Leave out these rules or categories.", shell_complete=complete_rules
    ),
    click.option(
        "--config", type=INPUT_FILE,
        help="Default: the nearest cudascope.toml, or pyproject.toml with [tool.cudascope].",
    ),
    click.option("--no-config", is_flag=True, help="Read no config file."),
    click.option(
        "--compile-commands", type=click.Path(path_type=Path), metavar="FILE",
        help="Take defines and include paths from this database. Default: one that git tracks.",
    ),
    click.option("--cost-model", type=INPUT_FILE, help="Override rates from this file."),
    click.option(
        "-j", "--jobs", type=click.IntRange(min=1), metavar="N",
        help="Worker processes. Default: one per core.",
    ),
    click.option("--no-cache", is_flag=True, help="Neither read nor write the cache."),
    click.option(
        "--cache-dir", type=click.Path(path_type=Path), metavar="DIR",
        help="Default: in the user's cache folder.",
    ),
)  # fmt: skip


def scan_options(command: Command) -> Command:
    """Add PATH and the flags that shape a scan, and pass them to the command as `request`."""

    @wraps(command)
    def with_request(**values: Any) -> None:
        from msgspec.structs import asdict

        params = click.get_current_context().command.params
        written = {param.name for param in params if isinstance(param.type, OutputFile)}
        outputs = {name: path for name, path in values.items() if name in written and path}
        flags = {name: value for name, value in values.items() if name not in written}
        with guarding(list(outputs.values()), values["path"]):
            request = _take_request(values)
            check_inputs(outputs, flags, asdict(request.config.settings))
            command(request=request, **values)

    decorated: Command = with_request
    for option in reversed(_SCAN_OPTIONS):
        decorated = option(decorated)
    return decorated


def _take_request(values: dict[str, Any]) -> Request:
    from msgspec.structs import replace

    from cudascope.pipeline.config import Config, check_rule_names, load_config

    take = values.pop
    path, file, no_config = take("path"), take("config"), take("no_config")
    if file and no_config:
        raise click.UsageError("--config and --no-config contradict each other.")
    config = Config() if no_config else load_config(path, file)
    base = config.settings
    select, ignore, count_all = take("select"), take("ignore"), take("all_")
    check_rule_names(select, "--select")
    check_rule_names(ignore, "--ignore")
    settings = replace(
        base,
        targets=take("targets") or base.targets,
        all=base.all if count_all is None else count_all,
        entries=take("entries") or base.entries,
        include=take("include") or base.include,
        exclude=base.exclude + take("exclude"),
        defines={**base.defines, **_macros(take("define"), take("undefine"))},
        select=select or base.select,
        ignore=base.ignore + ignore,
        compile_commands=take("compile_commands") or base.compile_commands,
        cost_model=take("cost_model") or base.cost_model,
        jobs=take("jobs"),
        cache=not take("no_cache"),
        cache_dir=take("cache_dir"),
    )
    return Request(path, replace(config, settings=settings))


def _macros(defined: Sequence[str], undefined: Sequence[str]) -> dict[str, str | None]:
    from cudascope.pipeline.config import MACRO_NAME

    macros: dict[str, str | None] = {}
    for text in defined:
        name, equals, value = text.partition("=")
        macros[name] = value if equals else "1"
    macros |= dict.fromkeys(undefined)
    for name in macros:
        if not MACRO_NAME.fullmatch(name):
            hint = "Write -D NAME, -D NAME=VALUE or -U NAME."
            raise CudascopeError(f"`{name}` is not a macro name", hint)
    return macros
