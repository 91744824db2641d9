"""`why`: the evidence behind one kernel's profile and cost."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from cudascope.model.assessment import Assessment, Finding, Kernel
from cudascope.model.hazard import Effect
from cudascope.model.location import Location
from cudascope.render import overview, words
from cudascope.render.terminal.details import details
from cudascope.render.terminal.page import Page, Screen, Span

_LISTED = 8
_LEDGER_ROWS = 4
_MARGIN = 11
_TRANSFERS = {"staged": "transfer-heavy", "readback": "readback", "none": "none"}


def render(assessment: Assessment, kernels: Sequence[Kernel], screen: Screen) -> str:
    page = Page(screen)
    hidden = {finding.fingerprint for finding in assessment.hidden}
    for kernel in kernels:
        # Hidden findings still shape the profile and the weeks, so they are evidence too.
        findings = [f for f in (*assessment.findings, *assessment.hidden) if kernel.id in f.kernels]
        page.gap()
        size = words.count(kernel.lines, "line") + (", template" if kernel.template else "")
        page.line(Span(kernel.name, "accent"), str(kernel.location), Span(size, "dim"))
        if len(kernels) > 1:
            page.line(Span(f"id: {kernel.id}", "dim"))
        _profile(page, assessment, kernel, findings)
        _cost(page, assessment, kernel)
        _evidence(page, assessment, kernel, findings, hidden)
    return str(page)


def _profile(page: Page, assessment: Assessment, kernel: Kernel, findings: list[Finding]) -> None:
    def trait(holds: bool, category: str, answer: str = "yes") -> str:
        places = _places([f.location for f in findings if f.category == category])
        return "no" if not holds else f"{answer}: {places}" if places else answer

    page.heading("Profile")
    shared = "hand-tuned" if kernel.hand_tuned_shared else "yes"
    rows = [
        ("Warp intrinsics", trait(kernel.warp_intrinsics, "warp-intrinsic")),
        ("Hardcoded warp size", trait(kernel.hardcoded_warp_size, "warp-size")),
        ("Shared memory", trait(kernel.shared_memory, "shared-memory", shared)),
        ("Transfers", _TRANSFERS[kernel.transfer]),
    ]
    for copy in kernel.copies:
        direction = "to the device" if copy.to_device else "to the host"
        scalar = " (one scalar)" if copy.scalar else ""
        rows.append(("", f"{copy.location}: `{copy.buffer}` {direction}{scalar}"))
    rows.append(("Tied to NVIDIA's memory model", "yes" if kernel.memory_model_bound else "no"))
    rows.append(("Launched at", _places(kernel.launches) or "no launch was found"))
    uses = Counter(other.name for other in assessment.kernels)
    names = {k.id: k.name if uses[k.name] == 1 else k.id for k in assessment.kernels}
    if neighbours := [names.get(other, other) for other in kernel.neighbours]:
        rows.append(("Shares buffers with", words.some(neighbours, _LISTED)))
    if kernel.condition:
        rows.append(("Compiled if", kernel.condition))
    files = {kernel.location.file, *(finding.location.file for finding in findings)}
    if spots := [overview.place(s) for s in overview.blind_spots(assessment) if s.file in files]:
        rows.append(("Blind spots nearby", words.some(spots, _LISTED)))
    page.table([(Span(label, "dim"), text) for label, text in rows], wrap=True)


def _cost(page: Page, assessment: Assessment, kernel: Kernel) -> None:
    page.heading(
        "Cost", "this kernel's share of the tuned weeks, and the largest ledger rows in it"
    )
    for target, estimate in assessment.estimates.items():
        if not (priced := estimate.kernels.get(kernel.id)):
            continue
        cost = f"{priced.verdict}, {words.weeks(priced.weeks)} weeks, risk {priced.risk} of 100"
        page.line(Span(f"{target:<7}", "bold"), cost, indent=2)
        for note in priced.notes:
            page.paragraph(words.sentence(note), _MARGIN)
        charges = [row for row in estimate.ledger if kernel.id in row.kernels]
        charges.sort(key=lambda row: -row.weeks / len(row.kernels))
        for row in charges[:_LEDGER_ROWS]:
            split = f" over {len(row.kernels):,} kernels" if len(row.kernels) > 1 else ""
            charge = f"{row.item}: {words.weeks(row.weeks)} weeks{split} ({row.basis})"
            page.paragraph(Span(charge, "dim"), _MARGIN)


def _evidence(
    page: Page, assessment: Assessment, kernel: Kernel, findings: list[Finding], hidden: set[str]
) -> None:
    page.heading("Evidence")
    if not findings:
        page.paragraph("This kernel reaches no finding.", 2)
    causes: dict[str, list[Finding]] = defaultdict(list)
    for finding in sorted(findings, key=_severity):
        causes[finding.cause].append(finding)
    for lead, *others in causes.values():
        remarks = [words.effects(lead.effects) or "no effect on these targets"]
        remarks.append(f"{lead.confidence} confidence")
        remarks += ["suppressed or baselined"] if lead.fingerprint in hidden else []
        effect = Span(f"{lead.worst or 'none':<7}", lead.worst or "dim")
        remark = Span("; ".join(remarks), "dim")
        page.line(effect, Span(lead.rule, "bold"), remark, indent=2, hang=_MARGIN - 2)
        page.paragraph(words.sentence(lead.message), _MARGIN)
        chain = assessment.evidence.chain(kernel.id, lead)
        # The last step is the finding, whose label would only repeat the message.
        for depth, step in enumerate(s for s in chain if s.location != lead.location):
            arrow = "-> " if depth else ""
            page.line(arrow + step.label, Span(str(step.location), "dim"), indent=_MARGIN)
        source = _source(assessment, lead.location, page.screen.width - _MARGIN - 3)
        page.line(f"-> {source}", Span(str(lead.location), "dim"), indent=_MARGIN, hang=3)
        page.table(details(lead, others, most=_LISTED), indent=_MARGIN, wrap=True)
        page.gap()


def _severity(finding: Finding) -> tuple[int, int, Location]:
    worst = finding.worst
    return worst.rank if worst else len(Effect), finding.confidence.rank, finding.location


def _places(locations: Sequence[Location]) -> str:
    return words.places(locations, _LISTED)


def _source(assessment: Assessment, location: Location, room: int) -> str:
    lines = assessment.evidence.lines(location.file)
    text = " ".join(lines[location.line - 1].split()) if location.line <= len(lines) else ""
    return text if len(text) <= room else text[: room - 3] + "..."
