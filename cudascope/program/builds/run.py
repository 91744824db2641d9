"""Reads a build as one platform would run it, taking every branch that can't be ruled out."""

import posixpath
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from cudascope.model import build
from cudascope.model.build import Assign, Compile, Step, Test
from cudascope.model.grammars import grammar
from cudascope.program.builds.paths import SourcePaths, joined
from cudascope.program.builds.switches import CUDA
from cudascope.program.builds.truths import OFF, Truths
from cudascope.program.builds.variables import UNKNOWN_TEXT, Item, Value, Variables, distinct

_DATA = grammar("build")
_SCOPES = _DATA["cmake"]["scopes"]
_OBJECTS = (".o", ".obj")
_GPU_SOURCES = (".cu", ".hip")
_BUDGET = 400_000
_MAX_DEPTH = 16

#: Gives the steps of the build file at a path; none if it is absent, or is not to be read.
Loader = Callable[[str], Sequence[Step]]


class Run:
    """`shared` names CUDA's switches that a HIP build turns on too."""

    def __init__(
        self,
        platform: str,
        load: Loader,
        paths: SourcePaths,
        shared: set[str],
        *,
        follows_calls: bool,
    ) -> None:
        self._follows_calls = follows_calls
        self.platform = platform
        self.shared = shared
        #: Each source and each macro, with what has to hold for each time that it is given.
        self.sources: dict[str, list[tuple[Test, ...]]] = {}
        self.macros: dict[str, list[Item]] = {}
        #: The sources that are named as CUDA or HIP, and the options that are off by default.
        self.gpu_sources: set[str] = set()
        self.options: set[str] = set()
        self.entered: set[str] = set()
        self._load = load
        self._paths = paths
        self._variables = Variables(_BUDGET)
        self._truths = Truths(self._variables, shared)
        self._functions: dict[str, build.Function] = {}
        self._called: set[str] = set()
        self._rules: list[tuple[Compile, tuple[Test, ...]]] = []
        #: The tests around the current step, and those of them that may go either way.
        self._tests: list[Test] = []
        self._needs: tuple[Test, ...] = ()
        self._folder = "/"
        self._depth = 0

    def start(self, path: str) -> None:
        self._fix(build.TOP_FOLDER, posixpath.dirname(path))
        self._enter(path, is_subfolder=True, is_top=True)
        self._folder = posixpath.dirname(path)
        for name in [name for name in self._functions if name not in self._called]:
            with self._under(build.UNKNOWN, None):
                self._call(build.Call(name, ()))
        for tool, names in _DATA["cmake"]["flag_variables"].items():
            self._compile(Compile(tuple(f"${{{name}}}" for name in names), (tool,)), ())
        self._finish_rules()

    def _fix(self, reference: str, word: str) -> None:
        self._variables.scopes[-1][reference[2:-1]] = Value((Item(word),), True, False)

    def _enter(self, path: str, is_subfolder: bool, is_top: bool = False) -> None:
        if self._depth < _MAX_DEPTH and (steps := self._load(path)):
            self.entered.add(path)
            outer, own = self._folder, self._expanded((build.OWN_FOLDER,))[0].word
            with self._nested(is_subfolder and not is_top):
                self._folder = posixpath.dirname(path) if is_subfolder else outer
                self._fix(build.FOLDER, self._folder)
                self._fix(build.OWN_FOLDER, posixpath.dirname(path))
                self._steps(steps)
            self._folder = outer
            self._fix(build.OWN_FOLDER, own)

    @contextmanager
    def _nested(self, has_scope: bool) -> Iterator[None]:
        self._depth += 1
        self._variables.scopes += [{}] * has_scope
        yield
        del self._variables.scopes[len(self._variables.scopes) - has_scope :]
        self._depth -= 1

    @contextmanager
    def _under(self, test: Test, holds: bool | None) -> Iterator[None]:
        outer = self._needs
        self._tests.append(test)
        self._needs += () if holds else (test,)
        yield
        self._tests.pop()
        self._needs = outer

    def _steps(self, steps: Sequence[Step]) -> bool:
        """Returns whether they surely leave their function or file."""
        for step in steps:
            self._variables.spend()
            match step:
                case Assign():
                    self._assign(step)
                case Compile(is_rule=True):
                    self._rules.append((step, self._needs))
                case Compile():
                    self._compile(step, self._needs)
                case build.Enter():
                    for item in self._expanded(step.paths):
                        self._enter(joined(self._folder, item.word), step.is_subfolder)
                case build.Function() if self._follows_calls:
                    self._functions[step.name] = step
                case build.Call():
                    self._call(step)
                case build.Choice() if self._choose(step):
                    return True
                case build.Stop(fails=False):
                    return True
        return False

    def _choose(self, choice: build.Choice) -> bool:
        is_settled = True
        for test, steps in choice.clauses:
            holds = self._truths.of(test, self.platform)
            if self.platform == CUDA and build.Stop(fails=True) not in steps:
                self._truths.note_shared(test, self._tests)
            if holds is not False:
                with self._under(test, holds and is_settled):
                    leaves = self._steps(steps)
                if holds:
                    return leaves and is_settled
                is_settled = False
        return False

    def _expanded(self, words: Sequence[str], needs: tuple[Test, ...] = ()) -> tuple[Item, ...]:
        return self._variables.expanded(Item(word, needs) for word in words)

    def _assign(self, step: Assign) -> None:
        variables, is_sure = self._variables, not self._needs
        name = "".join(item.word for item in self._expanded((step.name,))[:1])
        old = variables.get(name)
        kept = old.items if old else ()
        is_deferred = step.op == "defer"
        new = tuple(Item(word, self._needs) for word in step.words)
        new = new if is_deferred else variables.expanded(new)
        if step.op == "default":
            if all(item.word.lower() in OFF for item in new):
                self.options.add(name)
            value = old or Value(new, False, False)
        elif step.op == "remove":
            value = Value(self._without(kept, new) if is_sure else kept, False, False)
        else:
            is_whole = is_sure and step.op != "add"
            value = Value(new if is_whole else distinct((*kept, *new)), is_whole, bool(self._tests))
        variables.spend(len(value.items) // 10)
        is_shared = step.op in ("export", "default")
        for scope in variables.scopes[-2 if is_shared else -1 :]:
            scope[name] = value

    def _without(self, items: Sequence[Item], removed: Sequence[Item]) -> tuple[Item, ...]:
        named, folder = self._paths.named, self._folder
        gone = {text for item in removed for text in (item.word, *named(item.word, folder))}
        left = []
        for item in self._variables.expanded(items):
            files = named(item.word, folder)
            words = [item.word] if gone.isdisjoint(files) else files
            left += [Item(word, item.needs) for word in words if word not in gone]
        return tuple(left)

    def _call(self, call: build.Call) -> None:
        function = self._functions.get(call.name)
        if function is None or self._depth >= _MAX_DEPTH:
            return
        self._called.add(call.name)
        given = self._expanded(call.words)
        with self._nested(True):
            # Which word goes to which parameter is known only where each is one word.
            is_plain = len(given) == len(call.words) >= len(function.params)
            for position, param in enumerate((*function.params, "ARGN", "ARGV")):
                is_single = is_plain and position < len(function.params)
                own = given[position : position + 1] if is_single else given
                self._variables.scopes[-1][param] = Value(
                    own or (Item(UNKNOWN_TEXT),), False, False
                )
            self._steps(function.body)

    def _finish_rules(self) -> None:
        """An object that only the other platform's compiler has a rule for is not built."""
        own: list[Item] = []
        foreign: set[str] = set()
        for rule, needs in self._rules:
            items = self._expanded(rule.words, needs)
            if self._is_foreign(rule.tools):
                sources = (item.word for item in items if not item.word.endswith(_OBJECTS))
                foreign.update(p for word in sources for p in self._paths.named(word, self._folder))
            else:
                own += items
        self._rules.clear()
        self._take(own, foreign)

    def _is_foreign(self, tools: Sequence[str]) -> bool:
        """Whether the first of a command's words that names a compiler names the other one."""
        for tool in tools:
            words = [item.word for item in self._expanded((tool,))]
            names = " ".join(word.rpartition("/")[2] for word in words if word != UNKNOWN_TEXT)
            spelled = (names or tool).lower()
            if named := [p for p, own in _DATA["tools"].items() if any(n in spelled for n in own)]:
                return self.platform not in named
        return False

    def _compile(self, step: Compile, needs: tuple[Test, ...]) -> None:
        if not self._is_foreign(step.tools):
            prefix, items = step.prefix, self._expanded(step.words, needs)
            self._take([Item(prefix + word.removeprefix(prefix), on) for word, on in items], set())

    def _take(self, items: Sequence[Item], foreign: set[str]) -> None:
        for word, needs in items:
            name, _, value = word[2:].partition("=")
            if word.startswith("-D") and name.isidentifier() and name not in _SCOPES:
                self.macros.setdefault(name, []).append(Item(value or "1", needs))
            for path in self._paths.named(word, self._folder):
                if path not in foreign or not word.endswith(_OBJECTS):
                    self.sources.setdefault(path, []).append(needs)
                    if word.endswith(_GPU_SOURCES) or path.endswith(_GPU_SOURCES):
                        self.gpu_sources.add(path)
