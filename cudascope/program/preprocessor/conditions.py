"""Judges `#if` branches per configuration: a target, and its host or device pass.

Sets of configurations are bit masks. A branch is in a configuration's mask unless it is known to
be false there, so unknown branches all count.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from cudascope.frontend.cpp.conditions import AtLeast, evaluate, macro_names
from cudascope.model import limits
from cudascope.model.arithmetic import Value
from cudascope.model.bitsets import ConfigSet
from cudascope.model.grammars import grammar
from cudascope.model.index import Branch
from cudascope.program.builds.facts import BuildFacts
from cudascope.program.files import File, Symbol
from cudascope.program.preprocessor.branch_index import BranchIndex
from cudascope.program.preprocessor.header_guards import absent_guards
from cudascope.program.preprocessor.includes import Includes
from cudascope.program.preprocessor.macros import Macros
from cudascope.program.preprocessor.own_switches import own_switches
from cudascope.targets import CUDA, Platform

#: How the project's own macros are read: as defined, as switches that could be set either way,
#: or as in a build that sets no option.
STRICT, LENIENT, DEFAULT = range(3)


class Truth(NamedTuple):
    """The configurations in which a condition may hold, and those in which it surely does."""

    may: int
    sure: int


class _Macro(NamedTuple):
    defined: bool | None
    value: Value | AtLeast


_CUDA_SWITCH = re.compile(grammar("cuda")["patterns"]["cuda_switch"])
NOT_OPTION = re.compile(grammar("cuda")["patterns"]["not_option"])
_UNKNOWN = _Macro(None, None)
_UNDEFINED = _Macro(False, 0)


class Conditions:
    def __init__(
        self,
        macros: Macros,
        includes: Includes,
        targets: Sequence[Platform],
        defines: Mapping[str, str | None],
        builds: BuildFacts,
    ) -> None:
        self._includes = includes
        self._files: dict[tuple[File, int], Truth] = {}
        self._defined = macros
        self.defines = defines
        self.compilers: list[Platform] = [CUDA, *targets]
        self.everywhere = (1 << 2 * len(self.compilers)) - 1
        self._always = Truth(self.everywhere, self.everywhere)
        self.host = self.everywhere // 3
        self.device = self.host << 1
        self.cuda = 0b11
        is_hip = [compiler.macro("__HIP__", False).defined for compiler in self.compilers]
        self.hip = sum(0b11 << 2 * i for i, found in enumerate(is_hip) if found)
        tests = {branch.test for file in includes.direct for branch in file.unit.branches}
        #: The names that some `#if` asks about.
        self.tested = {name for test in tests for name in macro_names(test)}
        self.switches = own_switches(includes, self.tested, builds.hip_macros)
        #: The guards of the libraries' headers that nothing includes.
        self.absent = absent_guards(includes, self.tested)
        self._always_defined = builds.always
        self._edges: dict[File, BranchIndex] = {}
        self._truths: dict[tuple[File, int, int], tuple[Truth, Truth]] = {}
        self._macros: dict[tuple[File, str, int], list[_Macro]] = {}
        self._tests: dict[tuple[str, tuple[tuple[_Macro, ...], ...]], Truth] = {}
        self._target_sets: dict[int, frozenset[str]] = {}
        self._depth = 0
        #: Provisional states of the macros met while working out another macro's.
        self._inner: dict[tuple[File, str, int], list[_Macro]] = {}
        #: The project's macros that some `#if` depends on.
        self.deciding = self._find_deciding()
        self._settle()

    def _find_deciding(self) -> set[str]:
        pending = list(self.tested)
        found: set[str] = set()
        while pending:
            name = pending.pop()
            if name in self._defined.by_name and name not in found:
                found.add(name)
                pending += (n for m in self._defined.by_name[name].symbols for n in _inner_names(m))
        return found

    def _settle(self) -> None:
        """Evaluates includes and deciding macros in a fixed order.

        They can depend on one another in a cycle, and the result would otherwise vary with the
        order of later questions.
        """
        for mode in (STRICT, LENIENT):
            for file in self._includes.direct:
                self._included(file, mode)
        for mode in (STRICT, DEFAULT):
            for macro in self._defined.all:
                if macro.name in self.deciding:
                    self.truth(macro.file, self.branch_at(macro.file, macro.at), mode)

    def of_target(self, name: str) -> ConfigSet:
        return sum(0b11 << 2 * i for i, each in enumerate(self.compilers) if each.name == name)

    def targets(self, mask: ConfigSet) -> frozenset[str]:
        if mask not in self._target_sets:
            names = (c.name for i, c in enumerate(self.compilers) if mask >> 2 * i & 0b11)
            self._target_sets[mask] = frozenset(names)
        return self._target_sets[mask]

    def both_passes(self, mask: ConfigSet) -> ConfigSet:
        """The host and the device pass of every target that has either in a mask."""
        return mask | (mask & self.host) << 1 | (mask & self.device) >> 1

    def user_value(self, name: str) -> Value:
        """The value of a macro that was set with `-D`."""
        return evaluate(self.defines[name] or "0", lambda _: None, lambda _: None)

    def branch_at(self, file: File, at: int) -> int:
        """The index of the innermost branch around an offset, or -1."""
        file.note_read(max(at, 0))
        if not file.untracked_unit.branches:
            return -1
        if file not in self._edges:
            self._edges[file] = BranchIndex(file.untracked_unit.branches)
        return self._edges[file].branch_at(at)

    def at(self, file: File, at: int, mode: int = STRICT) -> ConfigSet:
        return self.truth(file, self.branch_at(file, at), mode).may

    def truth(self, file: File, index: int, mode: int = STRICT) -> Truth:
        """The configurations that compile a branch."""
        return self._judged(file, index, mode)[0]

    def _judged(self, file: File, index: int, mode: int) -> tuple[Truth, Truth]:
        """The configurations that compile a branch, and those that go on to the next branch."""
        always = self._always
        if index < 0:
            return (always if mode == DEFAULT else self._included(file, mode)), always
        if known := self._truths.get((file, index, mode)):
            return known
        branches = file.untracked_unit.branches
        chain = []
        at = index
        while at >= 0 and (file, at, mode) not in self._truths:
            chain.append(at)
            at = branches[at].previous if branches[at].previous >= 0 else branches[at].parent
        for at in reversed(chain):
            branch = branches[at]
            # A macro that a branch's own test depends on is unknown while that is worked out.
            self._truths[file, at, mode] = (Truth(self.everywhere, 0),) * 2
            if branch.previous >= 0:
                reached = self._judged(file, branch.previous, mode)[1]
            else:
                reached = self._judged(file, branch.parent, mode)[0]
            test = self._test(file, branch, mode) if branch.test else always
            self._truths[file, at, mode] = (
                Truth(reached.may & test.may, reached.sure & test.sure),
                Truth(reached.may & ~test.sure, reached.sure & ~test.may),
            )
        return self._truths[file, index, mode]

    def _included(self, file: File, mode: int) -> Truth:
        """The configurations that compile a file. A shim is often included for one target only."""
        if (file, mode) not in self._files:
            self._files[file, mode] = self._always
            # A shim may include the system's header of its own name.
            users = [each for each in self._includes.includers[file] if each[0] is not file]
            if users and self._depth <= limits.EXPANSION_DEPTH and not file.is_compiled_alone:
                self._depth += 1
                may = sure = 0
                for user, include in users:
                    truth = self.truth(user, self.branch_at(user, include.at), mode)
                    may, sure = may | truth.may, sure | truth.sure
                    if sure == self.everywhere:
                        break
                self._depth -= 1
                self._files[file, mode] = Truth(may, sure)
        return self._files[file, mode]

    def passes(
        self, file: File, branch: Branch, config: int, values: Mapping[str, int | None]
    ) -> Value:
        """The value of a branch's own test in one configuration, given values for some macros.

        A macro whose value is None is undefined.
        """
        count = 2 * len(self.compilers)
        states = {
            name: [_UNDEFINED if values[name] is None else _Macro(True, values[name])] * count
            if name in values
            else self._macro(name, file, branch.at, STRICT)
            for name in macro_names(branch.test)
        }
        return _evaluate(branch.test, states, config.bit_length() - 1) if branch.test else 1

    def is_undefined(self, name: str, file: File, at: int, config: int) -> bool:
        """Whether a macro is surely undefined in one configuration."""
        return self._macro(name, file, at, STRICT)[config.bit_length() - 1].defined is False

    def _test(self, file: File, branch: Branch, mode: int) -> Truth:
        states = {
            name: self._macro(name, file, branch.at, mode) for name in macro_names(branch.test)
        }
        key = (branch.test, tuple(map(tuple, states.values())))
        if key not in self._tests:
            results = [_evaluate(branch.test, states, i) for i in range(2 * len(self.compilers))]
            self._tests[key] = Truth(
                sum(1 << i for i, result in enumerate(results) if result != 0),
                sum(1 << i for i, result in enumerate(results) if result),
            )
        return self._tests[key]

    def _macro(self, name: str, file: File, at: int, mode: int) -> list[_Macro]:
        """A macro's state in each configuration."""
        count = 2 * len(self.compilers)
        if name in self.defines:
            return [_Macro(self.defines[name] is not None, self.user_value(name))] * count
        every = self._defined.visible(name, file)
        if not every and name in self.absent:
            return [_UNDEFINED] * count
        # What an includer defines may hold for a header, but a source file is also built alone.
        is_borrowed = bool(every) and not self._includes.below[file] & every[0].file.bit
        if is_borrowed and file.is_compiled_alone:
            every = ()
        in_force = in_force_at(every, file, at)
        key = (file, name, mode)
        if not self._depth:
            self._inner.clear()
        known = self._inner if self._depth else self._macros
        if len(in_force) == len(every) and key in known:
            return known[key]
        states = self._own(in_force, mode, known=bool(every))
        if is_borrowed and len(self._includes.includers[file]) > 1:
            states = [_UNKNOWN if state.defined else state for state in states]
        switch = None if in_force else self.switches.get(name)
        always = self._always_defined.get(name)
        for i in range(count):
            built_in = self.compilers[i // 2].macro(name, bool(i % 2))
            if built_in.defined is None and switch and file.path.startswith(switch.folders):
                built_in = switch.on_hip if self.hip >> i & 1 else switch.elsewhere
            if built_in.defined or (built_in.defined is False and states[i].defined is not True):
                value = AtLeast(built_in.at_least) if built_in.at_least else built_in.value
                states[i] = _Macro(True, value) if built_in.defined else _UNDEFINED
            elif mode == DEFAULT and _CUDA_SWITCH.fullmatch(name):
                states[i] = _UNKNOWN
            elif states[i].defined is None and mode == DEFAULT and not in_force:
                is_given = always and file.path.startswith(always.folders)
                states[i] = _UNKNOWN if is_given or NOT_OPTION.fullmatch(name) else _UNDEFINED
        if len(in_force) == len(every):
            known[key] = states
        return states

    def _own(self, macros: Sequence[Symbol], mode: int, known: bool) -> list[_Macro]:
        """The state that the project's own `#define`s give a macro."""
        count = 2 * len(self.compilers)
        if mode == LENIENT or not known or self._depth > limits.EXPANSION_DEPTH:
            return [_UNKNOWN] * count
        self._depth += 1
        options = []
        for macro in macros[:16]:
            text = "" if macro.untracked_definition.header else macro.untracked_definition.text
            inner = {n: self._macro(n, macro.file, macro.at, mode) for n in _inner_names(macro)}
            options.append(
                (self.truth(macro.file, self.branch_at(macro.file, macro.at), mode), text, inner)
            )
        self._depth -= 1
        states = []
        for i in range(count):
            live = [option for option in options if option[0].may >> i & 1]
            values = {_evaluate(text, inner, i) for _, text, inner in live}
            if not live:
                states.append(_UNDEFINED)
            elif any(truth.sure >> i & 1 for truth, _, _ in live):
                states.append(_Macro(True, values.pop() if len(values) == 1 else None))
            else:
                states.append(_UNKNOWN)
        return states

    def text(self, file: File, at: int) -> str:
        """The condition that an offset stands under, as C."""
        branches = file.untracked_unit.branches
        parts: list[str] = []
        index = self.branch_at(file, at)
        while index >= 0 and len(parts) < 8:
            branch = earlier = branches[index]
            parts += [branch.test] if branch.test not in ("", "1") else []
            while earlier.previous >= 0 and len(parts) < 8:
                earlier = branches[earlier.previous]
                parts += [f"!({earlier.test})"] if earlier.test != "0" else []
            index = branch.parent
        wrap = len(parts) > 1
        return " && ".join(
            f"({p})" if wrap and "||" in p and p[:2] != "!(" else p for p in parts[::-1]
        )

    def by_default(self, file: File, index: int, switch: str) -> bool | None:
        """A branch's own test under nvcc, in a build that sets only one switch, or none."""
        branch = file.untracked_unit.branches[index]
        states = {
            name: [_Macro(True, 1)] * 2
            if name == switch
            else self._macro(name, file, branch.at, DEFAULT)
            for name in macro_names(branch.test)
        }
        results = {_evaluate(branch.test, states, config) for config in (0, 1)}
        return False if results == {0} else True if all(results) else None


def _inner_names(macro: Symbol) -> list[str]:
    return (
        []
        if macro.untracked_definition.header
        else macro_names(macro.untracked_definition.text)[:16]
    )


def _evaluate(text: str, states: Mapping[str, Sequence[_Macro]], i: int) -> Value:
    def state(name: str) -> _Macro:
        return states[name][i] if name in states else _UNKNOWN

    return evaluate(text, lambda name: state(name).defined, lambda name: state(name).value)


def in_force_at(macros: Sequence[Symbol], file: File, at: int) -> Sequence[Symbol]:
    """The `#define`s in force at an offset: not later in the same file, nor undefined since."""
    if all(macro.file is not file for macro in macros):
        return macros
    name = macros[0].name
    file.note_read(at)
    notes = file.untracked_unit.notes
    undefined = [n.at for n in notes if n.kind == "undef" and n.value == name and n.at < at]
    return [m for m in macros if m.file is not file or max(undefined, default=-1) < m.at < at]
