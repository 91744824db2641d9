"""Stores symbols, files and kernels as ids, in the items and results of queries."""

from collections.abc import Hashable, Iterable

from cudascope.program.files import File, Symbol
from cudascope.program.kernels import KernelDefinition
from cudascope.program.program import Program

Entity = Symbol | File | KernelDefinition


class ProgramCodec:
    """An edit to a file may give its ids to other symbols, so using an id reads its file."""

    def __init__(self, program: Program) -> None:
        self._program = program

    def encode(self, thing: Entity) -> int:
        if isinstance(thing, File):
            thing.note_read()
            return thing.id
        return (thing if isinstance(thing, Symbol) else thing.symbol).stored_id

    def decode(self, kind: type, id: int) -> Entity:
        if kind is File:
            file = self._program.files_by_id[id]
            file.note_read()
            return file
        symbol = self._program.symbol(id)
        symbol.note_read()
        return symbol if kind is Symbol else self._program.kernel_of[symbol]

    def fingerprint(self, thing: Entity) -> object:
        if isinstance(thing, Symbol):
            return thing.id, thing.kind, thing.name, thing.scope, thing.untracked_definition.header
        return thing.id if isinstance(thing, File) else (thing.id, thing.symbols)

    def label(self, key: Hashable) -> str:
        if isinstance(key, Symbol):
            return key.name
        return str(key.id if isinstance(key, File | KernelDefinition) else key)

    def file_of(self, item: object) -> int:
        while isinstance(item, tuple) and item:
            item = item[0]
        if isinstance(item, KernelDefinition):
            item = item.symbol
        file = item.file if isinstance(item, Symbol) else item
        return file.id if isinstance(file, File) else 0

    def files(self) -> Iterable[int]:
        return self._program.files_by_id.keys()
