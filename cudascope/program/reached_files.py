"""The files that an entry reaches, and the signs that a file is a program of its own."""

import re
from collections.abc import Collection, Iterator, Sequence

from cudascope.model.grammars import grammar
from cudascope.model.index import FUNCTION, PROTOTYPE, TYPE
from cudascope.program.files import File, Symbol
from cudascope.program.preprocessor.includes import Includes
from cudascope.program.resolve.lookup import Names
from cudascope.program.scc import bits

_TESTS = grammar("files")["tests"]
_TEST_WORD = re.compile(_TESTS["words"])


def reached_from(
    entries: Collection[File], files: Sequence[File], includes: Includes, names: Names
) -> set[File]:
    """The entries, what they include, and the files that define what any of those call."""
    seen, pending = 0, list(entries)
    while pending:
        new = includes.closure(pending) & ~seen
        seen |= new
        called = {
            target.file
            for index in bits(new)
            for symbol in files[index].symbols
            if symbol.kind is not PROTOTYPE
            for word in symbol.definition.mentions.split()
            for target in _called(word, symbol, names)
            if not seen & target.file.bit and not has_main(target.file)
        }
        pending = list(called)
    return {files[index] for index in bits(seen)}


def _called(word: str, user: Symbol, names: Names) -> Iterator[Symbol]:
    """Functions that a mention may call. Using a class brings in the bodies of its methods."""
    for symbol in names.lookup(word.rstrip("(").lstrip(":"), user):
        if symbol.kind is FUNCTION and symbol.name != "main":
            yield symbol
        elif symbol.kind is TYPE:
            for member in names.all_members(symbol):
                if member.kind is PROTOTYPE:
                    yield from names.members(symbol, member.name)


def has_main(file: File) -> bool:
    """Such a file is another program, which can't be linked with the product."""
    return any(symbol.name == "main" and symbol.kind is FUNCTION for symbol in file.symbols)


def uses_test_framework(file: File) -> bool:
    if any(re.search(_TESTS["headers"], each.path.lower()) for each in file.unit.includes):
        return True
    words = (word for s in file.symbols for word in (f"{s.name}(", *s.definition.mentions.split()))
    return any(map(_TEST_WORD.search, words))
