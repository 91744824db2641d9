"""Works out which functors a launcher such as `cutlass::device_kernel<Op>` is given."""

from typing import NamedTuple

from cudascope.analysis.semantics.frames import Frame
from cudascope.analysis.semantics.resolver import Resolver
from cudascope.model import ir
from cudascope.program.body import Body
from cudascope.program.files import Symbol
from cudascope.program.functors import LAUNCHERS, Meaning, functors_of


class Launched(NamedTuple):
    """`frames` had a part in naming the functors; in those `open_in`, one is a bare parameter."""

    entries: list[Symbol]
    frames: list[Frame]
    open_in: list[Frame]


def launched_functors(resolver: Resolver, launcher: ir.Name, frame: Frame) -> Launched:
    program = resolver.program
    frames, open_in = list[Frame](), list[Frame]()

    def meaning(name: ir.Name, user: Frame) -> Meaning[Frame]:
        scope, locals_, symbols = resolver.resolve(name, user)
        frames.append(scope)
        given: list[tuple[ir.Node, Frame]] = []
        for local in locals_:
            if isinstance(local, ir.Alias):
                given.append((local.type, scope))
            elif scope.site:
                given += resolver.arguments(local, scope)
            else:
                open_in.append(scope)
        return given, symbols

    def aliased(alias: Symbol) -> tuple[Body, Frame]:
        return program.body(alias), resolver.frame(alias)

    classes = functors_of(launcher, frame.symbol, frame, meaning, aliased)
    methods = (m for kind in classes for m in program.names.members(kind, LAUNCHERS[launcher.id]))
    return Launched([each for each in methods if each in program.kernel_of], frames, open_in)
