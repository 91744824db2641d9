"""`cudascope.toml`, or `[tool.cudascope]` in pyproject.toml."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import asdict, fields, replace

from cudascope.model.errors import CudascopeError
from cudascope.model.hazard import CATEGORIES, Confidence, Effect
from cudascope.model.settings import DEFAULT_TARGETS, Done, Ported, Settings, Wrapper
from cudascope.model.suggestions import suggest
from cudascope.pipeline.config_files import SHARED, candidates, confined
from cudascope.sources.checkout import repository_root
from cudascope.sources.decode import decode
from cudascope.sources.globs import NO_FILE, from_folder, tidy
from cudascope.sources.read import check_refused

VERSION = 1
MACRO_NAME = re.compile(r"[A-Za-z_]\w*")
_FILE_KEYS = ("compile-commands", "cost-model", "baseline")
#: The heading of a table in pyproject.toml that is meant for cudascope, however it is spelled.
_OWN_TABLE = re.compile(
    r"^[ \t]*\[ *(?:tools?\.)?cuda[-_]?scope *[].]", re.MULTILINE | re.IGNORECASE
)

_Text = Annotated[str, Meta(min_length=1, pattern=r"^[^\x00]*$")]
_Position = Annotated[int, Meta(ge=0)]
_Weeks = Annotated[float, Meta(ge=0.001, le=10_000)]


class Config(Struct, frozen=True):
    settings: Settings = Settings()
    fail_on: Effect | None = None
    min_confidence: Confidence = Confidence.MEDIUM


class _Table(Struct, forbid_unknown_fields=True, rename="kebab"):
    pass


class _Scope(_Table):
    product: tuple[_Text, ...] = ()
    test: tuple[_Text, ...] = ()
    example: tuple[_Text, ...] = ()
    vendored: tuple[_Text, ...] = ()


class _LaunchWrapper(_Table):
    name: _Text
    kernel: _Position = 0
    arguments: _Position = 1


class _CopyWrapper(_Table):
    name: _Text
    destination: _Position = 0
    source: _Position = 1
    size: _Position | None = None
    direction: Literal["to-device", "to-host"] = "to-device"


class _Ported(_Table):
    files: tuple[_Text, ...] = ()
    kernels: tuple[_Text, ...] = ()
    detect: bool = True


class _Done(_Table):
    target: _Text
    item: _Text
    weeks: _Weeks
    planned: _Weeks | None = None


class _File(_Table):
    version: Annotated[int, Meta(ge=1)] = VERSION
    targets: Annotated[tuple[_Text, ...], Meta(min_length=1)] = DEFAULT_TARGETS
    all: bool = False
    entries: tuple[_Text, ...] = ()
    include: tuple[_Text, ...] = ()
    exclude: tuple[_Text, ...] = ()
    scope: _Scope = msgspec.field(default_factory=_Scope)
    defines: dict[str, Any] = {}
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    launch_wrappers: tuple[_LaunchWrapper, ...] = ()
    copy_wrappers: tuple[_CopyWrapper, ...] = ()
    ported: dict[str, _Ported] = {}
    done: tuple[_Done, ...] = ()
    compile_commands: _Text | None = None
    cost_model: _Text | None = None
    baseline: _Text | None = None
    fail_on: Effect | None = None
    min_confidence: Confidence = Confidence.MEDIUM


_TABLES: dict[str, type[_Table]] = {
    "": _File,
    "scope": _Scope,
    "launch-wrappers": _LaunchWrapper,
    "copy-wrappers": _CopyWrapper,
    "ported": _Ported,
    "done": _Done,
}
_CHOICES: dict[str, Iterable[str]] = {
    "fail-on": Effect,
    "min-confidence": Confidence,
    "direction": ("to-device", "to-host"),
}


def load_config(path: Path, explicit: Path | None = None) -> Config:
    """The config for a scan of `path`: the `explicit` file, or the nearest in the repository."""
    if explicit is not None:
        table = _read(explicit)
        if table is None:
            raise CudascopeError(f"{explicit} has no [tool.cudascope] table")
        return _build(table, explicit, below=())
    folder = path.resolve() if path.is_dir() else path.parent.resolve()
    root = repository_root(folder)
    for file in candidates(folder, root):
        if (table := _read(file)) is not None:
            check_refused(file)
            config = _build(table, file, below=folder.relative_to(file.parent).parts)
            settings = config.settings
            for key in _FILE_KEYS:
                if named := getattr(settings, key.replace("-", "_")):
                    confined(named, root, f"{file}: `{key}`:")
            is_wider = file.parent != folder or not path.is_dir()
            return replace(config, settings=replace(settings, config_is_wider=is_wider))
    return Config()


def check_rule_names(names: Sequence[str], where: str) -> None:
    if not names:
        return
    from cudascope.rules import RULES

    for name in names:
        if name not in RULES and name not in CATEGORIES:
            hint = suggest(name, (*RULES, *CATEGORIES), "`cudascope rules` lists them.")
            raise CudascopeError(f"{where}: `{name}` is no rule or category", hint)


def _read(file: Path) -> dict[str, Any] | None:
    """The file's settings, or None for a pyproject.toml that has none."""
    shared = file.name == SHARED
    try:
        text = decode(file.read_bytes())
        # Another tool's broken pyproject.toml must not stop a scan.
        if shared and not re.search(r"tool\W+cudascope|^\s*cudascope\s*[.=]", text, re.MULTILINE):
            if heading := _OWN_TABLE.search(text):
                message = f"{file}: the table {heading[0].strip()} isn't read"
                raise CudascopeError(message, "Call it [tool.cudascope].")
            return None
        document = tomllib.loads(text)
    except OSError as error:
        raise CudascopeError(f"can't read the config {file}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise CudascopeError(f"{file} is not valid TOML: {error}") from None
    tool = document.get("tool")
    if isinstance(tool, dict) and "cudascope" in tool and (shared or len(document) == 1):
        if not isinstance(tool["cudascope"], dict):
            raise CudascopeError(f"{file}: `tool.cudascope` must be a table")
        return tool["cudascope"]
    return None if shared else document


def _build(table: dict[str, Any], file: Path, below: Sequence[str]) -> Config:
    """`below` leads from the folder that the config's globs start at to the scanned one."""
    raw = _validate(table, file)

    def globs(patterns: Iterable[str]) -> tuple[str, ...]:
        return tuple(_rebase(pattern, below, file.parent) for pattern in patterns)

    entries = (PurePosixPath(_from_config(entry, file.parent).lstrip("/")) for entry in raw.entries)
    scanned = PurePosixPath(*below)
    settings = Settings(
        targets=raw.targets,
        all=raw.all,
        entries=tuple(
            str(entry.relative_to(scanned)) for entry in entries if entry.is_relative_to(scanned)
        )
        if below
        else raw.entries,
        include=globs(raw.include),
        exclude=globs(raw.exclude),
        scopes={scope: globs(value) for scope, value in asdict(raw.scope).items() if value},
        defines={name: _macro_value(value) for name, value in raw.defines.items()},
        ported={
            family: Ported(files=globs(each.files), kernels=each.kernels, detect=each.detect)
            for family, each in raw.ported.items()
        },
        done=tuple(Done(**asdict(record)) for record in raw.done),
        select=raw.select,
        ignore=raw.ignore,
        launch_wrappers=tuple(Wrapper(**asdict(wrapper)) for wrapper in raw.launch_wrappers),
        copy_wrappers=tuple(Wrapper(**asdict(wrapper)) for wrapper in raw.copy_wrappers),
        compile_commands=file.parent / raw.compile_commands if raw.compile_commands else None,
        cost_model=file.parent / raw.cost_model if raw.cost_model else None,
        baseline=file.parent / raw.baseline if raw.baseline else None,
    )
    every = chain(settings.include, settings.exclude, *settings.scopes.values())
    settings = replace(settings, config_globs=tuple(every))
    return Config(settings, raw.fail_on, raw.min_confidence)


def _validate(table: dict[str, Any], file: Path) -> _File:
    version = table.get("version")
    if isinstance(version, int) and version > VERSION:
        message = f"{file}: `version` is {version}; this cudascope reads up to {VERSION}"
        raise CudascopeError(message, "Upgrade cudascope.")
    try:
        raw = msgspec.convert(table, _File)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise _explain(str(error), file) from None
    for name, value in raw.defines.items():
        if not isinstance(value, str | int | float):
            message = f"{file}: `defines.{name}` must be a string, a number, true or false"
            raise CudascopeError(message)
        if not MACRO_NAME.fullmatch(name):
            raise CudascopeError(f"{file}: `defines`: `{name}` is not a macro name")
    check_rule_names(raw.select, f"{file}: `select`")
    check_rule_names(raw.ignore, f"{file}: `ignore`")
    _check_progress(raw, file)
    if "targets" in table:
        from cudascope.targets import load_targets

        try:
            load_targets(raw.targets)
        except CudascopeError as error:
            raise CudascopeError(f"{file}: `targets`: {error}", error.hint) from None
    return raw


def _check_progress(raw: _File, file: Path) -> None:
    if not (raw.ported or raw.done):
        return
    from cudascope.targets import TARGET_NAMES

    for key, names in (("ported", raw.ported), ("done", [each.target for each in raw.done])):
        for name in names:
            if name not in TARGET_NAMES:
                hint = suggest(name, TARGET_NAMES, "Name a target without its hardware, as `hip`.")
                raise CudascopeError(f"{file}: `{key}`: `{name}` is no target", hint)
    for (target, item), count in Counter((each.target, each.item) for each in raw.done).items():
        if count > 1:
            message = f"{file}: `done` has `{item}` twice for {target}"
            raise CudascopeError(message, "Add its weeks up in one entry.")


def _explain(error: str, file: Path) -> CudascopeError:
    """Reword msgspec's message for someone who wrote TOML, and suggest the nearest valid name."""
    problem, _, place = error.partition(" - at `$")
    key = place.strip(".`").removesuffix("[...]")
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        valid = [field.encode_name for field in fields(_TABLES[key.partition("[")[0]])]
        hint = suggest(unknown[1], valid)
        if key and unknown[1] in (field.encode_name for field in fields(_File)):
            hint = f"Move `{unknown[1]}` above the first [table] heading."
        return CudascopeError(f"{file}: unknown key `{key}{'.' if key else ''}{unknown[1]}`", hint)
    if invalid := re.fullmatch(r"Invalid enum value ['\"](.*)['\"]", problem, re.DOTALL):
        hint = suggest(invalid[1], map(str, _CHOICES[key.rpartition(".")[2]]))
        return CudascopeError(f"{file}: `{key}` can't be `{invalid[1]}`", hint)
    hint = 'Put the value in brackets: ["value"].' if "`array`, got `str`" in problem else ""
    problem = problem.replace("`object`", "`table`").replace(" | null", "")
    problem = problem.replace("Object missing required field", "missing the key")
    return CudascopeError(f"{file}: `{key}`: {problem[:1].lower()}{problem[1:]}", hint)


def _macro_value(value: str | float | bool) -> str | None:
    return None if value is False else "1" if value is True else str(value)


def _from_config(glob: str, top: Path) -> str:
    """A glob or a path in its plain form, from the config's folder."""
    return (from_folder(glob, top) if Path(glob).is_absolute() else None) or tidy(glob)


def _rebase(pattern: str, below: Sequence[str], top: Path) -> str:
    """A gitignore-style glob, as seen from a subfolder of `top`."""
    if not below:
        return pattern
    if pattern.startswith("!"):
        return "!" + _rebase(pattern[1:], below, top)
    pattern = _from_config(pattern, top)
    slash = "/" if pattern.endswith("/") else ""
    parts = pattern.strip("/").split("/")
    if "/" not in pattern.rstrip("/"):
        return "**" if any(fnmatchcase(folder, parts[0]) for folder in below) else pattern
    for folder in below:
        if not parts or parts[0] == "**":
            break
        if not fnmatchcase(folder, parts.pop(0)):
            # It matches nothing here. Dropping it could empty `include`, which means everything.
            return NO_FILE
    return "/" + "/".join(parts) + slash if parts else "**"
