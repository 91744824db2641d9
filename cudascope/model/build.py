"""The build IR: what a CMake file, a Makefile or a setup.py says about which sources to compile.

A *word* is a path, an option or any other text. `${NAME}` in it stands for a variable's words.
"""

from __future__ import annotations

from typing import Literal, TypeAlias

from msgspec import Struct

Words: TypeAlias = tuple[str, ...]

#: Variables that the reader of a build sets: the folder being built, the folder of the file being
#: read, and the build's top folder.
FOLDER, OWN_FOLDER, TOP_FOLDER = "${.folder}", "${.own}", "${.top}"


class Test(Struct, frozen=True, eq=False, array_like=True):
    """A condition. `is` compares the variable `name` with `value`, and `on` asks if it is set.

    Tests compare by identity, so that two unknown ones in a decoded unit are told apart.
    """

    op: Literal["on", "is", "not", "and", "or", "unknown"]
    name: str = ""
    value: str = ""
    parts: tuple[Test, ...] = ()


UNKNOWN = Test("unknown")
ALWAYS = Test("and")


def negated(test: Test) -> Test:
    return Test("not", parts=(test,))


class _Step(Struct, frozen=True, array_like=True, tag=True):
    """One thing that a build file does."""


class Assign(_Step, frozen=True):
    """`default` sets what the user may override, and `export` also sets the caller's variable.

    `defer` expands the words where the variable is used, as make's `=` does.
    """

    op: Literal["set", "add", "remove", "default", "export", "defer"]
    name: str
    words: Words


class Compile(_Step, frozen=True):
    """Hands sources and `-D` options to `tools`; with no tools, to the build's own compiler.

    `prefix` goes before each word that lacks it. A make rule, `is_rule`, is expanded last.
    """

    words: Words
    tools: Words = ()
    prefix: str = ""
    is_rule: bool = False


class Enter(_Step, frozen=True):
    """Reads other build files: a subfolder's with variables of their own, or included ones."""

    paths: Words
    is_subfolder: bool = False


class Choice(_Step, frozen=True):
    """An `if` with its further clauses. The test of an `else` is `ALWAYS`."""

    clauses: tuple[tuple[Test, tuple[Step, ...]], ...]


class Function(_Step, frozen=True):
    name: str
    params: Words
    body: tuple[Step, ...]


class Call(_Step, frozen=True):
    name: str
    words: Words


class Stop(_Step, frozen=True):
    """Leaves the function or the file, or with `fails` refuses to build."""

    fails: bool = False


Step: TypeAlias = Assign | Compile | Enter | Choice | Function | Call | Stop
