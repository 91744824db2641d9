"""The first layer of the context: what names, values and types mean."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Self, TypeVar

from cudascope.analysis.semantics.constants import Values
from cudascope.analysis.semantics.frames import FramePool
from cudascope.analysis.semantics.origins import Origins
from cudascope.analysis.semantics.resolver import Resolver
from cudascope.analysis.semantics.types import Types
from cudascope.incremental.memo import QueryMemo
from cudascope.incremental.runner import Pool, Runner
from cudascope.incremental.snapshot import IncrementalState
from cudascope.model.bitsets import ConfigSet
from cudascope.program.codec import ProgramCodec
from cudascope.program.program import Program
from cudascope.targets import Target

Analysis = TypeVar("Analysis")


class SemanticContext:
    """Each query and each batch gets a new context, with new analyses.

    So an analysis may keep memos in plain dictionaries: whatever a hit was computed from has been
    recorded already, for the same query or batch.
    """

    def __init__(
        self, program: Program, targets: Sequence[Target], runner: Runner, frames: FramePool
    ) -> None:
        self.program = program
        self.conditions = program.conditions
        self.targets = targets
        self.runner = runner
        self.resolver = Resolver(program, frames)
        self.origins = Origins(self.resolver)
        #: The same, with a parameter traced into all of its function's callers.
        self.all_origins = Origins(self.resolver, merge_callers=True)
        self.values = Values(self.resolver)
        self.types = self.values.types = Types(self.resolver, self.values)
        self._analyses: dict[object, Any] = {}

    @classmethod
    def open(
        cls, program: Program, targets: Sequence[Target], state: IncrementalState, pool: Pool
    ) -> Self:
        """The outermost context of a scan."""
        frames = FramePool()

        def new_context() -> Any:
            return cls(program, targets, runner, frames)

        runner = Runner(QueryMemo(program.trace, ProgramCodec(program), new_context), state, pool)
        return cls(program, targets, runner, frames)

    def close(self) -> None:
        """Frees the memos. They lie in reference cycles, and a scan collects no garbage."""
        del self.values.types
        vars(self).clear()

    def analysis(self, kind: Callable[[Self], Analysis]) -> Analysis:
        """This context's own instance of an analysis, made on first use."""
        if kind not in self._analyses:
            self._analyses[kind] = kind(self)
        return self._analyses[kind]  # type: ignore[no-any-return]

    @cached_property
    def wide(self) -> ConfigSet:
        """The configurations whose warps are wider than 32 lanes. There always are some."""
        wide = (target for target in self.targets if target.limits.simd_width > 32)
        return sum(self.conditions.of_target(target.name) for target in wide)
