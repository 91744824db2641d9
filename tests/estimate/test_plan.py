"""The plan's items: their sizes, their order, their ids, and `cudascope plan`."""

import csv
import io
import json

import pytest
from commandline import CLEAN, DEMO, HAZARD, output, project, run, scan_json

import cudascope
from cudascope.estimate import estimates
from cudascope.estimate.plan import ids
from cudascope.model.settings import Done
from cudascope.render.plan import formats
from cudascope.targets import load_targets

HELPER = "__device__ int votes(int p) { unsigned v = __ballot_sync(~0u, p); return v; }\n"


def tiled(name, lines, body=""):
    """With a tile that is too large for any target, and like no other kernel."""
    work = "".join(f"  tile[threadIdx.x] += {name}_{n}(p[{n}]);\n" for n in range(lines))
    head = f"__global__ void {name}(int* p) {{\n  __shared__ int tile[20000];\n"
    return f"{head}{work}  __syncthreads();\n  p[0] = tile[threadIdx.x ^ 1];{body}\n}}\n"


def sources(lines=30):
    user = '#include "../lib/votes.cuh"\n' + tiled("voter", 90, " p[1] = votes(p[2]);")
    return {
        "lib/votes.cuh": HELPER,
        "vote/user.cu": user,
        "big/huge.cu": tiled("huge", 600) + tiled("beside", 60),
        "warps.cu": HAZARD,
        **{f"ops/{c}.cu": tiled(f"{c}1", lines) + tiled(f"{c}2", 9) for c in "abcdefghijkl"},
    }


def scanned(folder, files):
    return cudascope.scan(project(folder, files), targets=["hip", "metal"], cache=False, jobs=1)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    return scanned(tmp_path_factory.mktemp("large"), sources())


def after(assessment, target, *steps):
    done = [Done(target=target, item=step.id, weeks=step.planned) for step in steps]
    return estimates(assessment, load_targets([target]), {}, done)[target]


@pytest.mark.parametrize("target", ["hip", "metal"])
def test_items_are_small_add_up_and_come_after_what_they_wait_for(large, target):
    estimate = large.estimates[target]
    plan = estimate.plan
    assert estimate.tuned.likely > 6
    assert sum(step.weeks for step in plan) == pytest.approx(estimate.tuned.likely)
    assert max(step.weeks for step in plan) <= 2
    assert all(len(step.kernels) <= 15 or step.weeks < 0.4 for step in plan)
    assert sorted(k for step in plan for k in step.kernels) == sorted(k.id for k in large.kernels)
    assert len({step.id for step in plan}) == len({step.title for step in plan}) == len(plan)
    for number, step in enumerate(plan):
        assert set(step.waits_for) <= {earlier.id for earlier in plan[:number]}
        assert bool(step.waits_for) == (step.id != "setup")


def test_tuning_waits_for_every_port_and_a_kernel_for_its_helper(large):
    steps = {step.id: step for step in large.estimates["metal"].plan}

    def before(id):
        return {id}.union(*map(before, steps[id].waits_for))

    porting = {id for id, step in steps.items() if step.kernels}
    tuning = [id for id in steps if id.startswith("tune:")]
    assert {"tune:big/huge.cu::huge#1/2", "tune:big/huge.cu::huge#2/2"} <= set(tuning)
    assert all(porting <= before(id) for id in tuning)


def test_only_the_kernels_that_use_a_helper_wait_for_it(tmp_path):
    users = "".join(tiled(f"v{n}", 400, " p[1] = votes(p[2]);") for n in range(2))
    others = "".join(tiled(f"k{n}", 150) for n in range(11)) + HAZARD
    found = scanned(tmp_path, {"a.cu": HELPER + users, "b.cu": others})
    waits = {step.id: step.waits_for for step in found.estimates["metal"].plan}
    assert "shared" in waits["kernels:a.cu"]
    assert all("shared" not in each for id, each in waits.items() if id.startswith("kernels:b"))


def test_recording_any_item_takes_out_its_weeks_and_moves_no_other(large):
    before = large.estimates["metal"]
    for step in before.plan:
        estimate = after(large, "metal", step)
        assert estimate.tuned.likely == pytest.approx(before.tuned.likely - step.weeks)
        assert [each.id for each in estimate.plan] == [each.id for each in before.plan]
        assert [each.id for each in estimate.plan if each.done] == [step.id]
    assert after(large, "metal", *before.plan).tuned.likely == 0


def test_an_id_keeps_its_kernels_when_edits_move_the_cuts(large, tmp_path):
    edited = scanned(tmp_path, sources(lines=120))
    today = {step.id for step in edited.estimates["metal"].plan}
    moved = [s for s in large.estimates["metal"].plan if s.id not in today and "~" in s.id]
    assert moved
    for step in moved:
        estimate = after(edited, "metal", step)
        (done,) = (each for each in estimate.plan if each.done)
        assert (done.id, done.kernels, done.revisits) == (step.id, step.kernels, step.revisits)
        assert sum(each.weeks for each in estimate.plan) == pytest.approx(estimate.tuned.likely)


