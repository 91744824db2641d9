"""What the report says, and what it leaves out of a large project."""

import re
import subprocess
import sys

import pytest
from commandline import CLEAN, DEMO, HAZARD, ROOT, output, project
from msgspec.structs import replace

from cudascope.model.assessment import ExistingPort, OtherKernel
from cudascope.model.hazard import Effect
from cudascope.model.location import Location
from cudascope.render.report import html, markdown, numbers
from cudascope.render.report.causes import root_causes
from cudascope.render.report.excerpt import excerpt
from cudascope.render.report.kernels import Limits, kernel_rows

FLAGS = ("--no-cache", "--jobs=1")
VOTE = "__device__ unsigned h0(int x) {\n unsigned votes = __ballot(x);\n return votes;\n}\n"


def calling(helper, name):
    return f"__global__ void {name}(unsigned* out) {{ out[0] = {helper}(threadIdx.x); }}\n"


def only_row(found, target="hip"):
    (row,) = kernel_rows(found, [[target]], Limits(10, 10, 1000), {})
    return row


class Lines:
    def __init__(self, *lines):
        self.lines = lambda file: lines


def test_the_stored_reports_are_fresh(tmp_path):
    subprocess.run([sys.executable, ROOT / "mk" / "reports.py", tmp_path], check=True)
    stored, fresh = (
        {file.name: file.read_bytes() for file in folder.glob("[!.]*")}
        for folder in (ROOT / "reports", tmp_path)
    )
    stale = [name for name in stored | fresh if stored.get(name) != fresh.get(name)]
    assert not stale, "Run `make reports`."
    assert not any(str(ROOT).encode() in content for content in fresh.values())


@pytest.mark.parametrize(
    ("name", "flags", "start"),
    [
        ("port.html", [], "<!doctype html>"),
        ("port.MD", [], "# "),
        ("port.txt", [], "<!doctype html>"),
        ("port.html", ["--format=markdown"], "# "),
    ],
)
def test_the_format_follows_the_extension(tmp_path, name, flags, start):
    folder = project(tmp_path / "code", {"a.cu": CLEAN})
    assert output("report", folder, "-o", tmp_path / name, *flags, *FLAGS) == ""
    assert (tmp_path / name).read_text(encoding="utf-8").startswith(start)


def test_every_link_has_its_anchor(demo):
    page = html.render(demo)
    ids = re.findall(r' id="([^"]*)"', page)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r' (?:href|src)="([^"]*)"', page)) <= {"data:,", *(f"#{i}" for i in ids)}


def test_markdown_has_the_same_substance(demo):
    page = markdown.render(demo)
    assert re.findall("^## (.*)", page, re.MULTILINE) == [
        "Summary", "Targets", "Scope", "Root causes", "Libraries and APIs", "Kernels",
        "Weeks by folder", "The plan", "The ledger", "Assumptions",
    ]  # fmt: skip
    assert page.count("```mermaid") == len(demo.kernels)
    assert "#define WARP_SIZE 32" in page
    assert "hipBLAS, available" in page
    assert "Worst root causes on HIP" in page
    for estimate in demo.estimates.values():
        assert f"**{numbers.amount(estimate.tuned.likely)}**" in page
        assert all(f"`{row.rate}`" in page for row in estimate.ledger)


def test_one_fix_clears_the_kernels_that_reach_it(scan):
    found = scan(VOTE + calling("h0", "a") + calling("h0", "b"))
    cause = root_causes(found, ["hip"], 10).sure[0].shown[0]
    assert (cause.effect, cause.headline) == (Effect.WRONG, "One fix in `h0` clears 2 kernels")
    assert Effect.WRONG not in root_causes(found, ["metal"], 10).tally


def test_a_suppressed_finding_is_priced_but_not_listed(scan):
    found = scan(HAZARD.replace("% 32;", "% 32; // cudascope: ignore[warp-size-mixed]"))
    assert Effect.WRONG not in root_causes(found, ["hip"], 10).tally
    assert "<dt>Suppressed</dt>" in html.render(found)


