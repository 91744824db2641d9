"""Finds the kernels and device functions that nothing in a project runs."""

import re
from collections.abc import Iterator
from functools import cached_property

from cudascope.analysis.dead_code import DeadCode
from cudascope.analysis.kernel_context import KernelContext
from cudascope.analysis.stray_files import StrayFiles
from cudascope.model import ir
from cudascope.model.index import FUNCTION, MACRO, PROTOTYPE
from cudascope.program.files import HOST, File, Symbol
from cudascope.program.scc import bits
from cudascope.program.source_text import text_of
from cudascope.program.walks import Search

#: A function with one of these words may be called without its name, or from outside.
_OPEN = frozenset({"virtual", "override", "operator", "extern"})
_PASTE, _WORD = re.compile(r"\w\s*+##"), re.compile(r"\w++")


class UnusedCode:
    """Code is unused only where the launches around it are in sight, and nothing live names it.

    So a library of headers, or a file of kernels that is loaded at run time, is all in use.
    """

    def __init__(self, context: KernelContext) -> None:
        self._context = context
        self._program = context.program
        self._dead = context.analysis(DeadCode)
        self._running = Search(self._is_root, self._users)
        self._instances = Search(_is_concrete, self._mentioning)
        self._left_over: dict[File, bool] = {}

    def has(self, symbol: Symbol) -> bool:
        return self.is_left_over(symbol.file) or not self._running.may_succeed(symbol)

    def is_given_up(self, unused: Symbol) -> bool:
        """Whether it is left over, or has launches that are all switched off."""
        kernels, launches = self._program.kernels, self._context.launches
        reaching = [kernels[number] for number in bits(self._context.reach.mask([unused]))]
        is_switched_off = bool(reaching) and all(map(launches.of, reaching))
        return is_switched_off or self.is_left_over(unused.file)

    def is_left_over(self, file: File) -> bool:
        """Whether it is a header of kernels that nothing includes or launches."""
        if file not in self._left_over:
            self._left_over[file] = (
                not file.is_compiled_alone
                and any(each in self._program.kernel_of for each in file.symbols)
                and bool(self._with_launched)
                and file not in self._with_launched
                and self._context.analysis(StrayFiles).has(file)
            )
        return self._left_over[file]

    def is_compiled(self, symbol: Symbol) -> bool:
        """Whether unused code becomes an instance all the same: it or a user is no template."""
        return self._instances.may_succeed(symbol)

    def _mentioning(self, symbol: Symbol) -> Iterator[Symbol]:
        users = self._program.mentions.of([symbol.name])
        return (user for user in users if user.name != symbol.name)

    def _is_root(self, symbol: Symbol) -> bool:
        """Whether it may run even if nothing that names it does."""
        if not self._is_judged(symbol) or self._may_be_pasted(symbol.name):
            return True
        kernel = self._program.kernel_of.get(symbol)
        launches = self._context.launches.of(kernel) if kernel else ()
        return any(self._may_run(each.frame.symbol, each.node.at) for each in launches)

    def _is_judged(self, symbol: Symbol) -> bool:
        program, definition = self._program, symbol.definition
        if symbol.expansion or symbol.file.unit.language == "python":
            return False
        if symbol.kind is MACRO:
            is_tested = symbol.name in program.conditions.tested
            return not is_tested and self._has_launches_around(symbol.file)
        is_constructor = symbol.scope.rpartition("::")[2] == symbol.name
        if symbol.kind is not FUNCTION or is_constructor or not symbol.name.isidentifier():
            return False
        if not _OPEN.isdisjoint(definition.header.split()):
            return False
        if kernel := program.kernel_of.get(symbol):
            is_in_sight = symbol.file in self._with_launched and not self._is_in_doubt(symbol.file)
            return is_in_sight and not kernel.functor
        return program.specifiers.space(symbol) != HOST and self._has_launches_around(symbol.file)

    def _users(self, symbol: Symbol) -> Iterator[Symbol]:
        """The kernels that reach it, which settle most cases with no IR, then what names it."""
        program = self._program
        reaching = () if symbol in program.kernel_of else bits(self._context.reach.mask([symbol]))
        kernels = (program.kernels[number].symbol for number in reaching)
        yield from (each for each in kernels if not self.is_left_over(each.file))
        for user in program.mentions.of([symbol.name]):
            if user is not symbol and not self.is_left_over(user.file) and self._uses(user, symbol):
                yield user

    def _uses(self, user: Symbol, symbol: Symbol) -> bool:
        if user.kind is PROTOTYPE and user.name == symbol.name:
            return "extern" in user.definition.header.split()
        if user.kind is not FUNCTION:
            return True
        body = self._program.peek(user)
        places: list[ir.Node] = [m for m in body.all(ir.Member) if m.field == symbol.name]
        places += (name for name in body.named(symbol.name) if not body.binding(name))
        if not places:
            # Either the function or a local has the same name, or the mention wasn't parsed.
            return user.name != symbol.name and not body.declares(symbol.name)
        is_kernel = symbol in self._program.kernel_of
        return not is_kernel or any(self._may_run(user, place.at) for place in places)

    def _may_run(self, user: Symbol, at: int) -> bool:
        ruled_out = (each for each in self._dead.branches(user) if not each.live)
        is_kept = bool(self._program.branch_mask(user, at))
        return is_kept and not any(each.at <= at < each.end for each in ruled_out)

    def _may_be_pasted(self, name: str) -> bool:
        starts = any(name[:cut] in self._pieces for cut in range(1, len(name)))
        return starts and any(name[cut:] in self._pieces for cut in range(1, len(name)))

    @cached_property
    def _pieces(self) -> set[str]:
        """The words of the macros that paste, and of the code that uses those."""
        macros = (s for file in self._program.files for s in file.symbols if s.kind is MACRO)
        pasting = [each for each in macros if _PASTE.search(text_of(each))]
        users = self._program.mentions.among({each.name for each in pasting})
        texts = (*map(text_of, pasting), *(each.definition.mentions for each in users))
        return {word for text in texts for word in _WORD.findall(text)}

    @cached_property
    def _with_launched(self) -> set[File]:
        return {kernel.symbol.file for kernel in self._context.launches.kernels}

    def _has_launches_around(self, file: File) -> bool:
        around = self._program.includes.around[file]
        return any(around & each.bit for each in self._with_launched)

    def _is_in_doubt(self, file: File) -> bool:
        """Whether a launch that could see the file's kernels is of a kernel that wasn't found."""
        paths = {spot.file for spot in self._context.launches.unresolved}
        around = self._program.includes.around[file]
        return any(around & each.bit for each in self._program.files if each.path in paths)


def _is_concrete(symbol: Symbol) -> bool:
    """Whether it is code even if nothing uses it, as a macro and a template are not."""
    is_generic = any(each and each.definition.template for each in (symbol, symbol.owner))
    return symbol.kind is not MACRO and not is_generic
