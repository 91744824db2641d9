"""The result of a scan. Renderers see nothing else."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Literal, Protocol, TypeAlias

from msgspec import Struct

from cudascope.model.estimate import Estimate
from cudascope.model.fix import Fixes
from cudascope.model.hazard import Confidence, Effect, Facts, Rule, Verdict
from cudascope.model.location import Location, RelatedLocation
from cudascope.model.pieces import Piece
from cudascope.model.triage import Triage

if TYPE_CHECKING:
    import networkx as nx

Transfer: TypeAlias = Literal["staged", "readback", "none"]


class Copy(Struct, frozen=True, order=True):
    """A copy between host and device that is linked to a kernel through `buffer`."""

    location: Location
    buffer: str
    to_device: bool
    scalar: bool


class Kernel(Struct, frozen=True, kw_only=True):
    """A kernel, with its profile taken through everything that it reaches.

    `lines` counts its own lines of code. Kernels with the same `family` are near-identical.
    `neighbours` are the ids of the kernels that it shares a buffer with.
    """

    id: str
    name: str
    location: Location
    lines: int
    language: str = "cuda"
    template: bool = False
    condition: str = ""
    option: str = ""
    warp_intrinsics: bool = False
    hardcoded_warp_size: bool = False
    shared_memory: bool = False
    hand_tuned_shared: bool = False
    #: Whether that memory is more than storage which a library lays out itself.
    own_tiles: bool = False
    transfer: Transfer = "none"
    launches: tuple[Location, ...] = ()
    copies: tuple[Copy, ...] = ()
    neighbours: tuple[str, ...] = ()
    family: str = ""
    #: The id of the first kernel that a macro stamped out from the same text, or its own.
    definition: str = ""

    @property
    def memory_model_bound(self) -> bool:
        return self.transfer != "none" or self.hand_tuned_shared


class Finding(Struct, frozen=True, kw_only=True):
    """A hazard, judged for the chosen targets. `verdicts` has those that compile it.

    `cause` is the id of its root cause, which `subject` names. `symbol` is the definition that it
    is in.
    """

    rule: str
    category: str
    location: Location
    message: str
    confidence: Confidence
    verdicts: Mapping[str, Verdict]
    related: tuple[RelatedLocation, ...] = ()
    kernels: tuple[str, ...] = ()
    cause: str = ""
    subject: str = ""
    symbol: str = ""
    facts: Facts = {}
    condition: str = ""
    option: str = ""
    holders: tuple[int, ...] = ()
    fingerprint: str = ""

    @property
    def effects(self) -> dict[str, Effect]:
        return {target: v.effect for target, v in self.verdicts.items() if v.effect}

    @property
    def worst(self) -> Effect | None:
        return min(self.effects.values(), key=lambda effect: effect.rank, default=None)


def worst_effects(findings: Iterable[Finding]) -> dict[str, Effect]:
    effects: dict[str, Effect] = {}
    for finding in findings:
        for target, effect in finding.effects.items():
            if target not in effects or effect.rank < effects[target].rank:
                effects[target] = effect
    return effects


class RootCause(Struct, frozen=True, kw_only=True):
    """Findings of one rule that take one fix. `subject` names the helper, constant or library."""

    id: str
    rule: str
    category: str
    subject: str
    findings: tuple[Finding, ...]
    kernels: tuple[str, ...]
    #: The worst effect per target.
    effects: Mapping[str, Effect]
    confidence: Confidence


class Replacement(Struct, frozen=True):
    """What takes a CUDA name's or library's place on a target, as of `version`."""

    status: Literal["available", "similar", "none", "unknown"]
    name: str = ""
    version: str = ""
    verified: bool = True


class ApiUse(Struct, frozen=True, kw_only=True):
    """One name of the runtime, the driver or a library; `location` is its first use.

    `gap_on` has the targets that compile it and have a counterpart for its library, but not for it.
    """

    name: str
    library: str
    count: int
    location: Location
    replacements: Mapping[str, Replacement]
    gap_on: frozenset[str] = frozenset()


class Library(Struct, frozen=True, kw_only=True):
    """A used library, or the runtime or driver. `option` is set if all of its uses are optional."""

    id: str
    title: str
    replacements: Mapping[str, Replacement]
    names: tuple[ApiUse, ...]
    option: str = ""


class BlindSpot(Struct, frozen=True, order=True):
    """Something that the scan couldn't see. `line` is 0 where it concerns the whole file.

    `kind` is `skipped`, `unread`, `unparsed`, `launch`, `template-call`, `include`, `submodule`,
    `budget`, `value` or `check`.
    """

    kind: str
    file: str
    line: int
    reason: str


class LeftOut(Struct, frozen=True):
    """Code that was read but not counted. `reason` is a scope, `unreached` or `excluded`."""

    reason: str
    files: int
    kernels: int


class Coverage(Struct, frozen=True, kw_only=True):
    """What was counted. `notes` qualifies the headline numbers, and is shown beside them."""

    files: int
    lines: int
    scope: str
    #: Those of the files that have to do with CUDA, and their lines.
    gpu_files: int = 0
    gpu_lines: int = 0
    left_out: tuple[LeftOut, ...] = ()
    blind_spots: tuple[BlindSpot, ...] = ()
    #: Those of the blind spots that leave counted GPU code unjudged, and so fail a gate.
    unjudged: tuple[BlindSpot, ...] = ()
    notes: tuple[str, ...] = ()


class FileSize(Struct, frozen=True, kw_only=True):
    """Lines of code in a counted file: all, in device code, and outside it that mention CUDA."""

    file: str
    code_lines: int
    device_lines: int
    cuda_lines: int


class ExistingPort(Struct, frozen=True, kw_only=True):
    """Support for a target that the code already has.

    `kind` is `in-place` (HIP builds the CUDA sources), `hipified` (translated at build time),
    `back-end` (sources of its own) or `stated` (by the config). `kernels` has the share of the
    routine work that is done for each kernel's id, and `files` for each file's other code.
    `coverage` is the share of all kernels. With `replaces`, the code that it covers has no faults.
    """

    target: str
    kind: str
    reason: str
    locations: tuple[Location, ...]
    coverage: float = 1.0
    files: Mapping[str, float] = {}
    kernels: Mapping[str, float] = {}
    replaces: bool = False


class OtherKernel(Struct, frozen=True):
    """A kernel in Triton or another language, which is not in the kernel count."""

    language: str
    name: str
    location: Location


class Share(Struct, frozen=True):
    count: int
    share: float


class Summary(Struct, frozen=True):
    kernel_count: int
    transfer_heavy: Share
    readback: Share
    hand_tuned_shared: Share
    memory_model_bound: Share
    #: Fewer than the kernels where a macro stamps out several from one text.
    definition_count: int = 0


class Evidence(Protocol):
    """Detail that is worked out on request, because most runs need little of it."""

    def graph(self, kernel: str | None = None) -> nx.DiGraph[str]:
        """The dependency graph: whole, or for the kernel with this id.

        Nodes have `kind`, `label`, `file` and `line`. Their kinds are `kernel`, `launcher`,
        `function`, `macro`, `constant`, `type`, `variable`, `buffer`, `copy` and `library`, and a
        kernel's node is its id. Edges have a `kind`: `launches`, `calls`, `uses`, `passes`
        (buffer to kernel), `copies` (copy to buffer, or buffer to copy) or `shares` (kernel to
        kernel). A node's `hazards` lists the rules found in it, joined by spaces.
        """

    def near(self, kernel: str) -> tuple[nx.DiGraph[str], int]:
        """A kernel's launchers and what it uses directly, and how many symbols it reaches."""

    def launches(self, kernel: str) -> list[RelatedLocation]:
        """A kernel's launches, each labelled with the function or macro that it is in."""

    def chain(self, kernel: str, finding: Finding) -> tuple[RelatedLocation, ...]:
        """The shortest way from a kernel to a finding, both included."""

    def lines(self, file: str) -> tuple[str, ...]:
        """The lines of a scanned file, or none if it can no longer be read."""


