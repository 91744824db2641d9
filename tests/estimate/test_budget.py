"""What stands beside the weeks: folders, a team's pace, the range and the nearest real ports."""

from math import log

import pytest
from commandline import CLEAN, DEMO, HAZARD, output, project, run, scan_json

import cudascope
from cudascope.estimate import estimates
from cudascope.estimate.nearest import nearest_ports
from cudascope.estimate.rates import load_rates
from cudascope.model.settings import Done
from cudascope.render.budget import folder_groups
from cudascope.targets import TARGET_NAMES, load_targets


@pytest.fixture(scope="module")
def demo():
    return cudascope.scan(DEMO, targets=["hip", "metal"], cache=False)


def paced(demo, target, factor, *items):
    planned = {step.id: step.planned for step in demo.estimates[target].plan}
    done = [Done(target=target, item=item, weeks=factor * planned[item]) for item in items]
    return estimates(demo, load_targets([target]), {}, done)[target]


def test_folders_add_up_and_follow_the_kernels(tmp_path):
    helper = "__device__ int votes(int p) { unsigned v = __ballot_sync(~0u, p); return v; }\n"
    user = '#include "../../lib/votes.cuh"\n__global__ void k(int* p) { p[0] = votes(p[1]); }\n'
    project(tmp_path, {"lib/votes.cuh": helper, "src/extra/k.cu": user, "src/core/a.cu": CLEAN})
    hip = scan_json(tmp_path)["targets"]["hip"]
    assert [(f["folder"], f["kernels"]) for f in hip["folders"]] == [
        ("src/extra", 1),
        ("src/core", 1),
    ]
    total = sum(folder["weeks"] for folder in hip["folders"])
    assert total == pytest.approx(hip["weeks"]["tuned"]["likely"], abs=1e-5)
    for command in (["scan"], ["report", "--format=markdown"], ["report", "--format=html"]):
        text = output(*command, tmp_path).replace("<wbr>", "")
        assert text.count("src/core") > text.count("src/core/a.cu")


@pytest.mark.parametrize("most", [3, 6, 40])
def test_many_folders_are_grouped_and_none_is_lost(scan, most):
    files = {f"{top}/{n}/a.cu": CLEAN for top in "abcd" for n in range(4)}
    found = scan({**files, "host/a.cpp": "void f() { cudaFree(0); }\n", "a.cu": CLEAN})
    groups = [group["metal"] for group in folder_groups(found, most)]
    assert min(most, 18) >= len(groups) >= min(most, 5)
    assert sum(each.kernels for each in groups) == 17
    total = found.estimates["metal"].tuned.likely
    assert sum(each.weeks for each in groups) == pytest.approx(total)


def test_finished_items_leave_the_estimate_and_set_its_pace(demo):
    before, after = demo.estimates["metal"], paced(demo, "metal", 2, "setup", "host")
    left = sum(step.weeks for step in before.plan if step.id not in ("setup", "host"))
    assert 1.5 < after.uncertainty.pace < 2
    assert after.tuned.likely == pytest.approx(left * after.uncertainty.pace)
    assert sum(step.weeks for step in after.plan) == pytest.approx(after.tuned.likely)
    assert sum(row.weeks for row in after.ledger) == pytest.approx(after.tuned.likely)
    assert [step.id for step in after.plan if step.done] == ["setup", "host"]
    assert [step.planned for step in after.plan] == [step.planned for step in before.plan]


def test_each_record_that_agrees_narrows_the_range_down_to_its_assumed_part(demo):
    items = [step.id for step in demo.estimates["metal"].plan]
    found = [paced(demo, "metal", 1, *items[:n]).uncertainty for n in range(len(items))]
    factors = [each.factor for each in found]
    assert factors == sorted(set(factors), reverse=True)
    assert found[-1].assumed < factors[-1] < 2 < 4 < factors[0]
    for each in found:
        parts = log(each.from_data) ** 2 + log(each.assumed) ** 2
        assert (each.pace, parts) == pytest.approx((1, log(each.factor) ** 2))


def test_records_that_disagree_narrow_it_less(demo):
    def factor(*took):
        done = [Done(target="hip", item=f"x{n}", weeks=w, planned=1) for n, w in enumerate(took)]
        return estimates(demo, load_targets(["hip"]), {}, done)["hip"].uncertainty.factor

    assert factor(1, 1, 1) < factor(0.2, 1, 5) < demo.estimates["hip"].uncertainty.factor


def test_a_record_does_not_fix_a_fault_that_hip_still_compiles(demo):
    after = paced(demo, "hip", 1, "shared")
    wrong = [
        sum(row.weeks for row in each.ledger if row.rate == "hip.fix.wrong")
        for each in (demo.estimates["hip"], after)
    ]
    assert wrong[0] == pytest.approx(wrong[1]) != 0


def test_the_config_records_items_by_id_or_title(tmp_path):
    items = ("setup", "Profile and tune", "gone")
    config = "".join(f'[[done]]\ntarget = "sycl"\nitem = "{item}"\nweeks = 1\n' for item in items)
    found = scan_json(project(tmp_path, {"a.cu": HAZARD + CLEAN, "cudascope.toml": config}))
    sycl, hip = found["targets"]["sycl"], found["targets"]["hip"]
    assert [step["id"] for step in sycl["plan"] if step["done"]] == ["setup", "tune"]
    assert (sycl["uncertainty"]["records"], hip["uncertainty"]["records"]) == (2, 0)
    assert "no item `gone`" in sycl["notes"][0]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ('[[done]]\ntarget = "hip"\nitem = "setup"\nweeks = 0\n', "done[0].weeks"),
        ('[[done]]\ntarget = "hip"\nitem = "setup"\nweeks = nan\n', "done[0].weeks"),
        ('[[done]]\ntarget = "hip"\nitem = "setup"\nweek = 1\n', "`weeks`"),
        ('[[done]]\ntarget = "hip:rdna"\nitem = "setup"\nweeks = 1\n', "is no target"),
        ('[[done]]\ntarget = "hip"\nitem = "setup"\nweeks = 1\n' * 2, "twice"),
        ('[ported.metl]\nfiles = ["a.cu"]\n', "`metal`"),
        ('[ported.metal]\nfile = ["a.cu"]\n', "`files`"),
        ('[ported]\nmetal = ["a.cu"]\n', "table"),
    ],
)
def test_a_bad_record_is_refused(tmp_path, config, message):
    result = run("scan", project(tmp_path, {"a.cu": CLEAN, "cudascope.toml": config}))
    assert result.exit_code == 2
    assert message in result.stderr


@pytest.mark.parametrize("target", TARGET_NAMES)
@pytest.mark.parametrize("size", [10, 1200, 500_000])
def test_three_measured_ports_are_named_and_one_has_a_duration(target, size):
    ports = nearest_ports(size, load_rates(target, {}))
    assert len({port.name for port in ports}) == 3
    assert any(port.weeks for port in ports)
    if target in ("hip", "metal") and size == 1200:
        assert all(port.target == target and 300 < port.gpu_lines < 4800 for port in ports)


def test_the_assumptions_give_the_range_s_basis_and_the_agents_hours(demo):
    said = " ".join(part for pair in demo.estimates["hip"].assumptions for part in pair)
    assert "The rest is assumed" in said
    assert "124 HIP ports by coding agents" in said