def test_a_recorded_trial_stays_the_trial(large):
    done = [Done(target="hip", item="trial:a2", weeks=1)]
    estimate = estimates(large, load_targets(["hip"]), {}, done)["hip"]
    assert large.estimates["hip"].trial_kernel != estimate.trial_kernel == "ops/a.cu::a2"
    assert [step.id for step in estimate.plan if step.done] == ["trial:a2"]


PLACES = sorted(
    ids.place(*each)
    for each in (
        ("../up.h", "k"),
        ("a/b.cu", "ns::k"),
        ("a/b.cu", "z"),
        ("a/c.cu", "k"),
        ("d.cu", "k"),
    )
)


@pytest.mark.parametrize("first", range(len(PLACES)))
def test_every_range_is_read_back_as_it_was_spelled(first):
    for last in range(first, len(PLACES)):
        id = ids.spell("tune", PLACES[first], PLACES[last])
        assert ids.covered(id, "tune", PLACES) == PLACES[first : last + 1]
    assert ids.covered("tune:a", "tune", PLACES) == PLACES[1:4]
    assert ids.covered("tune-libraries", "tune", PLACES) == []


def test_every_format_and_the_scan_have_the_same_plan():
    flags = (DEMO, "--target=hip")
    steps = scan_json(*flags)["targets"]["hip"]["plan"]
    found = cudascope.scan(DEMO, targets=["hip"], cache=False, jobs=1)
    items = json.loads(formats.as_json(found))["targets"]["hip"]["items"]
    keys = ("id", "title", "weeks", "waits_for", "files", "kernels")
    assert [[item[key] for key in keys] for item in items] == [[s[k] for k in keys] for s in steps]
    rows = list(csv.DictReader(io.StringIO(formats.as_csv(found))))
    assert list(rows[0])[:3] == ["Title", "Description", "Labels"]
    assert [row["Id"] for row in rows] == [step["id"] for step in steps]
    seconds = sum(int(row["Original Estimate"]) for row in rows)
    assert seconds / 3600 / 40 == pytest.approx(found.estimates["hip"].tuned.likely, abs=0.01)
    assert formats.as_markdown(found).count("\n### ") == len(steps)
    listed = {cause["id"] for item in items for cause in item["causes"]}
    assert {cause.id for cause in found.causes if "hip" in cause.effects} <= listed


def test_the_command_follows_the_extension_and_leaves_finished_items_out_of_the_csv(tmp_path):
    config = '[[done]]\ntarget = "hip"\nitem = "setup"\nweeks = 1\n'
    project(tmp_path, {"a.cu": HAZARD, "cudascope.toml": config})
    result = run("plan", tmp_path, "-o", tmp_path / "plan.csv")
    assert "Choose one with --target" in result.stderr
    rows = csv.DictReader(io.StringIO((tmp_path / "plan.csv").read_text()))
    assert [row["Target"] for row in rows if row["Id"] == "setup"] == ["sycl", "metal"]
    assert "and CI (done) | 0.00 |" in output("plan", tmp_path, "--target=hip")


def test_code_with_nothing_to_port_has_no_items(tmp_path):
    project(tmp_path, {"a.cpp": "int main() {}\n"})
    assert "nothing to port" in output("plan", tmp_path)
    assert len(output("plan", tmp_path, "--format=csv").splitlines()) == 1


@pytest.mark.parametrize("name", ["=1+1.cu", "@all.cu", 'a",b\n/close #1.cu', "x" * 240 + ".cu"])
def test_names_stay_text_in_a_spreadsheet_and_a_tracker(tmp_path, name):
    project(tmp_path, {name: HAZARD + CLEAN})
    text = output("plan", tmp_path, "--target=hip", "--format=csv")
    header, *rows = csv.reader(io.StringIO(text))
    assert any(name[-6:] in row[header.index("Files")] for row in rows)
    for row in rows:
        assert len(row) == len(header)
        assert len(row[0]) <= 255
        assert not any(cell.startswith(("=", "+", "-", "@")) for cell in row)
        assert not any(line.startswith("/") for line in row[1].splitlines())


def test_every_root_cause_is_in_an_item():
    found = cudascope.scan(DEMO, targets=["all"], cache=False)
    for target, estimate in found.estimates.items():
        planned = {cause for step in estimate.plan for cause in step.causes}
        assert {f.cause for f in found.findings if target in f.effects} <= planned, target


def test_many_small_kernels_are_cut_into_items_that_can_be_reviewed(tmp_path):
    kernel = "__global__ void {0}{1}(int* p) {{ p[0] = {1}; }}\n"
    files = {f"{c}.cu": "".join(kernel.format(c, n) for n in range(5)) for c in "abcde"}
    plan = scanned(tmp_path, files).estimates["hip"].plan
    assert max(len(step.kernels) + len(step.revisits) for step in plan) <= 14
