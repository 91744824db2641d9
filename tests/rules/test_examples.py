import pytest

from cudascope.rules import RULES
from cudascope.targets import load_targets

TARGETS = ("all", "sycl:no-fp64")


def examples(kind):
    return [
        pytest.param(rule, example, id=f"{rule.id}-{number}")
        for rule in RULES.values()
        for number, example in enumerate(getattr(rule, kind))
    ]


def found(scan, example):
    result = scan({example.file: example.code}, targets=TARGETS, all=True)
    return {finding.rule for finding in result.findings}


@pytest.mark.parametrize(("rule", "example"), examples("fires"))
def test_fires(scan, rule, example):
    assert rule.id in found(scan, example)


@pytest.mark.parametrize(("rule", "example"), examples("quiet"))
def test_stays_quiet(scan, rule, example):
    assert rule.id not in found(scan, example)


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_every_rule_has_examples_and_an_entry_on_every_target(rule):
    assert rule.fires
    assert rule.quiet
    assert all(rule.id in target.rule_ids for target in load_targets(["all"]))
