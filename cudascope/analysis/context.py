"""All that a rule may ask about the program."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from msgspec.structs import replace

from cudascope.analysis.apis.uses import ApiUses
from cudascope.analysis.builds import Builds
from cudascope.analysis.gpu.warps import Warps
from cudascope.analysis.jobs import Jobs
from cudascope.analysis.launches.find import Launches
from cudascope.analysis.launches.template_arguments import Passed
from cudascope.analysis.runner import Runner
from cudascope.analysis.semantics.constants import Values
from cudascope.analysis.semantics.resolver import Frame, Resolver
from cudascope.analysis.semantics.thread_dependence import Threads
from cudascope.analysis.semantics.types import Types
from cudascope.analysis.transfers.allocations import Memory
from cudascope.analysis.transfers.buffers import Buffers
from cudascope.analysis.transfers.copies import Copies
from cudascope.analysis.transfers.copy_wrappers import Copiers, find_copies
from cudascope.analysis.transfers.linking import Transfers
from cudascope.analysis.transfers.per_function import Views
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Effect, Facts, Hazard, Rule
from cudascope.model.index import Kind
from cudascope.model.location import RelatedLocation
from cudascope.program.callgraph.build import Exploration
from cudascope.program.callgraph.edges import Linking
from cudascope.program.callgraph.reachability import Reach
from cudascope.program.files import HOST, Symbol
from cudascope.program.program import Program
from cudascope.program.recall import Recall
from cudascope.program.word_index import BY_ID
from cudascope.targets import ApiName, Target

_NO_CODE = (Kind.OTHER, Kind.PROTOTYPE)


class Context:
    """Reading a definition's IR costs time, so a rule starts from `frames` of its own words."""

    def __init__(
        self, program: Program, targets: Sequence[Target], recall: Recall, jobs: Jobs
    ) -> None:
        self.program = program
        self.recall = recall
        self.runner = Runner(self, recall, jobs)
        self._jobs = jobs
        self.conditions = program.conditions
        self._targets = targets
        #: The configurations whose warps are wider than 32 lanes. There always are some.
        self.wide = sum(
            self.conditions.of_target(t.name) for t in targets if t.limits.simd_width > 32
        )
        recall.publish_roles("stand-ins", {macro: macro.id for macro in program.stand_ins})
        self.resolver = Resolver(program)
        self.launches = Launches(self.resolver)
        program.count_launched(set(self.launches.kernels))
        self.launches.publish(recall)
        self.values = Values(self.resolver)
        self.types = self.values.types = Types(self.resolver, self.values)
        self.threads = Threads(self.resolver)
        self.buffers = Buffers(self.resolver, self.types)
        self.warps = Warps(self.resolver)
        self.warps.publish(recall)
        self._memory: dict[None, Memory] = program.trace.memo()
        self._device: dict[Symbol, bool] = program.trace.memo()

    def explore(self) -> None:
        """Finds what the kernels reach. A helper is told that instead."""
        self.runner.start(Copiers, [None])
        #: For each kernel, what its launches hand it as types or functions.
        self.passed = [symbols for _, symbols in self.runner.results(Passed)]
        linking = Linking(self.program, self.recall)
        self.exploration = Exploration(self.program, linking, self.passed, self._keep_helpers_busy)
        self.runner.start(Views)
        self.recall.after.links = linking.encoded()
        self._jobs.reach = self.exploration.masks
        self.reach = Reach(self.program, self.exploration.masks)
        self.reach.publish(self.recall)

    def _keep_helpers_busy(self) -> None:
        """The views need no reach, but they do need the copies."""
        if self.runner.is_done(Copiers):
            self.runner.start(Views)

    @cached_property
    def copies(self) -> Copies:
        return find_copies(self)

    @cached_property
    def apis(self) -> ApiUses:
        return ApiUses(self)

    @property
    def memory(self) -> Memory:
        if not self._memory:
            self._memory[None] = Memory(self.resolver, self.buffers, self.launches, self.apis)
        return self._memory[None]

    @property
    def transfers(self) -> Transfers:
        self.program.trace.refuse_in_step()
        return self._transfers

    @property
    def builds(self) -> Builds:
        self.program.trace.refuse_in_step()
        return self._builds

    @cached_property
    def _transfers(self) -> Transfers:
        return Transfers(self)

    @cached_property
    def _builds(self) -> Builds:
        return Builds(self.program, self._targets)

    def is_analysed(self, symbol: Symbol) -> bool:
        """Code is judged if its file counts, or if a counted kernel reaches it."""
        return symbol.file.counted or self.reach.has(symbol)

    def warp_candidates(self) -> list[Symbol]:
        """The analysed definitions that may hold an operation on a whole warp."""
        return list(filter(self.is_analysed, self.warps.candidates))

    def symbols(self, words: Iterable[str]) -> list[Symbol]:
        """The analysed definitions that mention any of the words."""
        found = self.program.mentions.of(words)
        return [s for s in found if s.kind not in _NO_CODE and self.is_analysed(s)]

    def frames(self, words: Iterable[str]) -> list[Frame]:
        return [self.resolver.frame(symbol) for symbol in self.symbols(words)]

    def device_frames(self, words: Iterable[str]) -> list[Frame]:
        """As `frames`, for device code. In a host function only a lambda is: see `on_device`."""
        return self.device_code(self.symbols(words))

    def device_code(self, symbols: Iterable[Symbol]) -> list[Frame]:
        """As `device_frames`, for definitions that a rule has chosen itself."""
        return list(map(self.resolver.frame, self.device_symbols(symbols)))

    def device_symbols(self, symbols: Iterable[Symbol]) -> list[Symbol]:
        found = filter(self.is_analysed, sorted(symbols, key=BY_ID))
        return [s for s in found if self.is_device(s) or s in self.program.lambda_hosts]

    def is_device(self, symbol: Symbol, depth: int = 0) -> bool:
        """Whether it is device code, or a macro, type or value that device code uses."""
        if symbol not in self._device:
            program = self.program
            found = program.specifiers.space(symbol) != HOST or self.reach.has(symbol)
            self._device[symbol] = found
            if not found and symbol.kind is Kind.MACRO and depth < 8:
                users = program.mentions.of([symbol.name])
                self._device[symbol] = any(
                    user.kind in (Kind.FUNCTION, Kind.MACRO)
                    and symbol in program.names.macros(symbol.name, user.file)
                    and self.is_device(user, depth + 1)
                    for user in users
                )
        return self._device[symbol]

    def is_gpu_code(self, symbol: Symbol) -> bool:
        """Whether it has to do with CUDA at all. A repository may hold other back ends too."""
        return symbol.file.has_cuda or self.is_device(symbol)

    def on_device(self, node: ir.Node, frame: Frame) -> bool:
        if self.is_device(frame.symbol):
            return True
        closures = (a for a in frame.body.ancestors(node) if isinstance(a, ir.Lambda))
        among = self.program.specifiers.among
        return any("__device__" in among(each.words, frame.symbol.file) for each in closures)

    def hazard(
        self,
        rule: Rule,
        frame: Frame | Symbol,
        node: ir.Node,
        message: str,
        *,
        mask: int = -1,
        subject: str = "",
        cause: str = "",
        facts: Facts | None = None,
        related: Sequence[RelatedLocation] = (),
        holders: Iterable[Symbol] = (),
        confidence: Confidence | None = None,
    ) -> Hazard:
        """A hazard at a node, for the configurations in `mask` that compile it.

        Its root cause is the definition that it is in, unless `cause` names a wider one. It
        concerns the kernels that reach that definition or one of the `holders`.
        """
        symbol = frame if isinstance(frame, Symbol) else frame.symbol
        file, at = symbol.place(node.at)
        return Hazard(
            rule,
            symbol.locate(node.at, node.end),
            message,
            self.conditions.targets(mask & self.program.compiled(symbol, node.at)),
            tuple(dict.fromkeys(each.id for each in (symbol, *holders))),
            subject or symbol.title,
            cause or f"{symbol.file.path}::{subject or symbol.qualified}",
            facts or {},
            tuple(related),
            confidence,
            self.conditions.text(file, at),
            self.program.option(symbol, node.at),
            symbol.qualified,
        )

    def held_by(self, hazard: Hazard, holders: Iterable[Symbol]) -> Hazard:
        """The hazard, concerning only the kernels that reach these."""
        return replace(hazard, holders=tuple(dict.fromkeys(each.id for each in holders)))

    def effects(self, rule: Rule, facts: Facts) -> tuple[Effect | None, ...]:
        """What each target makes of such a hazard. It spares finding those that none minds."""
        return tuple(target.judge(rule.id, facts).effect for target in self._targets)

    def is_lacked(self, api: ApiName) -> bool:
        """Whether a target has the name's library, but is known to lack this name of it."""
        return any(
            target.replacement(api).status == "none"
            and target.library(api.library).status == "available"
            for target in self._targets
        )


def related_at(frame: Frame, node: ir.Node, label: str) -> RelatedLocation:
    return RelatedLocation(frame.symbol.locate(node.at, node.end), label)
