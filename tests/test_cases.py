"""Each folder of fixtures/cases is a fault that a real port hit, with the findings to expect."""

import json
from pathlib import Path

import pytest

import cudascope

CASES = sorted(
    path.parent for path in Path(__file__).parents[1].glob("fixtures/cases/*/expect.json")
)


def points_at(finding, wanted, *, related):
    places = [finding.location, *(step.location for step in finding.related if related)]
    lines = wanted.get("lines") or [wanted["line"]]
    any_kind = wanted["category"] == "*" and bool(finding.effects)
    return (any_kind or finding.category == wanted["category"]) and any(
        place.file == wanted["file"] and place.line in lines for place in places
    )


def worst_effect(findings, target):
    effects = [finding.effects[target] for finding in findings if target in finding.effects]
    return min(effects, key=lambda effect: effect.rank, default=None)


def test_the_cases_are_there():
    assert CASES


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(case):
    """A wanted line may be a finding's related location; a forbidden one counts only as its own."""
    expect = json.loads((case / "expect.json").read_text(encoding="utf-8"))
    targets = expect.get("target", "hip,sycl,metal").split(",")
    result = cudascope.scan(case, all=True, targets=targets, cache=False)
    assert sorted(kernel.name for kernel in result.kernels) == sorted(expect["kernels"])
    for wanted in expect["must"]:
        matches = [f for f in result.findings if points_at(f, wanted, related=True)]
        assert matches, wanted
        for target, effect in wanted.get("effects", {}).items():
            assert worst_effect(matches, target) == effect, (target, wanted)
    for forbidden in expect["must_not"]:
        assert [f.rule for f in result.findings if points_at(f, forbidden, related=False)] == []
