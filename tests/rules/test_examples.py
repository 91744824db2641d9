import pytest

from cudascope.rules import RULES
from cudascope.targets import load_targets

TARGETS = ("all", "sycl:no-fp64")
#: A scan takes one hardware for each target, and these rules concern another than the default.
OWN_TARGETS = {"warp-size-64": ("hip:rdna",)}


def examples(kind):
    return [
        pytest.param(rule, example, id=f"{rule.id}-{number}")
        for rule in RULES.values()
        for number, example in enumerate(getattr(rule, kind))
    ]


def found(scan, rule, example):
    result = scan({example.file: example.code}, targets=OWN_TARGETS.get(rule.id, TARGETS), all=True)
    return {finding.rule for finding in result.findings}


@pytest.mark.parametrize(("rule", "example"), examples("fires"))
def test_fires(scan, rule, example):
    assert rule.id in found(scan, rule, example)


@pytest.mark.parametrize(("rule", "example"), examples("quiet"))
def test_stays_quiet(scan, rule, example):
    assert rule.id not in found(scan, rule, example)


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_every_rule_has_examples_and_an_entry_on_every_target(rule):
    assert rule.fires
    assert rule.quiet
    assert all(rule.id in target.rule_ids for target in load_targets(["all"]))
