"""Works out what an edit can change besides its own file, by comparing the file's two units.

Name lookups are not recorded as reads. So a changed declaration invalidates every file that names
it, or that names an alias, a variable or a class that leads to it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import takewhile
from operator import attrgetter
from typing import NamedTuple

from cudascope.incremental.snapshot import Edits
from cudascope.model.grammars import grammar
from cudascope.model.index import Definition, Kind, Unit
from cudascope.program.files import File, Symbol
from cudascope.program.preprocessor.branch_index import BranchIndex
from cudascope.program.preprocessor.macro_expansion import writers_in
from cudascope.program.program import Program
from cudascope.program.resolve.declarations import is_declaration
from cudascope.program.word_index import words_in

#: A macro may stand for a base class.
_TYPES = (Kind.TYPE, Kind.ALIAS, Kind.MACRO)
_FUNCTIONS = (Kind.FUNCTION, Kind.PROTOTYPE)
_SAID = attrgetter("kind", "name", "scope", "header", "template", "mentions")
#: With more users of a change than this, next to nothing would be left to reuse.
_MAX_USERS = 20_000


class _Declaration(NamedTuple):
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


class _Change(NamedTuple):
    """A name whose meaning may have changed, in the files that are compiled with `file`.

    If `file` is None, the meaning may have changed in every file.
    """

    name: str
    file: File | None
    is_type: bool


def far_reaching_macros(program: Program) -> set[str]:
    """The macros that can change code which doesn't mention them, as through an `#if`."""
    keywords = grammar("cuda")["words"]["keywords"]
    return program.conditions.deciding.union(program.specifiers.spellers(), keywords)


def find_edits(
    program: Program, before: Mapping[File, Unit], far_reaching: set[str]
) -> Edits | None:
    """What the change from each file's old unit invalidates, or None if that may be anything."""
    edits, changes = Edits(), []
    for file, old in before.items():
        new = file.unit
        one, other = (_directives(each, far_reaching, program.writers) for each in (old, new))
        if one != other:
            return None
        edits.files.add(file.id)
        was, now = list(_declarations(old)), list(_declarations(new))
        if was == now:
            for a, b in zip(old.definitions, new.definitions, strict=True):
                edits.words.update(_words({*a.mentions.split()} ^ {*b.mentions.split()}))
            continue
        edits.renumbered.add(file.id)
        for each in _between_common_ends(old.definitions, new.definitions):
            edits.words.update(_words([each.name, *each.mentions.split()]))
        for name, kinds in _differences(was, now):
            if name.startswith("operator"):
                # An operator is used without being named, so its users can't be listed.
                return None
            changes.append(_Change(name, file, not kinds.isdisjoint(_TYPES)))
        # A word in capitals that is defined nowhere, not even as a member, passes for a specifier.
        for name in {each.name for each in was} ^ {each.name for each in now}:
            if name.isupper() and all(each.file in before for each in program.named(name)):
                changes.append(_Change(name, None, False))
    return edits if _invalidate_users(program, changes, edits) else None


def _between_common_ends(
    old: Sequence[Definition], new: Sequence[Definition]
) -> Iterator[Definition]:
    def common(pairs: Iterable[tuple[Definition, Definition]]) -> int:
        return sum(1 for _ in takewhile(lambda pair: _SAID(pair[0]) == _SAID(pair[1]), pairs))

    first = common(zip(old, new, strict=False))
    last = common(zip(old[first:][::-1], new[first:][::-1], strict=False))
    return (each for side in (old, new) for each in side[first : len(side) - last])


def _directives(unit: Unit, far_reaching: set[str], writers: frozenset[str]) -> object:
    """What a file does to the preprocessor and to the lookup of any name, without offsets."""
    edges, branches = BranchIndex(unit.branches), unit.branches
    found: list[tuple[int, object]] = [(i.at, (i.path, i.quoted)) for i in unit.includes]
    found += [(n.at, n.value) for n in unit.notes if n.kind == "undef" and n.value in far_reaching]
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


def _declarations(unit: Unit) -> Iterator[_Declaration]:
    forms: Counter[str] = Counter()
    tops: dict[str, str] = {}
    for each in unit.definitions:
        top = tops.get(each.scope, each.name) if each.name else ""
        kind, name, scope = each.kind, each.name, each.scope
        yield _Declaration(
            top, kind, name, scope, forms[scope], each.header, each.template, _names(each)
        )
        if kind is Kind.TYPE:
            qualified = f"{scope}::{name}" if scope else name
            tops[qualified] = top
            forms[qualified] += 1


def _names(definition: Definition) -> str:
    if definition.kind is Kind.ALIAS:
        return definition.text
    if definition.kind in _FUNCTIONS:
        # A free operator belongs to the classes in its head.
        is_operator = definition.name.startswith("operator")
        return definition.text.partition("{")[0] if is_operator else ""
    return " ".join(word for word in definition.mentions.split() if not word[0].isdigit())


def _differences(
    was: list[_Declaration], now: list[_Declaration]
) -> Iterator[tuple[str, set[Kind]]]:
    sides: dict[str, tuple[list[_Declaration], ...]] = defaultdict(lambda: ([], []))
    for side, declarations in enumerate((was, now)):
        for each in declarations:
            sides[each.top][side].append(each)
    for name, (one, other) in sides.items():
        if name and one != other:
            yield name, {each.kind for each in (*one, *other)}


def _invalidate_users(program: Program, pending: list[_Change], edits: Edits) -> bool:
    """Invalidates the users of each change. Returns False if they are too many, or unknown."""
    seen, budget = set(pending), _MAX_USERS
    marked: set[Symbol] = set()
    while pending:
        name, file, is_type = pending.pop()
        edits.words.add(name)
        namesakes = program.named(name)
        is_type = is_type or any(each.kind in _TYPES for each in namesakes)
        near = program.includes.around[file] if file else -1
        for user in program.mentions.among([name]).union(namesakes):
            is_linked = user.name == name and is_declaration(user)
            # A macro's words are looked up where it is used.
            if not (near & user.file.bit or is_linked or user.kind is Kind.MACRO):
                continue
            if (budget := budget - 1) < 0:
                return False
            edits.files.add(user.file.id)
            for each in _with_members(program, user, marked):
                edits.words.update(_words(each.untracked_definition.mentions.split()))
            if is_linked or _propagates(user, name, is_type):
                top = user
                while top.owner:
                    top = top.owner
                if file is None and top.name.startswith("operator"):
                    return False
                change = _Change(top.name, user.file, top.kind in _TYPES)
                pending += () if change in seen else (change,)
                seen.add(change)
    return True


def _with_members(program: Program, user: Symbol, seen: set[Symbol]) -> Iterator[Symbol]:
    """A user and, if it is a class, its members, whose names are looked up through its bases."""
    pending = [user]
    while pending:
        if (symbol := pending.pop()) not in seen:
            seen.add(symbol)
            yield symbol
            if symbol.kind is Kind.TYPE and symbol.name:
                pending += program.names.all_members(symbol)


def _propagates(user: Symbol, name: str, is_type: bool) -> bool:
    """Whether a change to `name` also invalidates the users of `user`."""
    if user.kind in _FUNCTIONS:
        return (is_type or name.isupper()) and name in user.untracked_definition.header.split()
    return bool(user.name) and (is_type or user.kind is Kind.ALIAS)


def _words(mentions: Iterable[str]) -> Iterator[str]:
    return (word for mention in mentions for word in words_in(mention))