@pytest.mark.parametrize("module", [html, markdown])
def test_the_summary_says_what_its_numbers_leave_out(demo, module):
    other = OtherKernel("triton", "add", Location("add.py", 1))
    coverage = replace(demo.coverage, notes=("The framework owns the transfers",))
    page = module.render(replace(demo, other_kernels=(other,), coverage=coverage))
    summary = page.partition("Largest costs")[0]
    assert "Left out: 1 other kernel, 1 Triton kernel." in summary
    assert "The framework owns the transfers." in summary


@pytest.mark.parametrize(
    ("kind", "saved", "said"),
    [("in-place", 1, True), ("in-place", 0, False), ("hipified", 1, False)],
)
def test_the_summary_names_a_port_that_saves_work(demo, kind, saved, said):
    hip = demo.estimates["hip"]
    whole = replace(hip.from_scratch, tuned=replace(hip.tuned, likely=hip.tuned.likely + saved))
    demo = replace(demo, estimates={"hip": replace(hip, from_scratch=whole)})
    port = ExistingPort(target="hip", kind=kind, reason="A reason", locations=())
    assert ("the existing port to HIP." in html.render(replace(demo, ports=(port,)))) == said


def test_a_diff_of_a_long_line_shows_its_edit(scan):
    line = f"__global__ void k(int *v) {{ {'v[1]++; ' * 40}v[0] = __any_sync(0xffffffff, v[1]); }}"
    causes = root_causes(scan(line + "\n"), ["hip"], 10).listed.values()
    hunk = next(cause.diff for cause in causes if cause.diff).hunks[-1]
    assert hunk.removed[0].startswith("…") and hunk.added[-1].startswith("…")
    assert "COMPAT_" in hunk.added[-1]


def test_the_fixes_are_counted_for_the_target_that_the_command_names(scan):
    code = "__global__ void k(float *v) { register float x = v[1]; v[0] = x * 0.5; }\n"
    said = root_causes(scan(code), ["hip", "metal"], 10).fixable
    assert re.findall(r"--target (\w+)` fixes (\d+)", said) == [("hip", "1"), ("metal", "1")]


def test_namesakes_are_told_apart_in_the_heat_map(scan):
    page = html.render(scan({"a.cu": HAZARD, "b.cu": HAZARD}))
    heat = page.partition('<div class="heat')[2].partition("</div>")[0]
    assert sorted(re.findall(r'class="place">(\w+\.cu):', heat)) == ["a.cu", "b.cu"]


def test_a_long_way_to_a_hazard_is_shortened(scan):
    helpers = "".join(
        f"__device__ unsigned h{n + 1}(int x) {{ return h{n}(x); }}\n" for n in range(5)
    )
    row = only_row(scan(VOTE + helpers + calling("h5", "deep")))
    drawn = [(n.label, n.skipped) for n in row.pictures[0].nodes if n.kind == "helper"]
    assert drawn == [("h5", 0), ("h0", 4)]
    assert row.pictures[0].left_out == "4 other symbols that it reaches"
    assert [step.label for step in row.evidence.entries[0].way] == [
        "h5",
        "h4",
        "h3",
        "h2",
        "h1",
        "h0",
    ]


def test_copies_are_drawn_with_their_direction(scan):
    host = """void run(int* host, int* dev) {
        cudaMemcpy(dev, host, 4096, cudaMemcpyHostToDevice);
        fill<<<1, 1024>>>(dev);
        cudaMemcpy(host, dev, 4096, cudaMemcpyDeviceToHost);
    }"""
    nodes = only_row(scan(CLEAN + host)).pictures[0].host
    assert [(n.kind, n.label, n.inward) for n in nodes] == [
        ("launcher", "run", True), ("copy", "dev", True), ("copy", "dev", False),
    ]  # fmt: skip
    assert nodes[0].note == "launch · main.cu:4"


def test_evidence_has_effects_first_and_draws_only_those(scan):
    shuffle = "__device__ int s(int x) { return __shfl_down(x, 1); }\n"
    found = scan(shuffle + HAZARD.replace("= 1;", "= s(1);"))
    on_hip, on_metal = only_row(found), only_row(found, "metal")
    assert on_hip.evidence.entries[0].effect is Effect.WRONG
    assert on_hip.evidence.entries[-1].effect is None
    assert on_metal.evidence.entries[0].effect is Effect.MANUAL
    drawn = [node.hazard.entry for node in on_hip.pictures[0].nodes if node.hazard]
    assert drawn == [entry for entry in on_hip.evidence.entries if entry.effect]


