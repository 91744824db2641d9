"""Finds NVIDIA-only packages among a Python project's requirements.

A `package` note's value is the package's key in grammars/packages.toml. An `optional` note spans
what the project can be installed or run without, and its value names the extra, if there is one.
"""

import re
from collections.abc import Iterator
from fnmatch import translate

from cudascope.frontend.build.words import build_unit
from cudascope.model.grammars import grammar
from cudascope.model.index import Note, Unit

_DISTRIBUTIONS = [
    (key, re.compile("|".join(map(translate, package["distributions"]))))
    for key, package in grammar("packages")["packages"].items()
]
_REQUIREMENT = re.compile(
    r"\s*+(?:[\w-]++::)?([A-Za-z][\w.-]*+)\s*+(?:\[([\w\s,.-]*+)\])?\s*+(?=[=<>~!@;(]|$)([^;]*+)(.*)"
)
_LOCATION = re.compile(r"#egg=([\w.-]++)|/(\w++)-\d[^/\s]*\.whl\b")
_LOCAL_VERSION = re.compile(r"\+(cu\w++)")
_CUDA_INDEX = re.compile(r"download\.pytorch\.org/whl/(?:nightly/)?cu\d")
_NOT_ON_MACOS = re.compile(r"""(?i)!=\s*["']darwin|==\s*["'](?:linux|win)""")
_COMMENT = re.compile(r"(?<!\S)#[^\n]*+")
_LINE = re.compile(r"[^\n]++")
_SECTION = re.compile(r"\[+([^\]]*+)\]+\s*+$")
_KEY = re.compile(r"""["']?([\w.-]++)["']?\s*+=(?!=)""")
_STRING = re.compile(r""""([^"\n]*+)"|'([^'\n]*+)'""")
_INSTALL = re.compile(r"\b(?:pip3?|conda|mamba)\s++install\s([^;&|]*+)")
_REQUIRED_KEYS = ("dependencies", "requires", "install_requires")
_PACKAGE_TABLES = ("tool.poetry.dependencies", "packages", "pypi-dependencies")
_EXTRA_TABLES = ("project.optional-dependencies", "options.extras_require", "dependency-groups")


def requirement_notes(text: str, at: int) -> Iterator[Note]:
    """For one requirement, such as `jax[cuda12]>=0.4; sys_platform == "linux"`."""
    start, end = at + len(text) - len(text.lstrip()), at + len(text.rstrip())
    spellings, marker = [], ""
    if found := _REQUIREMENT.match(text):
        name, extras, version, marker = found.groups("")
        local = _LOCAL_VERSION.findall(version)
        spellings = [name, *(f"{name}({e.strip()})" for e in extras.split(","))]
        spellings += [f"{name}+{each}" for each in local]
    elif found := _LOCATION.search(text):
        spellings = [found[1] or found[2]]
    spellings += ["pytorch-cuda"] if _CUDA_INDEX.search(text) else []
    plain = [re.sub(r"[_.]", "-", each.lower()) for each in spellings]
    if key := next((k for k, glob in _DISTRIBUTIONS if any(map(glob.match, plain))), ""):
        yield Note("package", key, start, end)
        yield from [Note("not-for", "metal", start, end)] if _NOT_ON_MACOS.search(marker) else ()


def install_notes(command: str, at: int) -> Iterator[Note]:
    """For a shell command that may install packages."""
    for install in _INSTALL.finditer(command):
        for word in re.finditer(r"""[^\s"']++""", install[1]):
            yield from requirement_notes(word[0], at + install.start(1) + word.start())


def index_requirements(source: str, language: str) -> Unit:
    """A requirements file for pip or an environment for conda, with a package on each line."""
    notes = list(_comments(source))
    for line in _lines(source):
        item = re.match(r"\s*+(?:-\s++)?", line[0])
        start = item.end() if item else 0
        notes += requirement_notes(line[0][start:].rstrip(" \\"), line.start() + start)
    return build_unit(source, language, notes)


def index_manifest(source: str, language: str) -> Unit:
    """A pyproject.toml, a Pipfile or a setup.cfg. A parser for them would give no lines."""
    notes = list(_comments(source))
    section = key = ""
    for line in _lines(source):
        if header := _SECTION.match(line[0]):
            section, key = header[1].strip(), ""
            continue
        assigned = _KEY.match(line[0])
        key, start = (assigned[1], assigned.end()) if assigned else (key, 0)
        is_main = section in ("project", "build-system", "options") and key in _REQUIRED_KEYS
        found: list[Note] = []
        if section.endswith(_PACKAGE_TABLES) and assigned and "dev" not in section:
            local = "".join(f"=={each[0]}" for each in _LOCAL_VERSION.finditer(line[0]))
            found = [_on(line, note) for note in requirement_notes(key + local, 0)]
        elif section.startswith("options") and (is_main or section in _EXTRA_TABLES):
            found = list(requirement_notes(line[0][start:], line.start() + start))
        elif is_main or section in _EXTRA_TABLES:
            for string in _STRING.finditer(line[0], start):
                found += requirement_notes(string[0][1:-1], line.start() + string.start() + 1)
        is_extra = section in _EXTRA_TABLES or re.search(r"optional\s*=\s*true", line[0])
        notes += [*found, Note("optional", key, *line.span())] if found and is_extra else found
    return build_unit(source, language, notes)


def _on(line: re.Match[str], note: Note) -> Note:
    return Note(note.kind, note.value, line.start(), line.start() + len(line[0].rstrip()))


def _lines(source: str) -> Iterator[re.Match[str]]:
    return _LINE.finditer(_COMMENT.sub(lambda comment: " " * len(comment[0]), source))


def _comments(source: str) -> Iterator[Note]:
    found = _COMMENT.finditer(source)
    return (Note("comment", each[0], *each.span()) for each in found if "cudascope:" in each[0])
