"""Comments of the form `cudascope: ignore[rule-or-category] reason`."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches

from msgspec import Struct

from cudascope.assess.triage.fingerprints import uses_hash_comments
from cudascope.model.hazard import CATEGORIES, Rule
from cudascope.model.location import Location
from cudascope.model.suggestions import suggest
from cudascope.model.triage import BadSuppression

_VERBS = ("ignore", "ignore-file")
_OTHER_TOOLS_VERBS = ("disable", "off", "noqa", "nolint", "skip", "suppress", "allow")
_USAGE = "This hides nothing. Write `cudascope: ignore[rule-or-category] reason`."
#: The most lines of one statement that a comment covers, in each direction.
_MAX_LINES = 40

_DIRECTIVE = re.compile(r"cudascope:\s*([\w-]+)[ \t]*(\[[^\]\n]*\]?)?")
_C_NOISE = re.compile(r'"(?:[^"\\]|\\.)*"|//.*|/\*.*?(?:\*/|$)|^\s*\*(?:\s.*|/|$)')
_HASH_NOISE = re.compile(r'"(?:[^"\\]|\\.)*"|(?:^\s*//|#(?!define|include|if|elif)).*')
_CONTINUES = ("=", "+", "-", "*", "/", "%", "&", "|", "^", "?", "<<", ">>>")
_CONTINUATION = ("+ ", "- ", "* ", "/ ", "% ", "& ", "&&", "|", "? ", "<<", ".")


class _Suppression(Struct, eq=False):
    comment: Location
    name: str
    used: bool = False


class Suppressions:
    """The suppressions of a scan. It remembers which were used, to report the rest."""

    def __init__(
        self,
        comments: Iterable[tuple[Location, str]],
        rules: Mapping[str, Rule],
        lines: Callable[[str], Sequence[str]],
    ) -> None:
        self._names = sorted({*rules, *CATEGORIES})
        self._bad: list[BadSuppression] = []
        self._all: list[_Suppression] = []
        # Line 0 holds those for the whole file.
        self._by_line: dict[tuple[str, int], list[_Suppression]] = defaultdict(list)
        for comment, text in comments:
            for verb, name in self._read(comment, text):
                suppression = _Suppression(comment, name)
                self._all.append(suppression)
                covered = _covered(comment, lines(comment.file)) if verb == "ignore" else (0,)
                for line in covered:
                    self._by_line[comment.file, line].append(suppression)

    def __bool__(self) -> bool:
        return bool(self._all)

    def claim(self, rule: str, category: str, location: Location) -> bool:
        """Whether a hazard is suppressed. Every suppression that names it counts as used."""
        claimed = False
        for line in (location.line, 0):
            for suppression in self._by_line.get((location.file, line), ()):
                if suppression.name in (rule, category):
                    suppression.used = claimed = True
        return claimed

    def bad(self) -> tuple[BadSuppression, ...]:
        stale = (
            BadSuppression(s.comment, "stale", f"`{s.name}` finds nothing here. Remove it.")
            for s in self._all
            if not s.used
        )
        return tuple(sorted({*self._bad, *stale}))

    def _read(self, comment: Location, text: str) -> Iterator[tuple[str, str]]:
        for match in _DIRECTIVE.finditer(text):
            verb, listed = match[1], match[2] or ""
            names = listed.strip("[]").replace(",", " ").split()
            if verb not in _VERBS or not names or not listed.endswith("]"):
                # Prose may mention the tool too, so only near misses are reported.
                if listed or get_close_matches(verb.lower(), _VERBS + _OTHER_TOOLS_VERBS, 1, 0.75):
                    self._bad.append(BadSuppression(comment, "malformed", _USAGE))
                continue
            for name in names:
                if name in self._names:
                    yield verb, name
                    continue
                hint = suggest(name, self._names, "`cudascope rules` lists them.")
                message = f"`{name}` is no rule or category. {hint}"
                self._bad.append(BadSuppression(comment, "unknown", message))


def _covered(comment: Location, lines: Sequence[str]) -> range:
    """The lines of the statement beside a comment or, if it stands alone, after it."""
    noise = _HASH_NOISE if uses_hash_comments(comment.file) else _C_NOISE

    def code(line: int) -> str:
        text = lines[line - 1] if 1 <= line <= len(lines) else ""
        return noise.sub(lambda m: '""' if m[0].startswith('"') else "", text).strip(" \t\\")

    def runs_on(line: int) -> bool:
        return code(line).endswith(_CONTINUES) or code(line + 1).startswith(_CONTINUATION)

    def opened(line: int) -> int:
        text = code(line)
        return sum(map(text.count, "([")) - sum(map(text.count, ")]"))

    first = comment.line
    if not code(first):
        start = max(comment.end_line, first)
        first = next((n for n in range(start, start + _MAX_LINES) if code(n)), first)
    last, depth = first, opened(first)
    floor, ceiling = max(first - _MAX_LINES, 1), min(first + _MAX_LINES, len(lines))
    while first > floor and (depth < 0 or runs_on(first - 1)):
        first -= 1
        depth += opened(first)
    # An open brace starts a lambda's body, whose statements need comments of their own.
    while last < ceiling and (depth > 0 or runs_on(last)) and not code(last).endswith("{"):
        last += 1
        depth += opened(last)
    return range(first, last + 1)
