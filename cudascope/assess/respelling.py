"""Puts HIP's spellings back into the findings in files that were read with CUDA's."""

import re
from collections.abc import Iterable
from functools import partial

from msgspec.structs import replace

from cudascope.model.assessment import Finding
from cudascope.program.program import Program

_NAME = re.compile(r"[\w/]+\.(?:h|cuh)\b|\w+")


def as_spelled(findings: Iterable[Finding], program: Program) -> list[Finding]:
    spellings = {
        file.path: {each.name: each.spelling for each in file.unit.respellings}
        for file in program.files
        if file.unit.respellings
    }

    def spell(file: str, text: str) -> str:
        names = spellings.get(file)
        return _NAME.sub(lambda found: names.get(found[0], found[0]), text) if names else text

    def respelled(finding: Finding) -> Finding:
        own = partial(spell, finding.location.file)
        related = tuple(
            replace(each, label=spell(each.location.file, each.label)) for each in finding.related
        )
        return replace(
            finding, message=own(finding.message), subject=own(finding.subject), related=related
        )

    return [respelled(finding) if spellings else finding for finding in findings]
