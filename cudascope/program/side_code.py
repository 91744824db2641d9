"""What the product launches, or calls on the device, is product, wherever it lies."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache

from cudascope.model.grammars import grammar
from cudascope.model.index import FUNCTION, MACRO, PROTOTYPE
from cudascope.program.files import HOST, KERNEL, File, Symbol
from cudascope.program.preprocessor.includes import Includes
from cudascope.program.preprocessor.specifiers import Specifiers
from cudascope.program.reached_files import has_main, uses_test_framework
from cudascope.program.resolve.lookup import Names
from cudascope.program.scc import bits
from cudascope.program.word_index import WordIndex, words_in
from cudascope.sources.kinds import PRODUCT, SIDE_SCOPES, VENDORED
from cudascope.targets import library_of_header


class SideCode:
    """The tests, examples and vendored code that the product uses."""

    def __init__(
        self,
        files: Sequence[File],
        includes: Includes,
        names: Names,
        mentions: WordIndex,
        specifiers: Specifiers,
    ) -> None:
        self._files = files
        self._includes = includes
        self._names = names
        self._mentions = mentions
        self._specifiers = specifiers
        self._launchers = mentions.among(["<<<", *grammar("cuda")["launch_apis"]])
        self._used: set[Symbol] = set()
        self._may_link = cache(lambda file: not uses_test_framework(file) and not has_main(file))

    def promote(self) -> bool:
        """Makes product of each file whose GPU code is used. Returns whether a kernel is."""
        while found := {s.file for s in self._find_used() if self._makes_product(s)}:
            for file in found:
                file.scope = PRODUCT
        return any(s.kind is FUNCTION and self._specifiers.space(s) == KERNEL for s in self._used)

    def _makes_product(self, symbol: Symbol) -> bool:
        """Of a vendored file, only what is used counts, unless it has the launch itself."""
        if symbol.file.scope == PRODUCT or symbol.kind not in (FUNCTION, MACRO):
            return False
        if symbol in self._launchers or symbol.file.scope == VENDORED:
            return symbol in self._launchers
        return symbol.kind is FUNCTION and self._specifiers.space(symbol) != HOST

    def _find_used(self) -> set[Symbol]:
        side = self._side_files()
        seen = self._includes.closure(file for file in self._files if file.scope == PRODUCT)
        # Starting from the names that side code defines spares a look at most of the product.
        wanted = {s.name for index in bits(seen) if self._files[index] in side
                  for s in self._files[index].symbols}  # fmt: skip
        linked: dict[str, list[Symbol]] = defaultdict(list)
        for file in side:
            for symbol in file.symbols if file.is_compiled_alone else ():
                if symbol.kind is FUNCTION:
                    linked[symbol.name].append(symbol)
        for name, functions in linked.items():
            if self._is_declared(name, seen) and (
                fitting := [function for function in functions if self._may_link(function.file)]
            ):
                wanted.add(name)
                wanted.update(owner.name for f in fitting for owner in self._names.owners(f))
        pending = [s for s in self._mentions.among(wanted - {""}) if s.file.scope == PRODUCT]
        used: set[Symbol] = set()
        while pending:
            user = pending.pop()
            view = seen | self._includes.below[user.file]
            is_product = user.file.scope == PRODUCT
            for target in self._named_by(user, wanted if is_product else None):
                file = target.file
                is_new = file in side and target not in used
                if is_new and (view & file.bit or self._links(target, view)):
                    used.add(target)
                    pending.append(target)
        self._used |= used
        return used

    def _side_files(self) -> set[File]:
        """Vendored code matters here only for its kernels. A known library is priced as a swap."""
        side = {file for file in self._files if file.scope in SIDE_SCOPES}
        vendored = {file for file in side if file.scope == VENDORED}
        libraries = self._includes.closure(
            file
            for file in vendored
            if any(library_of_header(each.path) for _, each in self._includes.includers[file])
        )
        own = {file for file in vendored if not libraries & file.bit}
        gpu = self._launchers | self._mentions.among(["__global__"])
        return side - vendored | (own if any(s.file in own for s in gpu) else set())

    def _named_by(self, user: Symbol, wanted: Collection[str] | None) -> Iterator[Symbol]:
        """Of a class that it names, these are the members that it names too."""
        if user.kind is PROTOTYPE:
            return
        mentions = user.definition.mentions.split()
        words = {word for mention in mentions for word in words_in(mention)}
        for mention in mentions:
            if wanted is not None and not any(word in wanted for word in words_in(mention)):
                continue
            found = self._names.lookup(mention.rstrip("(").lstrip(":"), user)
            # Where the product has its own definition, one among the tests is a stand-in.
            if any(s.kind is FUNCTION and s.file.scope == PRODUCT for s in found):
                found = tuple(s for s in found if self._includes.below[user.file] & s.file.bit)
            yield from found
            for kind in self._names.classes(s for s in found if s.kind is not FUNCTION):
                for name in (*words, kind.name, "operator()"):
                    yield from self._names.members(kind, name)

    def _is_declared(self, name: str, view: int) -> bool:
        named = self._names.by_name.get(name, ())
        return any(symbol.kind is PROTOTYPE and view & symbol.file.bit for symbol in named)

    def _links(self, target: Symbol, view: int) -> bool:
        """Whether a definition that isn't included may be the one behind a declaration."""
        is_function = target.kind is FUNCTION
        return is_function and self._may_link(target.file) and self._is_declared(target.name, view)
