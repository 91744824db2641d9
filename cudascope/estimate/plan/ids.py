"""An item's id says which work it covers, so it keeps its meaning when the plan is cut anew.

An id is a kind of work, then perhaps a place or a range of places, then perhaps a part:
`host`, `kernels:src/a.cu~f.cu`, `tune:src/a.cu::gemm#1/2`. A range's end lies beside its start,
unless it begins with a slash.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

#: A path's components, and then perhaps `::` and a kernel or a rule. A library's is its id.
Place: TypeAlias = tuple[str, ...]

MAX_PARTS = 99
_PART = re.compile(r"#([1-9]\d?)/([1-9]\d?)\Z")


class Part(NamedTuple):
    number: int = 1
    of: int = 1

    @property
    def suffix(self) -> str:
        return f"#{self.number}/{self.of}" * (self.of > 1)


def place(file: str, name: str = "") -> Place:
    return (*file.split("/"), f"::{name}") if name else tuple(file.split("/"))


def spell(kind: str, first: Place, last: Place) -> str:
    if not first:
        return kind
    if first == last:
        return f"{kind}:{_text(first)}"
    end = last[-1] if first[:-1] == last[:-1] else f"/{_text(last)}"
    return f"{kind}:{_text(first)}~{end}"


def without_part(id: str) -> tuple[str, Part]:
    found = _PART.search(id)
    if not found or int(found[1]) > int(found[2]):
        return id, Part()
    return id[: found.start()], Part(int(found[1]), int(found[2]))


def covered(id: str, kind: str, places: Sequence[Place]) -> list[Place]:
    """Those of one kind's places that an id without a part stands for."""
    if id == kind:
        return list(places)
    if not id.startswith(f"{kind}:"):
        return []
    text = id.removeprefix(f"{kind}:")
    start, _, end = text.partition("~")
    first = _parse(start)
    last = _parse(end[1:]) if end.startswith("/") else (*first[:-1], end)
    # A name may hold a tilde of its own.
    for low, high in ((_parse(text), _parse(text)), (first, last)):
        if found := [each for each in places if low <= each and each[: len(high)] <= high]:
            return found
    return []


def _text(where: Place) -> str:
    return "/".join(where).replace("/::", "::")


def _parse(text: str) -> Place:
    file, _, name = text.partition("::")
    return place(file, name)
