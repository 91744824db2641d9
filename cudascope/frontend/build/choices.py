"""Works out which platforms the branches of a build's `if` are for.

A `not-for` note spans what its target never runs. A `cuda-only` note spans what a build for any
other target would leave out, if there were such a build.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from cudascope.model.grammars import grammar
from cudascope.model.index import Note

_PLATFORMS = {w: name for name, words in grammar("build")["platforms"].items() for w in words}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_JOINER = re.compile(r"\b(?:and|or|AND|OR)\b")
_OR = re.compile(r"\b(?:or|OR)\b")
_NEGATION = re.compile(
    r"""(?x) \b(?:not|NOT|ifneq|ifndef|None|False|false|FALSE|OFF|off|no)\b | !=
    | (?:,|==|EQUAL)\s*+(?:0|"0"|'0'|""|'')\s*+\)?\s*+$ | ,\s*+\)\s*+$ | \(\s*+,"""
)
#: A default in a look-up says nothing of the test around it.
_DEFAULT = re.compile(r"(\.get|getenv|getattr)(\([^()]*),[^(),]*\)")
_CUDA = "cuda"
_MAX_NAMES = 200


class Clause(NamedTuple):
    """`test` is "" for an `else`. `refuses` is set where all that it does is to fail."""

    test: str
    at: int
    end: int
    refuses: bool = False


def stances(test: str) -> dict[str, bool]:
    """For each platform that a test names, whether it holds there."""
    found: dict[str, bool] = {}
    for term in _JOINER.split(_DEFAULT.sub(r"\1\2)", test[:2000])):
        holds = len(_NEGATION.findall(term.strip())) % 2 == 0
        for word in _WORD.findall(term):
            if platform := _PLATFORMS.get(word.lower()):
                found[platform] = found.get(platform, False) or holds
    return found


def inherited_notes(
    text: str, parts: Mapping[str, list[tuple[int, int]]], guards: Sequence[Note]
) -> Iterator[Note]:
    """What is used only under a guard is under it too. `parts` has each name's own spans."""
    for name, spans in list(parts.items())[:_MAX_NAMES] if guards else ():
        places = (match.start() for match in re.finditer(rf"\b{re.escape(name)}\b", text))
        uses = [at for at in places if not any(start <= at < end for start, end in spans)]
        around = [{(g.kind, g.value) for g in guards if g.at <= at < g.end} for at in uses]
        for kind, value in sorted(set.intersection(*around)) if around else ():
            yield from (Note(kind, value, *span) for span in spans)


def choice_notes(clauses: Sequence[Clause]) -> Iterator[Note]:
    """For the clauses of one `if`, in order."""
    taken: set[str] = set()
    is_cuda_left = False
    for clause in clauses:
        own = stances(clause.test)
        is_narrowing = not _OR.search(clause.test)
        excluded = taken | {name for name, holds in own.items() if not holds and is_narrowing}
        for family in sorted(excluded - {_CUDA}):
            yield Note("not-for", family, clause.at, clause.end)
        chosen = {name for name, holds in own.items() if holds}
        if is_cuda_left or (chosen == {_CUDA} and is_narrowing):
            yield Note("cuda-only", "", clause.at, clause.end)
        if not clause.refuses:
            taken |= chosen
            is_cuda_left |= own.get(_CUDA) is False
