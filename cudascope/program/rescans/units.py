"""Compares a file's unit with the one that it had at the last scan."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile, zip_longest
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import astuple, replace

from cudascope.frontend import lines
from cudascope.model.index import Definition, Kind, Unit
from cudascope.program.files import WHOLE
from cudascope.program.preprocessor.branch_index import BranchIndex
from cudascope.program.preprocessor.macro_expansion import writers_in

FUNCTIONS = (Kind.FUNCTION, Kind.PROTOTYPE)
_SAID = attrgetter("kind", "name", "scope", "header", "template", "mentions")


class Declaration(NamedTuple):
    """The parts of a definition that name lookup reads. `top` is its outermost class, or itself."""

    top: str
    kind: Kind
    name: str
    scope: str
    #: Tells apart the members of a file's several specialisations of one class.
    form: int
    header: str
    template: str
    names: str


def first_difference(old: Unit, new: Unit) -> int:
    """The offset up to which two units are alike."""
    if (old.language, old.is_hip) != (new.language, new.is_hip):
        return 0
    found = [WHOLE]
    for one, other in zip_longest(old.definitions, new.definitions):
        if not (one and other and astuple(one) == astuple(other)):
            found += (each.start for each in (one, other) if each)
    for was, now in zip(old.branches, new.branches, strict=False):
        if was != now:
            # A header's guard ends elsewhere after any edit.
            is_resized = was == replace(now, end=was.end)
            found += (was.end, now.end) if is_resized else (was.at, now.at)
    common = min(len(old.branches), len(new.branches))
    found += (each.at for each in (*old.branches[common:], *new.branches[common:]))
    for part in ("notes", "respellings"):
        found += (each.at for each in {*getattr(old, part)} ^ {*getattr(new, part)})
    found += {*lines.unpack(old.line_starts)} ^ {*lines.unpack(new.line_starts)}
    return max(min(found), 0)


def between_common_ends(
    old: Sequence[Definition], new: Sequence[Definition]
) -> tuple[Sequence[Definition], Sequence[Definition]]:
    """Of each list, what is left once those that say the same are taken from both ends."""

    def common(pairs: Iterable[tuple[Definition, Definition]]) -> int:
        return sum(1 for _ in takewhile(lambda pair: _SAID(pair[0]) == _SAID(pair[1]), pairs))

    first = common(zip(old, new, strict=False))
    last = common(zip(old[first:][::-1], new[first:][::-1], strict=False))
    return old[first : len(old) - last], new[first : len(new) - last]


def directives(unit: Unit, far_reaching: set[str], writers: frozenset[str]) -> object:
    """What a file does to the preprocessor and to the lookup of any name, without offsets."""
    edges, branches = BranchIndex(unit.branches), unit.branches
    undefined = (n for n in unit.notes if n.kind == "undef" and n.value in far_reaching)
    found: list[tuple[int, object]] = [(note.at, note.value) for note in undefined]
    for each in unit.definitions:
        if (each.kind is Kind.MACRO and each.name in far_reaching) or writers_in(each, writers):
            found.append((each.at, (each.kind, each.name, each.scope, each.header, each.text)))
    around: set[int] = set()
    for at, _ in found:
        index = edges.branch_at(at)
        while index >= 0 and index not in around:
            around.add(index)
            branch = branches[index]
            index = branch.previous if branch.previous >= 0 else branch.parent
    for branch in map(branches.__getitem__, sorted(around)):
        found += [(branch.at, (branch.test, branch.previous < 0)), (branch.end - 1, None)]
    return [what for _, what in sorted(found, key=lambda each: each[0])], unit.opens


def declarations(definitions: Iterable[Definition]) -> Iterator[Declaration]:
    forms: Counter[str] = Counter()
    tops: dict[str, str] = {}
    for each in definitions:
        top = tops.get(each.scope, each.name) if each.name else ""
        kind, name, scope = each.kind, each.name, each.scope
        yield Declaration(
            top, kind, name, scope, forms[scope], each.header, each.template, _names(each)
        )
        if kind is Kind.TYPE:
            qualified = f"{scope}::{name}" if scope else name
            tops[qualified] = top
            forms[qualified] += 1


def _names(definition: Definition) -> str:
    if definition.kind is Kind.ALIAS:
        return definition.text
    if definition.kind in FUNCTIONS:
        # A free operator belongs to the classes in its head.
        is_operator = definition.name.startswith("operator")
        return definition.text.partition("{")[0] if is_operator else ""
    return " ".join(word for word in definition.mentions.split() if not word[0].isdigit())


def differences(was: list[Declaration], now: list[Declaration]) -> Iterator[tuple[str, set[Kind]]]:
    """The names outside classes whose declarations differ, each with the kinds among those."""
    sides: dict[str, tuple[list[Declaration], ...]] = defaultdict(lambda: ([], []))
    for side, found in enumerate((was, now)):
        for each in found:
            sides[each.top][side].append(each)
    for name, (one, other) in sides.items():
        if name and one != other:
            yield name, {each.kind for each in (*one, *other)}
