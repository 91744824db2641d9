"""The compatibility header: its text, its place, and the lines that include it."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import cache, partial
from typing import NamedTuple

from cudascope.fixes.source import Source
from cudascope.frontend.views.hip import conditional_spans
from cudascope.model.fix import COMPAT_HEADER, Edit, is_compat_header
from cudascope.model.grammars import grammar
from cudascope.program.files import File
from cudascope.program.preprocessor.includes import distance
from cudascope.sources.kinds import SIDE_SCOPES

_DATA = grammar("compat")
#: The test for AMD's platform. Before any header of HIP's, a bare clang defines only `__HIP__`.
AMD: str = _DATA["amd"]
#: What an `#include` can name in any encoding, and for any compiler.
_PLAIN_PATH = re.compile(r"[\w ./+@=,()-]+", re.ASCII)
_OPENING = re.compile(r"[ \t]*#[ \t]*(?:include\b|pragma[ \t]+once\b)")


class Part(NamedTuple):
    """A piece of the header, behind a `guard` of its own so that two headers can meet."""

    guard: str
    about: str
    text: str
    needs: tuple[str, ...] = ()
    review: str = ""

    def __str__(self) -> str:
        defines = "" if f"#define {self.guard}" in self.text else f"#define {self.guard}\n"
        text = self.text.replace("@AMD@", AMD)
        return f"\n// {self.about}\n#ifndef {self.guard}\n{defines}{text}#endif\n"


def renamed(function: str) -> str:
    """The header's name for a function that HIP has for some uses only."""
    return f"compat_{function.lstrip('_')}"


@cache
def parts() -> dict[str, Part]:
    """By each name that the header can provide."""
    found: dict[str, Part] = {}
    for guard, part in _DATA["parts"].items():
        needs, review = tuple(part.get("needs", ())), part.get("review", "")
        found |= dict.fromkeys(
            part["names"], Part(guard, part["about"], part["text"], needs, review)
        )
    for name, macro in _DATA["stand_ins"].items():
        found[name] = Part(name, f"HIP has no `{name}`.", f"#if @AMD@\n#define {macro}\n#endif\n")
    for stem, (lane, overflow, value) in _DATA["packed"].items():
        for count, size in ((4, "char"), (2, "short")):
            name, second = f"__{stem}{count}", "b" if re.search(r"\bb\b", value) else ""
            call = (
                f"compat_packed<{lane} {size}, compat_{overflow}>( \\\n"
                f"  __VA_ARGS__,{'' if second else ' 0,'} [](int a, int {second}) "
                f"{{ return {value}; }})"
            )
            text = f"#ifdef __HIP__\n#define {name}(...) {call}\n#endif\n"
            found[name] = Part(name, f"HIP has no `{name}`.", text, ("compat_packed",))
    for function, meaning in _DATA["renamed"].items():
        name = renamed(function)
        text = f"#if @AMD@\n#define {name}{meaning}\n#else\n#define {name} {function}\n#endif\n"
        found[name] = Part(name, f"HIP's `{function}` doesn't serve every call.", text)
    return found


def addition(names: Iterable[str], old: str | None) -> str:
    """What a header lacks for some names. `old` is its text, or None if it is new."""
    wanted: dict[Part, None] = {}
    order = list(parts())
    for name in sorted(set(names), key=order.index):
        wanted |= dict.fromkeys(parts()[each] for each in (*parts()[name].needs, name))
    defined = set(re.findall(r"#[ \t]*define[ \t]+(\w+)", old or ""))
    text = "".join(str(part) for part in wanted if part.guard not in defined)
    if old is None:
        return f"{_DATA['preamble']}{text}"
    return f"\n{text}" if text and old and not old.endswith("\n") else text


def header_for(file: File, existing: Collection[str], new: str) -> str:
    """The path of the header that a file is to include: the nearest that exists, or the new one."""
    folder = posixpath.dirname(file.path)
    path = min(existing, key=partial(distance, file.path), default=new)
    is_plain = _PLAIN_PATH.fullmatch(posixpath.relpath(f"/{path}", f"/{folder}"))
    return path if is_plain else posixpath.join(folder, COMPAT_HEADER)


def new_header(users: Collection[File]) -> str:
    """Beside the headers that use it, public ones first, so that it is installed with them."""
    users = [each for each in users if each.scope not in SIDE_SCOPES] or users
    headers = [each for each in users if not each.is_compiled_alone]
    public = [each for each in headers if "/include/" in f"/{each.path}"]
    folders = Counter(sorted(posixpath.dirname(each.path) for each in public or headers or users))
    common = posixpath.commonpath(list(folders))
    return posixpath.join(
        common if common in folders else folders.most_common(1)[0][0], COMPAT_HEADER
    )


def inclusion(source: Source, header: str, first_use: int) -> Iterator[Edit]:
    """The line that includes the header, unless the file has it. Its path needs no `-I`."""
    unit = source.file.unit
    path = posixpath.relpath(f"/{header}", posixpath.dirname(f"/{source.file.path}"))
    spans = conditional_spans(unit.branches)
    for each in unit.includes:
        is_hidden = any(at < each.at < end and not at < first_use < end for at, end in spans)
        is_it = is_compat_header(each.path) and posixpath.normpath(each.path) == path
        if is_it and each.at < first_use and not is_hidden:
            return
    yield from source.add_lines(include_offset(source, first_use), [f'#include "{path}"'])


def include_offset(source: Source, first_use: int) -> int:
    """After the includes at the top, or else after the include guard or the opening comment."""
    code, branches = source.code, source.file.unit.branches
    spans = conditional_spans(branches)
    guards = {source.line_end(each.at) for each in branches if each.test == "1"}
    best = after_comment = at = 0
    is_opening = True
    while at < len(code) and (end := source.line_end(at)) <= source.line_start(first_use):
        line = code[at:end].strip()
        if line and not line.startswith("#"):
            break
        is_opening &= not line
        if is_opening and not source.text[at:end].strip():
            after_comment = after_comment or end
        is_conditional = any(start <= end - 1 < stop for start, stop in spans)
        if not is_conditional and (_OPENING.match(line) or (at in guards and "define" in line)):
            best = end
        at = end
    return best or after_comment
