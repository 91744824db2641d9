"""Findings in code that a project's HIP build leaves out, where they break nothing."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from cudascope.model.assessment import Finding
from cudascope.model.hazard import Effect
from cudascope.program.program import Program
from cudascope.targets import Target

_BREAKS = {Effect.WRONG: "give wrong results", Effect.BLOCKED: "not build"}


def mark_unported(
    findings: Iterable[Finding], program: Program, targets: Sequence[Target]
) -> list[Finding]:
    """Such code is work that is left, so the findings to price keep their effects."""
    files = {file.path for file in program.unbuilt}
    kernels = {kernel.id for kernel in program.kernels if kernel.symbol.file.path in files}
    names = [target.name for target in targets if target.family == "hip"]

    def marked(finding: Finding) -> Finding:
        is_left_out = finding.location.file in files
        # A shared helper is still compiled, but never runs if no kernel that is built calls it.
        is_idle = bool(finding.kernels) and kernels.issuperset(finding.kernels)
        verdicts = dict(finding.verdicts)
        for name in names:
            effect = finding.effects.get(name)
            if effect in _BREAKS and (is_left_out or (is_idle and effect is Effect.WRONG)):
                fix = f"The HIP build leaves this code out. Added, it would {_BREAKS[effect]}."
                verdict = verdicts[name]
                verdicts[name] = replace(verdict, effect=Effect.MANUAL, fix=f"{fix} {verdict.fix}")
        return finding if verdicts == finding.verdicts else replace(finding, verdicts=verdicts)

    return list(map(marked, findings) if files else findings)
