"""All that a rule may ask about the program."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from msgspec.structs import replace

from cudascope.analysis.apis.uses import ApiUses
from cudascope.analysis.builds import Builds
from cudascope.analysis.kernel_context import KernelContext
from cudascope.analysis.semantics.frames import Frame
from cudascope.analysis.transfers.allocations import Memory
from cudascope.analysis.transfers.copies import Copies
from cudascope.analysis.transfers.copy_wrappers import copies_of
from cudascope.analysis.transfers.linking import Transfers, transfers
from cudascope.model import ir
from cudascope.model.bitsets import ConfigSet
from cudascope.model.hazard import Confidence, Effect, Facts, Hazard, Rule
from cudascope.model.location import RelatedLocation
from cudascope.program.files import File, Symbol
from cudascope.targets import ApiName


class Context(KernelContext):
    """The last layer of the context: API uses, transfers, builds, and the making of hazards."""

    @property
    def copies(self) -> Copies:
        return self.analysis(copies_of)

    @cached_property
    def apis(self) -> ApiUses:
        return ApiUses(self)

    @cached_property
    def memory(self) -> Memory:
        return Memory(self.resolver, self.buffers, self.launches, self.apis)

    @cached_property
    def transfers(self) -> Transfers:
        return transfers(self)

    @cached_property
    def builds(self) -> Builds:
        return Builds(self.program, self.targets)

    def hazard(
        self,
        rule: Rule,
        frame: Frame | Symbol,
        node: ir.Node,
        message: str,
        *,
        mask: ConfigSet = -1,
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
        file, span = symbol.span(node.at, node.end)
        return Hazard(
            rule.id,
            file.locate(span.start, span.end),
            span,
            message,
            self.conditions.targets(mask & self.program.compiled(symbol, node.at)),
            tuple(dict.fromkeys(each.stored_id for each in (symbol, *holders))),
            subject or symbol.title,
            cause or f"{symbol.file.path}::{subject or symbol.qualified}",
            facts or {},
            tuple(related),
            confidence,
            self.conditions.text(file, span.start),
            self.program.option(symbol, node.at),
            symbol.qualified,
        )

    def hazard_in_file(
        self,
        rule: Rule,
        file: File,
        at: int,
        end: int,
        message: str,
        *,
        targets: frozenset[str],
        subject: str,
        cause: str,
        facts: Facts | None = None,
    ) -> Hazard:
        """A hazard outside any IR, as at a directive or in a build file. No kernel reaches it."""
        location, span = file.locate(at, end), file.span(at, end)
        return Hazard(rule.id, location, span, message, targets, (), subject, cause, facts or {})

    def held_by(self, hazard: Hazard, holders: Iterable[Symbol]) -> Hazard:
        """A copy of the hazard that concerns only the kernels that reach the `holders`."""
        return replace(hazard, holders=tuple(dict.fromkeys(each.stored_id for each in holders)))

    def effects(self, rule: Rule | str, facts: Facts) -> tuple[Effect | None, ...]:
        """What each target makes of a hazard, so that a rule can skip one that no target minds."""
        id = rule if isinstance(rule, str) else rule.id
        return tuple(target.judge(id, facts).effect for target in self.targets)

    def is_lacked(self, api: ApiName) -> bool:
        """Whether a target has the name's library, but is known to lack this name of it."""
        return any(
            target.replacement(api).status == "none"
            and target.library(api.library).status == "available"
            for target in self.targets
        )


def related_at(frame: Frame, node: ir.Node, label: str) -> RelatedLocation:
    return RelatedLocation(frame.symbol.locate(node.at, node.end), label)
