"""Finds the declarations of shared memory."""

from collections.abc import Iterator
from typing import NamedTuple

from cudascope.analysis.gpu.specifier_macros import words_for
from cudascope.analysis.semantics.frames import Frame
from cudascope.analysis.semantics.resolver import Resolver
from cudascope.model import ir
from cudascope.program.files import Symbol


class SharedArray(NamedTuple):
    """A `__shared__` variable. `dynamic` is set for `extern`, whose size the launch gives."""

    decl: ir.Decl
    frame: Frame
    dynamic: bool


def shared_words(resolver: Resolver) -> list[str]:
    return words_for(resolver.program, "__shared__")


def shared_in(resolver: Resolver, symbol: Symbol) -> Iterator[SharedArray]:
    frame = resolver.frame(symbol)
    kernel = resolver.program.kernel_of.get(symbol)
    # A launcher hands a functor the block's dynamic shared memory.
    for param in frame.body.code.params[1:2] if kernel and kernel.functor else ():
        if frame.body.uses(param):
            yield SharedArray(param, frame, True)
    for decl in frame.body.all(ir.Decl):
        words = resolver.program.specifiers.among(decl.type.words, symbol.file)
        if "__shared__" in words and decl.name not in ("", "_"):
            is_unsized = bool(decl.dims) and isinstance(decl.dims[0], ir.Items)
            yield SharedArray(decl, frame, "extern" in words or is_unsized)
