"""The index: what exists in one file, whatever the other files hold."""

from enum import IntEnum
from typing import Protocol

from msgspec import Struct

from cudascope.model.build import Step


class Kind(IntEnum):
    FUNCTION = 0
    PROTOTYPE = 1
    MACRO = 2
    TYPE = 3
    ALIAS = 4
    CONSTANT = 5
    VARIABLE = 6
    #: Anything else at file or class level, such as the use of a macro that writes definitions.
    #: Only an explicit instantiation has a `header`.
    OTHER = 7


#: For loops over every definition, since Python 3.11 is slow to look up an enumeration's member.
FUNCTION, PROTOTYPE, MACRO, TYPE, ALIAS, CONSTANT, VARIABLE, OTHER = Kind


class Definition(Struct, frozen=True, eq=False, array_like=True, gc=False):
    """One named thing. Offsets are into its unit's text.

    `scope` is the enclosing namespaces and classes, joined by `::`.
    `header` is the words before a function's name, a type's bases, or a macro's `(parameters)`.
    `template` is the names of its template parameters.
    `mentions` is the distinct names and numbers in it: `a::b` if qualified, `.m` for a member,
    and with a final `(` where called. All three are joined by spaces, which loads quickly.
    `text` is the repaired source from `start` on, kept so that it can be lowered on demand, and
    `code` is the encoded `Code` where that has been done ahead.
    `lines` counts its lines of code. `is_verbatim` is False if it was read from a text that only
    stands for the file's, as where a string's quotes or a template's placeholders were replaced.
    """

    kind: Kind
    name: str
    scope: str
    at: int
    start: int
    end: int
    header: str = ""
    template: str = ""
    mentions: str = ""
    text: str = ""
    code: bytes = b""
    lines: int = 1
    is_verbatim: bool = True


class DefinitionFacts(Protocol):
    """The fields of a `Definition` that rules may read: not its text, nor its encoded IR."""

    @property
    def at(self) -> int: ...
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...
    @property
    def header(self) -> str: ...
    @property
    def template(self) -> str: ...
    @property
    def mentions(self) -> str: ...
    @property
    def lines(self) -> int: ...


class Include(Struct, frozen=True, array_like=True, gc=False):
    path: str
    quoted: bool
    at: int


class Branch(Struct, frozen=True, array_like=True, gc=False):
    """One branch of an `#if`, from its directive at `at` to the next one at `end`.

    `test` is its expression, "" for `#else`. `parent` and `previous` index the unit's branches:
    the one that encloses it and the one before it in the same `#if`, or -1.
    """

    at: int
    end: int
    test: str
    parent: int = -1
    previous: int = -1
    #: Where the directive ends, and whether the branch holds code, or an `#error`.
    body: int = 0
    empty: bool = False
    error: bool = False


class Note(Struct, frozen=True, array_like=True, gc=False):
    """Something seen at a place, outside any IR. `kind` says what, and `value` which."""

    kind: str
    value: str
    at: int
    end: int


class Respelling(Struct, frozen=True, array_like=True, gc=False):
    """CUDA's `name` stands at `at` for the file's `spelling`.

    `shift` is what turns an offset after it into the file's own.
    """

    at: int
    name: str
    spelling: str
    shift: int


class Unit(Struct, frozen=True, array_like=True):
    """The index of one file. It holds no path, so it can be cached by content alone.

    Offsets count the code points of the decoded text, with line ends made LF.
    `line_starts` is the offset of each line, as an array of unsigned 32-bit integers.
    `code_lines` counts lines with code, and `cuda_lines` lists those that mention CUDA, in the
    same encoding as `line_starts`.
    `notes` has the kinds `comment` (one that addresses cudascope), `gap` (text that couldn't be
    indexed, and why), `undef`, `unroll` (a pragma before no loop) and `warps` (a line of which a
    comment speaks of warps); the Python and build front ends add their own.
    `opens` has the last name of each namespace that a using-directive opens, in any scope.
    `steps` is a build file's IR.
    `is_hip` says that the file was read as HIP, and `respellings` lists the names that were
    replaced for that. Offsets are then into the text with those replacements. A file that could be
    read so, but wasn't, has a `hip` note.
    """

    language: str
    line_starts: bytes
    code_lines: int = 0
    cuda_lines: bytes = b""
    definitions: tuple[Definition, ...] = ()
    includes: tuple[Include, ...] = ()
    branches: tuple[Branch, ...] = ()
    notes: tuple[Note, ...] = ()
    opens: tuple[str, ...] = ()
    steps: tuple[Step, ...] = ()
    is_hip: bool = False
    respellings: tuple[Respelling, ...] = ()
