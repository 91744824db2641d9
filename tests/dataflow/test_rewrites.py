"""A finding depends on what the code means: every example and case keeps its own when rewritten."""

import json
from pathlib import Path

import pytest
import rewrites

from cudascope.rules import RULES

CASES = Path(__file__).parents[2] / "fixtures" / "cases"
TARGETS = "hip,sycl,metal"

#: Scans cost time, so rewrites that don't get in each other's way are applied together.
GROUPS = (
    (
        rewrites.rename_locals,
        rewrites.rename_constants,
        rewrites.rename_helpers,
        rewrites.split_declarations,
        rewrites.pad_helpers,
        rewrites.add_launches,
    ),
    (
        rewrites.move_into_members,
        rewrites.move_into_references,
        rewrites.move_into_template_arguments,
        rewrites.nest_helpers,
    ),
)


#: In these a constant's name is all that shows it to be a warp's width, on some target.
NAMED_WIDTHS = {
    "warp-size-host-device-0",
    "warp-size-host-device-1",
    "storage-follows-real-width",
    "width-64-on-host-32-on-device",
    "width-macro-only-in-device-pass",
}


def inputs():
    """Each has its files, and the targets to scan it for."""
    found = {}
    for rule in RULES.values():
        for number, example in enumerate((*rule.fires, *rule.quiet)):
            found.setdefault(
                example, (f"{rule.id}-{number}", {example.file: example.code}, TARGETS)
            )
    for expect in sorted(CASES.glob("*/expect.json")):
        case, targets = expect.parent, json.loads(expect.read_bytes()).get("target", TARGETS)
        paths = (each for each in case.rglob("*") if each.is_file() and each != expect)
        files = {each.relative_to(case).as_posix(): text_of(each) for each in paths}
        found[case] = (case.name, files, targets)
    return {name: (files, targets.split(",")) for name, files, targets in found.values()}


def text_of(path):
    return path.read_text(encoding="utf-8-sig", errors="replace")


INPUTS = inputs()


def findings(scan, files, targets):
    """A value that moves takes its finding along, so lines aren't compared."""
    result = scan(files, targets=targets, all=True, jobs=1)
    found = {(f.rule, f.location.file, *sorted(f.effects.items())) for f in result.findings}
    return found | {(spot.kind, spot.file) for spot in result.coverage.blind_spots}


@pytest.mark.parametrize("name", INPUTS)
def test_rewriting_keeps_the_findings(scan, name):
    files, targets = INPUTS[name]
    expected = None
    for group in GROUPS:
        rewritten = files
        for rewrite in group:
            if rewrite is not rewrites.rename_constants or name not in NAMED_WIDTHS:
                rewritten = rewrite(rewritten)
        if rewritten != files:
            expected = findings(scan, files, targets) if expected is None else expected
            assert findings(scan, rewritten, targets) == expected, rewritten


@pytest.mark.parametrize("rewrite", [each for group in GROUPS for each in group])
def test_each_rewrite_changes_many_inputs(rewrite):
    assert sum(rewrite(files) != files for files, _ in INPUTS.values()) >= 15
