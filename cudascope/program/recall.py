"""The work of the last scan, as far as it still holds, and this scan's for the next."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from hashlib import blake2b

from msgspec import Struct

from cudascope.model.index import Unit
from cudascope.program.files import Symbol
from cudascope.program.invalidation import Edits, far_reaching_macros, find_edits
from cudascope.program.ir_cache import Codes
from cudascope.program.program import Program
from cudascope.program.word_index import BY_ID, plain


class Done(Struct, frozen=True, array_like=True, gc=False):
    """A piece of work: a digest of what it was given, its encoded result, and its trace."""

    given: bytes
    result: bytes
    files: list[int]
    words: list[str]
    stems: list[str]
    damaged: list[int]


class Record(Struct):
    """`contents` holds each file's key, by its path. `layout` is a digest of how they fit."""

    contents: dict[str, str] = {}
    layout: bytes = b""
    tables: dict[str, dict[str, bytes]] = {}
    work: dict[str, Done] = {}
    links: bytes = b""
    lowered: Codes = {}


class Recall:
    def __init__(self, program: Program) -> None:
        self._program = program
        self.before = Record()
        self.after = Record()
        self.edits = Edits()
        self._edited_words = ""
        self._unchanged: set[str] = set()

    def resume(
        self, keys: Mapping[str, str], last: Record, unit_of: Callable[[str], Unit | None]
    ) -> None:
        """Takes up the last scan's record, if it fits. `unit_of` finds a unit by its key."""
        files, after = self._program.files, self.after
        after.contents = {file.path: keys[file.path] for file in files}
        far_reaching = far_reaching_macros(self._program)
        after.layout = _layout(self._program, far_reaching)
        self._unchanged = {path for path, _ in after.contents.items() & last.contents.items()}
        if last.layout != after.layout or last.contents.keys() != after.contents.keys():
            return
        before = {}
        for file in files:
            if file.path not in self._unchanged:
                if (unit := unit_of(last.contents[file.path])) is None:
                    return
                before[file] = unit
        if (edits := find_edits(self._program, before, far_reaching)) is not None:
            self.before, self.edits = last, edits
            self._edited_words = plain(" ".join(edits.words))

    @property
    def is_resumed(self) -> bool:
        return bool(self.before.contents)

    def record(self) -> Record:
        self.after.lowered = self._program.lowered.to_keep(self._unchanged)
        return self.after

    def recalled(self, key: str, given: bytes) -> Done | None:
        done, edits = self.before.work.get(key), self.edits
        if done is None or done.given != given or not edits.files.isdisjoint(done.files):
            return None
        has_new_words = any(stem in self._edited_words for stem in done.stems)
        return done if edits.words.isdisjoint(done.words) and not has_new_words else None

    def publish(self, topic: str, table: Mapping[str, object]) -> set[str]:
        """Records facts about the whole program, before any work that reads them is recalled.

        Returns the keys whose values are not the last scan's. Work that noted one is redone,
        and so is work that noted the topic.
        """
        self._program.trace.refuse_in_step()
        if not self.after.contents:
            return set()
        new = self.after.tables[topic] = {key: digest(value) for key, value in table.items()}
        old = self.before.tables.get(topic, {})
        changed = {key for key, _ in old.items() ^ new.items()} if self.is_resumed else set()
        self.edits.words.update(changed, [topic] if changed else [])
        return changed

    def publish_names(self, topic: str, table: Mapping[str, object]) -> None:
        """As `publish`, for facts about names, which concern every file that has the name."""
        program = self._program
        names = self.publish(topic, table)
        if all(name.isidentifier() for name in names):
            named = (symbol for name in names for symbol in program.named(name))
            self.mark(symbol.file.id for symbol in program.mentions.among(names).union(named))
        else:
            # An operator is used without being named.
            self.mark(range(len(program.files)))

    def publish_roles(self, topic: str, roles: Mapping[Symbol, object]) -> None:
        """As `publish_names`. A head tells namesakes apart, and outlasts an edit to the body."""
        table = defaultdict(list)
        for symbol in sorted(roles, key=BY_ID):
            head = symbol.declared.text.partition("{")[0]
            table[symbol.name].append((symbol.file.id, symbol.scope, head, roles[symbol]))
        self.publish_names(topic, table)

    def mark(self, files: Iterable[int]) -> None:
        """Work that read one of these files is redone."""
        self.edits.files.update(files)


def digest(value: object) -> bytes:
    data = value if isinstance(value, bytes) else ascii(value).encode()
    return blake2b(data, digest_size=12).digest()


def _layout(program: Program, far_reaching: set[str]) -> bytes:
    """What any piece of work may rest on without a trace."""
    names = program.names
    files = [(file.scope, file.counted, file.has_cuda) for file in program.files]
    free = {symbol.scope: symbol for named in names.free.values() for symbol in named}
    classes = sorted(scope for scope, symbol in free.items() if names.is_member(symbol))
    written = [
        (
            use.file.id,
            use.declared.text,
            None if definitions is None else [(d.scope, d.start, d.text) for d in definitions],
            expansion.starts,
            [origin.file.id for origin in expansion.origins],
        )
        for use, definitions, expansion in program.written
    ]
    return digest((files, program.includes.resolved, classes, sorted(far_reaching), written))