class Assessment(Struct, frozen=True, kw_only=True):
    """Everything that a scan found.

    `name` is the scanned folder's or file's name, and `prefix` the folder's path from the
    repository's root: "" or ending in a slash. `findings` is in source order and `causes` worst
    first; both leave out the `hidden` findings, which are suppressed or baselined but priced.
    `estimates` is keyed by target, in the order asked for.
    """

    name: str
    prefix: str
    summary: Summary
    kernels: tuple[Kernel, ...]
    findings: tuple[Finding, ...]
    causes: tuple[RootCause, ...]
    libraries: tuple[Library, ...]
    coverage: Coverage
    sizes: tuple[FileSize, ...]
    rules: Mapping[str, Rule]
    evidence: Evidence
    fixes: Fixes
    estimates: Mapping[str, Estimate] = {}
    #: All that the user's cost model sets, by dotted key, also for other targets.
    cost_model: Mapping[str, float] = {}
    #: What the estimate prices: the code, and every finding, unfolded and whether shown or not.
    pieces: tuple[Piece, ...] = ()
    priced: tuple[Finding, ...] = ()
    hidden: tuple[Finding, ...] = ()
    triage: Triage = Triage()
    ports: tuple[ExistingPort, ...] = ()
    other_kernels: tuple[OtherKernel, ...] = ()
    #: As `prefix`, from the repository that a CI service shows, which may be a superproject.
    ci_prefix: str = ""
    #: Likely slips in the settings, such as a glob that matches nothing.
    warnings: tuple[str, ...] = ()
