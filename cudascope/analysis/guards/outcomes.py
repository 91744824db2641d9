"""What becomes of the code when a target takes another branch of an `#if` than NVIDIA does."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cudascope.analysis.conditionals import IfGroup, code_length, groups_testing
from cudascope.analysis.context import Context
from cudascope.analysis.guards import work
from cudascope.analysis.guards.host_branch import takes_serial_branch
from cudascope.model import ir, limits
from cudascope.model.index import Branch, Kind
from cudascope.program.files import HOST, Symbol
from cudascope.program.walks import Search, at_most
from cudascope.targets import lookup

LOST, ERROR, FALLBACK, SERIAL = "lost", "error", "fallback", "serial"
#: A branch with more characters of code than this does real work.
_STUB_CHARS = 300


class Split(NamedTuple):
    """NVIDIA compiles `native` and the target of `config` compiles `taken`; either may be none."""

    group: IfGroup
    native: Branch | None
    taken: Branch | None
    config: int


class Outcome(NamedTuple):
    """What a split does: "" for nothing. `through` is the test of a lost macro where that shows."""

    kind: str
    through: IfGroup | None = None


class Outcomes:
    def __init__(self, context: Context) -> None:
        self._context = context
        #: The groups whose lost macros are being followed, which may lead back to them.
        self._open: set[IfGroup] = set()
        self._entries: dict[int, Search] = {}
        self._stand_ins: dict[tuple[Symbol, int], set[IfGroup]] = {}

    def of(self, split: Split) -> Outcome:
        if split.taken and split.taken.error:
            return Outcome(ERROR)
        if function := split.group.function:
            kind = self._in_function(split, function)
            outcome = Outcome(self._loss(split, function) if kind == LOST else kind)
        else:
            outcome = self._at_file_level(split)
        is_serial = outcome.kind == FALLBACK and takes_serial_branch(self._context, *split)
        return Outcome(SERIAL) if is_serial else outcome

    def _in_function(self, split: Split, function: Symbol) -> str:
        group, native, taken, _ = split
        has_other = bool(taken and not taken.empty)
        if not has_other and (native is None or native.empty):
            return ""
        is_short = taken is not None and code_length(taken, function) < _STUB_CHARS
        if has_other and not is_short:
            return FALLBACK
        body = self._context.program.body(function)
        instead, lost = work.nodes_in(body, taken), work.nodes_in(body, native)
        if work.refuses(instead):
            # Each side may have its own way to stop at a case that can't happen.
            calls = [node for node in lost if isinstance(node, ir.Call)]
            is_alike = len(calls) == 1 and "assert" in calls[0].name.lower()
            is_alike = is_alike and all(isinstance(each, ir.Number) for each in calls[0].args)
            return "" if is_alike else ERROR
        if any(work.actions(body, instead)) or any(isinstance(n, ir.Decl) for n in instead):
            return FALLBACK
        gives_value = any(isinstance(n, ir.Jump) and n.value for n in instead)
        if gives_value and "constexpr" in self._context.program.specifiers.of(function):
            # A constexpr function picks a setting, for which 0 is as real a value as any.
            return FALLBACK
        if not any(work.actions(body, lost)):
            if self._is_device(function) and work.returns_early(body, instead):
                return LOST
            return FALLBACK if instead or any(isinstance(n, ir.Decl) for n in lost) else ""
        if any(isinstance(node, ir.Jump) for node in instead) and not self._is_device(function):
            # The host tells its caller that the feature is missing.
            return FALLBACK
        # The lost branch may end in an `else` that leads to the code after the `#endif`.
        is_open = any(isinstance(node, ir.If) and node.end > group.end for node in lost)
        if is_open or self._has_stand_in(split, function):
            return FALLBACK
        if all(self._sets_own_field(n, function, split.config) for n in work.actions(body, lost)):
            return FALLBACK
        rest = [n for n in work.actions(body, body.nodes) if not group.at <= n.at < group.end]
        if not rest:
            is_setup = not any(work.results(body, lost)) or work.only_measures(lost)
            return FALLBACK if is_setup and not self._is_device(function) else LOST
        is_shortcut = any(isinstance(node, ir.Jump) and node.keyword == "return" for node in lost)
        results = list(work.results(body, lost))
        if not self._is_device(function):
            results = [node for node in results if isinstance(node, ir.Launch)]
        return LOST if results and not is_shortcut else FALLBACK

    def _loss(self, split: Split, function: Symbol) -> str:
        """Lost work gives a wrong result only if the target gets there, and goes on in silence."""
        body = self._context.program.body(function)
        if self._is_bypassed(function, split.config):
            return FALLBACK
        if work.may_refuse(work.nodes_in(body, split.taken)):
            return ERROR
        lost = work.nodes_in(body, split.native)
        is_hint = not split.taken and work.only_hints(lost, list(work.actions(body, lost)))
        return FALLBACK if is_hint else LOST

    def _is_bypassed(self, function: Symbol, config: int) -> bool:
        """Whether other code names a function, but none that a configuration gets to."""
        program = self._context.program

        def is_entry(symbol: Symbol) -> bool:
            return symbol in program.kernel_of or program.users([symbol], 2) in ([], [symbol])

        def callers(symbol: Symbol) -> Iterator[Symbol]:
            return (user for user in program.users([symbol]) if self._names(user, symbol, config))

        if config not in self._entries:
            self._entries[config] = Search(is_entry, callers)
        return not self._entries[config].may_succeed(function)

    def _names(self, user: Symbol, function: Symbol, config: int) -> bool:
        """Whether a configuration compiles a mention of a function. A member's isn't located."""
        program = self._context.program
        places = [each.at for each in program.body(user).named(function.name)]
        masks = [program.branch_mask(user, at) for at in places] or [program.branch_mask(user)]
        return any(mask & config for mask in masks)

    def _is_device(self, function: Symbol) -> bool:
        return self._context.program.specifiers.space(function) != HOST

    def _sets_own_field(self, node: ir.Node, function: Symbol, config: int) -> bool:
        """Whether it is a store to a field or a global that the target doesn't even declare."""
        if not isinstance(node, ir.Assign) or not isinstance(node.target, ir.Name):
            return False
        resolver, program = self._context.resolver, self._context.program
        declared = resolver.resolve(node.target, resolver.frame(function)).symbols
        return bool(declared) and not any(program.branch_mask(each) & config for each in declared)

    def _has_stand_in(self, split: Split, function: Symbol) -> bool:
        """Whether another `#if` of the function gives the target code that NVIDIA doesn't get."""
        key = (function, split.config)
        if key not in self._stand_ins:
            groups = split.group.conditionals.groups_in(function)
            self._stand_ins[key] = {g for g in groups if self._is_for_target(g, split.config)}
        return any(group is not split.group for group in self._stand_ins[key])

    def _is_for_target(self, group: IfGroup, config: int) -> bool:
        """Whether its only branch has code that a configuration gets and NVIDIA doesn't."""
        conditions, file, first = self._context.conditions, group.file, group.branches[0]
        if len(group.branches) > 1 or first.empty:
            return False
        native = conditions.cuda & (conditions.device if config & conditions.device else 1)
        sure = conditions.truth(file, conditions.branch_at(file, first.at)).sure
        return bool(sure & config) and not sure & native

    def _at_file_level(self, split: Split) -> Outcome:
        conditionals = split.group.conditionals
        gained = {each.name for each in conditionals.symbols_in(split.taken)}
        lost = [each for each in conditionals.symbols_in(split.native) if each.name not in gained]
        flags = [each for each in lost if each.kind is Kind.MACRO]
        found = self._through(split, flags)
        for kind in (LOST, SERIAL, ERROR, FALLBACK):
            for outcome, test in found:
                if outcome.kind == kind:
                    return Outcome(kind, outcome.through or test)
        # A branch may hold only an attribute of the function that starts in it.
        whole = [each for each in lost if each.definition.end <= split.group.end]
        if any(self._is_still_called(each, split.config) for each in whole):
            return Outcome(ERROR)
        has_code = any(
            each.kind is not Kind.OTHER for each in conditionals.symbols_in(split.native)
        )
        return Outcome(FALLBACK if gained or has_code else "")

    def _is_still_called(self, lost: Symbol, config: int) -> bool:
        program = self._context.program
        if lost.kind is not Kind.FUNCTION or len(program.named(lost.name)) > 1:
            return False
        # A stand-in for one of CUDA's own functions gives way to the target's.
        if lookup(lost.name) or (lost.scope and program.names.is_member(lost)):
            return False
        return any(
            entered.caller is not None
            and entered.site is not None
            and entered.caller.symbol.kind is Kind.FUNCTION
            and bool(program.branch_mask(entered.caller.symbol, entered.site.at) & config)
            and self._is_instantiated(entered.caller.symbol)
            for entered in self._context.resolver.every_caller(lost)
        )

    def _is_instantiated(self, function: Symbol) -> bool:
        """A call in a device template is looked up only once a kernel leads to it."""
        is_generic = any(each and each.definition.template for each in (function, function.owner))
        return not (is_generic and self._is_device(function)) or self._context.reach.has(function)

    def _through(self, split: Split, flags: list[Symbol]) -> list[tuple[Outcome, IfGroup]]:
        """What becomes of each group that tests one of the macros that a split loses.

        Nothing is worse than lost work, so the list ends there.
        """
        budget = self._context.resolver.budget
        if not flags or split.group in self._open or not budget.enter(flags[0]):
            return []
        self._open.add(split.group)
        try:
            found = []
            for test in at_most(flags[0], self._tests(flags, split.config), limits.MACRO_TESTS):
                found.append((self.of(test), test.group))
                if found[-1][0].kind == LOST:
                    break
            return found
        finally:
            self._open.remove(split.group)
            budget.leave()

    def _tests(self, flags: list[Symbol], config: int) -> Iterator[Split]:
        """The groups that take another branch because these macros are lost."""
        conditions = self._context.conditions
        native = conditions.cuda & (conditions.device if config & conditions.device else 1)
        for flag in flags:
            for group in groups_testing(self._context, flag.name):
                file = group.file
                if not conditions.is_undefined(flag.name, file, group.at, config):
                    continue
                if conditions.truth(file, group.parent).may & config:
                    values = {flag.name: 1}
                    if split := find_split(self._context, group, native, config, [values]):
                        yield split


def find_split(
    context: Context, group: IfGroup, native: int, config: int, trials: Sequence[dict[str, int]]
) -> Split | None:
    """The branches that `config` and `native` take, if they differ.

    `native` is tried with each set of macro values in `trials`, until it takes a branch.
    """
    passes, file = context.conditions.passes, group.file

    def candidates(where: int, values: dict[str, int]) -> list[Branch | None]:
        found: list[Branch | None] = []
        for branch in group.branches:
            result = passes(file, branch, where, values)
            found += [branch] if result != 0 else []
            if result:
                return found
        return [*found, None]

    possible = candidates(config, {})
    for values in trials:
        chosen = candidates(native, values)[0]
        if chosen not in possible:
            return Split(group, chosen, possible[0], config)
        if chosen is not None:
            break
    return None
