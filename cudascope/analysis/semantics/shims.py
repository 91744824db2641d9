"""Tells NVIDIA's names from the project's own, and from its stand-ins for other targets."""

from collections.abc import Iterable

from cudascope.analysis.semantics.frames import Frame
from cudascope.analysis.semantics.resolver import Resolver
from cudascope.model import ir
from cudascope.model.bitsets import ConfigSet
from cudascope.model.index import Kind
from cudascope.program.files import Symbol
from cudascope.program.program import Program
from cudascope.targets import lookup


def native_mask(resolver: Resolver, name: ir.Name, frame: Frame) -> ConfigSet:
    """The configurations in which a name is not the project's own."""
    meaning = resolver.resolve(name, frame)
    return 0 if meaning.locals else unshimmed(resolver.program, name.id, meaning.symbols)


def unshimmed(program: Program, name: str, definitions: Iterable[Symbol]) -> ConfigSet:
    """The configurations in which a name is NVIDIA's, given the project's definitions of it.

    A shim for one target leaves the name to NVIDIA on the others. A definition that nvcc may see
    makes the name the project's own, unless it can only be a fallback for old toolkits or a build
    without CUDA.
    """
    conditions = program.conditions
    left = conditions.everywhere
    for symbol in definitions:
        if symbol.kind is Kind.PROTOTYPE:
            continue
        mask = program.branch_mask(symbol)
        if not mask & conditions.cuda:
            left &= ~mask
        elif not _is_fallback(program, name, symbol):
            return 0
    return left


def _is_fallback(program: Program, name: str, symbol: Symbol) -> bool:
    conditions, api = program.conditions, lookup(name)
    if name.startswith("__"):
        # Projects give such names to helpers and constants of their own, too.
        return api is not None or name.startswith("__CUDA")
    if symbol.scope and not conditions.text(symbol.file, symbol.at):
        # In a namespace it clashes with no toolkit, whatever switch its file is included under.
        return False
    truth = conditions.truth(symbol.file, conditions.branch_at(symbol.file, symbol.at))
    return api is not None and api.listed and not truth.sure & conditions.cuda
