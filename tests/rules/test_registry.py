import importlib
import pkgutil
from collections.abc import Iterator
from dataclasses import replace

import pytest

import cudascope
from cudascope import rules
from cudascope.analysis.context import Context
from cudascope.model.hazard import Hazard, Rule
from cudascope.program.files import Symbol
from cudascope.rules.framework import instances
from cudascope.rules.framework.check import Check, check, definitions
from cudascope.rules.registry import CHECKS, RULES

TEXTURE, SURFACE = RULES["texture"], RULES["surface"]


@check(TEXTURE)
def raises(context: Context) -> Iterator[Hazard]:
    raise IndexError("no such argument")


@check(TEXTURE, over=lambda context: [][0])
def fails_to_choose(context: Context, symbol: Symbol) -> Iterator[Hazard]:
    yield from ()


@check(TEXTURE, over=definitions("__syncwarp"))
def yields_another_rule(context: Context, symbol: Symbol) -> Iterator[Hazard]:
    yield context.hazard(SURFACE, symbol, context.program.body(symbol).code.body, "")


@pytest.mark.parametrize("broken", [raises, fails_to_choose, yields_another_rule])
def test_a_broken_check_is_a_blind_spot_and_the_rest_go_on(tmp_path, monkeypatch, broken):
    monkeypatch.setattr("cudascope.pipeline.run.CHECKS", (broken, *CHECKS))
    (tmp_path / "a.cu").write_text("__global__ void k() { __syncwarp(); }\n")
    result = cudascope.scan(tmp_path, cache=False)
    (spot,) = result.coverage.blind_spots
    assert spot.kind == "check"
    assert "texture" in spot.reason
    assert result.kernels[0].warp_intrinsics


def test_a_broken_check_costs_nothing_of_those_that_it_is_merged_with(tmp_path, monkeypatch):
    broken = [replace(raises, merge=merge) for merge in {each.merge for each in CHECKS}]
    monkeypatch.setattr("cudascope.pipeline.run.CHECKS", (*broken, *CHECKS))
    (tmp_path / "a.cu").write_text("__global__ void k(int *v) { register int n = *v; *v = n; }\n")
    result = cudascope.scan(tmp_path, cache=False)
    assert "register-keyword" in {each.rule for each in result.findings}


def test_a_kernel_that_trips_the_interpreter_costs_no_other_kernel(tmp_path, monkeypatch):
    def evaluate(context, root):
        return [][0] if root.name == "bad" else real(context, root)

    real = instances.evaluate
    monkeypatch.setattr(instances, "evaluate", evaluate)
    body = "(int n) { if (threadIdx.x > n) return; __syncthreads(); }\n"
    (tmp_path / "a.cu").write_text(f"__global__ void bad{body}__global__ void good{body}")
    result = cudascope.scan(tmp_path, cache=False)
    assert {(spot.kind, spot.line) for spot in result.coverage.blind_spots} == {("check", 1)}
    assert [f.symbol for f in result.findings if f.rule == "divergent-barrier"] == ["good"]


def test_every_check_and_rule_is_registered():
    modules = pkgutil.walk_packages(rules.__path__, "cudascope.rules.")
    found = [v for m in modules for v in vars(importlib.import_module(m.name)).values()]
    assert {each for each in found if isinstance(each, Check)} == set(CHECKS)
    assert len(set(CHECKS)) == len(CHECKS)
    assert all(RULES.get(each.id) is each for each in found if isinstance(each, Rule))
