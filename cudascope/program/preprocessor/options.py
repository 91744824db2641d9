"""Names the build switch that optional code needs."""

import posixpath
from collections.abc import Iterator

from cudascope.frontend.cpp.conditions import macro_names
from cudascope.model.grammars import grammar
from cudascope.model.index import MACRO
from cudascope.program.builds.facts import BuildFacts
from cudascope.program.builds.switches import CUDA as CUDA_NAME
from cudascope.program.builds.switches import platforms_named
from cudascope.program.files import File
from cudascope.program.preprocessor.conditions import DEFAULT, LENIENT, NOT_OPTION, Conditions
from cudascope.program.preprocessor.includes import Includes
from cudascope.targets import CUDA


class Options:
    """Code is optional if a build that sets no switch leaves it out."""

    def __init__(self, conditions: Conditions, includes: Includes, builds: BuildFacts) -> None:
        self._conditions = conditions
        self._includes = includes
        self._builds = builds
        self._files: dict[File, str] = {}
        self._branches: dict[tuple[File, int], str] = {}
        # In a fixed order, since files may include one another. Includers come first, so that a
        # long chain of headers is no deep recursion.
        order = [file for file in includes.direct if not includes.includers[file]]
        seen = set(order)
        for file in order:
            new = sorted(set(includes.direct[file]) - seen, key=lambda header: header.path)
            seen.update(new)
            order += new
        for file in (*order, *includes.direct):
            self.of_file(file)

    def at(self, file: File, at: int) -> str:
        """The switch for an offset; "" if it needs none."""
        return self.of_file(file) or self._of_branch(file, self._conditions.branch_at(file, at))

    def of_file(self, file: File) -> str:
        if file not in self._files:
            self._files[file] = ""
            option = self._by_includes(file) or self._builds.options.get(file.path, "")
            # The macro that the build sets along with a source is that source's own switch.
            partner = self._builds.partners.get(file.path, "")
            is_better = option and partner in self._conditions.tested and self._is_option(partner)
            self._files[file] = partner if is_better else option
        return self._files[file]

    def _by_includes(self, file: File) -> str:
        """A header is optional if every include of it is; a source file, if its header is."""
        stem, includers = _stem(file), self._includes.includers
        users = includers[file] or [
            use
            for header in self._includes.direct[file]
            if _stem(header) == stem
            for use in includers[header]
        ]
        options = []
        for user, include in users:
            if user.counted and _stem(user) != stem:
                branch = self._conditions.branch_at(user, include.at)
                options.append(self._of_branch(user, branch) or self.of_file(user))
                if not options[-1]:
                    break
        return min(options, default="")

    def _of_branch(self, file: File, index: int) -> str:
        if index >= 0 and (file, index) not in self._branches:
            truth = self._conditions.truth
            is_optional = not truth(file, index, DEFAULT).may and truth(file, index, LENIENT).may
            self._branches[file, index] = self._switch(file, index) if is_optional else ""
        return self._branches.get((file, index), "")

    def _switch(self, file: File, index: int) -> str:
        """Of the macros that the `#if`s around a branch test, the one that does most to open it."""
        path = list(tests_before(file, index))
        tests = [file.untracked_unit.branches[at].test for at, _ in path]
        names = [name for test in tests for name in macro_names(test) if self._is_option(name)]
        names = [name for name in names if not _names_own_file(name, file)]

        def closed(name: str) -> list[bool]:
            """Which of the tests still go the wrong way, from the outermost, once it is set."""
            results = (self._conditions.by_default(file, at, name) for at, _ in path)
            return [result is not wanted and result is not None for result, (_, wanted) in
                    zip(results, path, strict=True)]  # fmt: skip

        best = min(dict.fromkeys(names), key=closed, default="")
        if best and closed(best) >= closed(""):
            # No value is tried but 1, which doesn't pass a test such as `LEVEL > 2`.
            failing = [test for test, fails in zip(tests, closed(""), strict=True) if fails]
            return next(
                (name for test in failing for name in macro_names(test) if name in names), ""
            )
        return best

    def _is_option(self, name: str) -> bool:
        """Neither a compiler's macro nor another target's switch is one."""
        is_built_in = CUDA.macro(name, True).defined is not None or NOT_OPTION.fullmatch(name)
        switch = self._conditions.switches.get(name)
        is_others = platforms_named(name) - {CUDA_NAME} or (switch and switch.on_hip.defined)
        return not is_built_in and not is_others and name not in grammar("dialect")["guard_macros"]


def tests_before(file: File, index: int) -> Iterator[tuple[int, bool]]:
    """The tests that lead to a branch, from the outermost, each with the result that it needs."""
    branches, path = file.untracked_unit.branches, []
    while index >= 0:
        path += [(index, True)] if branches[index].test else []
        earlier = index
        while (earlier := branches[earlier].previous) >= 0:
            path.append((earlier, False))
        index = branches[index].parent
    return reversed(path[:32])


def _names_own_file(name: str, file: File) -> bool:
    """A file that is compiled once for each type sets such a macro, to have itself included."""
    own = f'{posixpath.basename(file.path)}"'
    macros = (d for d in file.untracked_unit.definitions if d.kind is MACRO and d.name == name)
    return any(macro.text.rstrip().endswith((f"/{own}", f'"{own}')) for macro in macros)


def _stem(file: File) -> str:
    return posixpath.basename(file.path).partition(".")[0]