@pytest.mark.parametrize("limit", ["_EVIDENCE", "_KERNEL_PARTS"])
def test_evidence_holds_every_cause_that_links_to_the_kernel(demo, monkeypatch, limit):
    monkeypatch.setattr(html, limit, 1)
    monkeypatch.setattr(html, "_SHORTEST_LIST", 1)
    page = html.render(demo)
    kernels = dict(re.findall(r'<tbody id="(k-[^"]*)"(.*?)</tbody>', page, re.DOTALL))
    causes = re.findall(r'class="cause" id="([^"]*)"(.*?)<dt>Rule', page, re.DOTALL)
    links = [(c, k) for c, text in causes for k in re.findall(r'href="#(k-[^"]*)"', text)]
    assert len(links) > 30
    assert all(f'href="#{cause}"' in kernels[kernel] for cause, kernel in links)


def test_markdown_opens_with_one_page_whatever_the_size(scan):
    code = "".join(HAZARD.replace("mark_warps", f"k{n}") for n in range(60))
    first, _, rest = markdown.render(scan(code, targets=["all"])).partition("\n---\n")
    assert len(first.splitlines()) < 50
    assert len(first.split()) < 650
    for said in ("is the cheapest of 10", "60 kernels", "Largest costs", "Trial kernel"):
        assert said in first
    assert rest.count("<details>") == rest.count("\n## ")


def test_what_is_cut_is_counted(scan, monkeypatch):
    found = scan("".join(HAZARD.replace("mark_warps", f"k{n}") for n in range(12)))
    monkeypatch.setattr(html, "_KERNELS", 8)
    monkeypatch.setattr(html, "_KERNEL_PARTS", 1)
    monkeypatch.setattr(html, "_CAUSES", 15)
    page = html.render(found)
    assert "The 4 cheapest kernels are priced but not listed" in page
    assert page.count("<figure") == 1
    assert "left out to keep this file small" in page
    causes = root_causes(found, ["hip"], 5)
    assert len(causes.listed) == 5
    assert causes.omitted + 5 == causes.tally.total() + causes.doubtful_count
    assert "are priced but not listed" in page.partition('id="libraries"')[0]


def test_a_file_that_is_too_large_lists_less(demo, monkeypatch):
    monkeypatch.setattr(html, "_KERNELS", len(demo.kernels))
    size = len(html.render(demo).encode())
    monkeypatch.setattr(html, "_BYTES", size)
    smaller = html.render(demo)
    assert len(smaller.encode()) < size
    assert "cheapest kernels are priced but not listed" in smaller


def test_an_excerpt_marks_the_finding_and_drops_the_indent():
    evidence = Lines("", "\t\tif (a)", "\t\t\tb = 32;", "\t\tc();", "")
    lines = excerpt(evidence, Location("a.cu", 3, 8, 3, 10))
    assert [(line.number, line.text) for line in lines] == [
        (2, "if (a)"), (3, "    b = 32;"), (4, "c();"),
    ]  # fmt: skip
    assert [line.marked for line in lines] == ["", "32", ""]


def test_an_excerpt_of_a_huge_line_keeps_the_finding():
    (line,) = excerpt(Lines("x" * 9000 + "32" + "y" * 9000), Location("a.cu", 1, 9001, 1, 9003))
    assert line.marked == "32"
    assert len(line.text) < 200


def test_a_file_that_has_gone_has_no_excerpt():
    assert excerpt(Lines(), Location("a.cu", 3)) == []


@pytest.mark.parametrize("format_", ["html", "markdown"])
def test_every_target_has_its_part(format_):
    page = output("report", DEMO, "--target=all", f"--format={format_}", *FLAGS)
    assert all(f" on {name}" in page for name in ("HIP", "Vulkan", "OpenACC", "Triton"))
