"""What the page shows twice, or another output shows too, is alike for all ten targets."""

import re
from collections import Counter
from hashlib import sha256

import pytest
from commandline import DEMO, project

import cudascope
from cudascope.estimate.memo.write import write_memo
from cudascope.model.decision_memo import Answers
from cudascope.model.hazard import Confidence
from cudascope.render import words
from cudascope.render.ci.alerts import alerts
from cudascope.render.memo.content import content
from cudascope.render.plan.formats import as_markdown
from cudascope.render.report import markdown
from cudascope.render.terminal import scan_text
from cudascope.render.terminal.page import Screen

#: Libraries with handles, gaps, a front end that no tool translates, and no counterpart.
LIBRARIES = """
void multiply(cublasLtHandle_t h, cublasLtMatmulDesc_t d, cublasHandle_t blas, float *x, float a) {
    cublasLtMatmulDescCreate(&d, CUBLAS_COMPUTE_32F, CUDA_R_32F);
    cublasLtMatmulDescSetAttribute(d, CUBLASLT_MATMUL_DESC_SCALE_TYPE, x, 4);
    cublasSscal(blas, 64, &a, x, 1);
}
void attend(cudnnHandle_t *h) {
    cudnnCreate(h);
    auto graph = cudnn_frontend::graph::Graph();
    nvtxRangePush("attend");
}
__global__ void stream(float *x) { __stcs(x, __ldcs(x + 1)); }
"""
#: A wait between blocks, in the top folder, beside a blind spot.
WAITS = """
#include "absent.cuh"
__global__ void follow(volatile int *done, float *x) {
    if (threadIdx.x == 0 && blockIdx.x > 0) while (done[blockIdx.x - 1] == 0) {}
    x[blockIdx.x] += 1.0f;
    __threadfence();
    done[blockIdx.x] = 1;
}
"""
EXTRAS = {
    "src/libraries.cu": LIBRARIES,
    "waits.cu": WAITS,
    # It includes CUDA's header, and has no line of its own to port.
    "src/prelude.h": "#include <cuda_runtime.h>\n",
    "cudascope.toml": "ported.opencl.files = ['src/select.cu']\n",
}
#: The texts that show for the chosen target, once everything is open.
READ = """() => {
    const shown = (s, root = document) =>
        [...root.querySelectorAll(s)].filter((e) => e.checkVisibility());
    const texts = (s, root) => shown(s, root).map((e) => e.innerText.replace(/\\s+/g, ' ').trim());
    const target = chosenTarget();
    const chart = `.chart-row[data-target='${target}']`;
    const effect = (link) => document.querySelector(`${link.hash} .effect`).textContent;
    return {
        lede: texts('.lede')[0],
        figures: texts('.figure'),
        counts: Object.fromEntries(shown('.parts.plain li').map((li) => texts(':scope > *', li))),
        who: texts(`${chart} .who`)[0],
        spans: texts(`${chart} .spans p`),
        drivers: shown(`${chart} .drivers li`).map((li) => texts(':scope > *', li)),
        scope: texts('#scope dd')[0],
        ports: texts('#scope div.spots').map((_, i) => texts('#scope summary b')[i]),
        spots: shown('#scope .spots li').length,
        fixable: texts('.fixable')[0] ?? '',
        edits: texts('.cause .edit'),
        tally: texts('.tally b'),
        sure: shown('.cause').filter((c) => !c.closest('.doubtful'))
            .map((c) => texts('summary > .effect', c)[0]),
        causes: shown('.cause').map((c) => ({
            id: c.id, headline: texts('.what b', c)[0], weeks: texts('summary .num', c)[0],
            kernels: shown('a.name', c).map((a) => a.hash.slice(1)),
        })),
        libraries: shown('.libraries > tbody').map((body) => {
            const cell = body.rows[0].cells[2 + target];
            return {
                title: texts('summary', body)[0], cell: cell.innerText,
                uses: texts('.num', body.rows[0])[0], each: texts('.inner td.num', body),
                effect: texts('.effect', cell)[0], effects: texts('.inner .effect', body),
                linked: shown('a', cell).map(effect)[0],
            };
        }),
        heat: Object.fromEntries(shown('.heat tbody tr').map((row) =>
            [row.querySelector('a').hash.slice(1), row.cells[1 + target].innerText])),
        kernels: shown('.kernels > tbody').map((body) => ({
            id: body.id, cells: [...body.rows[0].cells].map((cell) => cell.innerText.trim()),
            fixes: shown('.evidence a', body).map((a) => a.hash.slice(1)),
            effects: shown('.evidence li').filter((li) => body.contains(li)
                && !li.innerText.includes('Low confidence')).map((li) => texts('.effect', li)[0]),
            listed: texts('ol.evidence .effect', body),
            drawn: [...body.querySelectorAll(`svg.t${target} g.hazard`)].map((g) => [
                g.querySelector('.index').textContent,
                g.querySelector(`:scope > .t${target} .note`)?.textContent]),
        })),
        folders: shown('#folders tbody tr').map((row) => texts('.num', row)),
        folder_totals: texts('#folders tfoot .num'),
        folder_notes: texts('#folders p'),
        plan: texts('#plan .intro')[0],
        trial: texts('#plan .notice .name')[0],
        items: shown('.plan > li').map((li) => ({
            title: li.querySelector('div').innerText.trim().split('\\n')[0],
            weeks: texts(':scope > .num', li)[0], kernels: texts('a.name', li),
            causes: shown('a:not(.name)', li).map((a) => a.hash.slice(1)),
        })),
        totals: texts('.totals dd'),
        subtotals: texts('.ledger :is(.stage, tfoot) td'),
        rows: shown('.ledger [data-basis]').map((row) => texts('th, .weeks', row)),
        key: texts('#ledger .key')[0],
        assumptions: texts('.assumptions')[0],
    };
}"""
EFFECTS = ["wrong", "blocked", "slow", "manual", "none"]


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    files = {str(f.relative_to(DEMO)): f.read_bytes() for f in DEMO.rglob("*") if f.is_file()}
    folder = project(tmp_path_factory.mktemp("demo"), files | EXTRAS)
    return cudascope.scan(folder, targets=["all"], cache=False, jobs=1)


def figures(text):
    return re.findall(r"<?\d[\d,]*(?:\.\d+)?", text.replace("80%", ""))


def value(text):
    return 0.0 if text.startswith("<") else float(figures(text)[0].replace(",", ""))


def digest(cause):
    return sha256(cause.encode()).hexdigest()[:8]


def rounds_to(text, exact, slack=0.005):
    """Whether a figure is another one with fewer digits."""
    return text in (words.weeks(max(exact - slack, 1e-9)), words.weeks(exact + slack))


def adds_up(parts, whole):
    return sum(map(value, parts)) == pytest.approx(value(whole), abs=0.005 * (len(parts) + 1))


def check_weeks(seen):
    correct, tuned = map(figures, seen["spans"])
    likely, low, high, _, again = figures(seen["figures"][2].partition("Weeks until")[0])[-5:]
    assert [likely, low, high] == tuned == figures(seen["totals"][1]) == figures(seen["totals"][3])
    assert again == likely == figures(seen["plan"])[0]
    assert correct == figures(seen["totals"][0])
    assert correct[0] == seen["counts"]["Weeks until it runs correctly"]
    first, second, whole = seen["subtotals"]
    assert rounds_to(correct[0], value(first))
    assert rounds_to(likely, value(whole))
    by_row, by_folder = ([weeks for _, weeks in seen[table]] for table in ("rows", "folders"))
    assert seen["folder_totals"][1] == whole
    for parts in ([first, second], [item["weeks"] for item in seen["items"]], by_row, by_folder):
        assert adds_up(parts, whole)
    largest = sorted((value(weeks) for _, weeks in seen["rows"]), reverse=True)
    for (item, weeks), exact in zip(seen["drivers"], largest, strict=False):
        assert [item, f"{exact:.2f}"] in seen["rows"]
        assert rounds_to(weeks, exact)
    assumed = re.search(r"(\S+%) assumed", seen["key"])[1]
    assert f"{assumed} of the tuned weeks rest on assumed" in seen["assumptions"]


def check_causes(seen, estimate):
    tally = Counter(seen["sure"])
    assert seen["tally"] == [str(tally[effect]) for effect in EFFECTS[:4]]
    assert [n for label, n in seen["counts"].items() if "causes" in label] == seen["tally"][:2]
    unsafe = sum("--unsafe makes" in edit for edit in seen["edits"])
    fixed = [str(n) for n in (len(seen["edits"]) - unsafe, unsafe) if n]
    assert figures(seen["fixable"]) == fixed
    kernels = {kernel["id"]: kernel for kernel in seen["kernels"]}
    for cause in seen["causes"]:
        if said := re.search(r"(\d+) kernels$", cause["headline"]):
            assert int(said[1]) == len(cause["kernels"])
        assert all(cause["id"] in kernels[kernel]["fixes"] for kernel in cause["kernels"])
        own = [row.weeks for row in estimate.ledger if digest(row.cause) in cause["id"]]
        assert value(cause["weeks"] or "0") == pytest.approx(sum(own), abs=0.005)


def check_kernels(seen):
    count, tied = seen["figures"][:2]
    assert figures(count)[0] == figures(seen["scope"])[0] == str(len(seen["kernels"]))
    assert sum(int(kernels) for kernels, _ in seen["folders"]) == len(seen["kernels"])
    assert seen["folder_totals"][0] == str(len(seen["kernels"]))
    for part in ("Transfer-heavy", "Readback", "Hand-tuned shared memory"):
        rows = sum(part.lower() in kernel["cells"][1] for kernel in seen["kernels"])
        assert f"{part} {rows} of {len(seen['kernels'])}" in tied
    for kernel in seen["kernels"]:
        assert kernel["cells"][5] == seen["heat"][kernel["id"]]
        assert kernel["effects"] == sorted(kernel["effects"], key=EFFECTS.index)
        assert kernel["cells"][3] == [*kernel["effects"], "none"][0]
        for number, note in kernel["drawn"]:
            assert note.startswith(kernel["listed"][int(number) - 1])


def check_scope(seen):
    counts, (intro, nearest) = seen["counts"], seen["folder_notes"]
    assert figures(seen["scope"])[1:3] == [counts["GPU lines"], counts["Files with CUDA"]]
    assert figures(nearest)[0] == counts["GPU lines"]
    assert counts["Blind spots"] == str(seen["spots"]) != "0"
    scratch = counts.get("Tuned weeks from scratch")
    assert figures(intro)[1:] == ([scratch] if scratch else [])
    if scratch:
        assert figures(seen["ports"][0]) == re.findall(r"(\d+)% of kernels", seen["who"])


def check_plan(seen):
    causes = {cause["id"] for cause in seen["causes"]}
    for item in seen["items"]:
        assert causes.issuperset(item["causes"])
        if said := re.search(r"(\d+) kernels", item["title"]):
            assert int(said[1]) == len(item["kernels"])
    assert [i["kernels"] for i in seen["items"] if "a trial" in i["title"]] == [[seen["trial"]]]
    assert len({k for item in seen["items"] for k in item["kernels"]}) == len(seen["kernels"])


def check_other_outputs(seen, estimate, terminal, report, plan):
    tied = figures(seen["figures"][2].partition("Weeks until")[0])[-2:]
    row = [*figures(" ".join(seen["spans"])), *tied, figures(seen["who"])[-2], *seen["tally"][:2]]
    in_terminal = re.search(rf"^  {estimate.target} +(.*)", terminal, re.MULTILINE)[1]
    in_report = re.search(rf"^\| {re.escape(estimate.title)}[^|]*(.*)", report, re.MULTILINE)[1]
    assert figures(in_terminal.replace("-", "0")) == figures(in_report) == row
    own = plan.partition(f"\n## {estimate.title}")[2].partition("\n## ")[0]
    weeks = re.findall(r"^Engineer-weeks: (\S+)\. Id", own, re.MULTILINE)
    assert weeks == [item["weeks"].removesuffix(" wk") for item in seen["items"]]


def check_libraries(seen):
    for library in seen["libraries"]:
        title, cell = library["title"], library["cell"]
        assert adds_up(library["each"], library["uses"])
        worst = min(library["effects"], key=EFFECTS.index, default=None)
        assert library.get("effect") == library.get("linked") == worst
        assert "not checked" not in cell
        assert worst != "blocked" or "available" not in cell
        moved = re.compile(rf"(?:Move {re.escape(title)} to|Replace {re.escape(title)},).*: (\d+)")
        gaps = re.compile(rf"{re.escape(title)}: (\d+) name")
        for in_ledger, in_table in ((moved, "to port"), (gaps, "with no direct")):
            priced = sum(int(m[1]) for item, _ in seen["rows"] if (m := in_ledger.match(item)))
            if priced or "to port" in cell:
                assert priced == sum(map(int, re.findall(rf"(\d+) names? {in_table}", cell)))


def test_every_figure_that_is_shown_twice(show, found):
    page = show(found)
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    terminal = scan_text.render(found, alerts(found, Confidence.MEDIUM), Screen(width=200))
    others = terminal, markdown.render(found), as_markdown(found)
    tuned, views = [], []
    for target, estimate in found.estimates.items():
        page.evaluate("key => document.querySelector(`.switch [value='${key}']`).click()", target)
        seen = page.evaluate(READ)
        check_weeks(seen)
        check_causes(seen, estimate)
        check_kernels(seen)
        check_libraries(seen)
        check_scope(seen)
        check_plan(seen)
        check_other_outputs(seen, estimate, *others)
        views.append(seen)
        tuned.append((estimate.tuned.likely, figures(seen["spans"][1])))
    assert len(tuned) == 10
    assert any(finding.category == "grid-sync" for finding in found.findings)
    assert any("Tuned weeks from scratch" in view["counts"] for view in views)
    assert any(view["edits"] for view in views)
    files = dict(content(write_memo(found, Answers())).facts)["Files"]
    assert figures(files)[:2] == [figures(seen["scope"])[n] for n in (2, 4)]
    cheapest, second, *_ = (shown for _, shown in sorted(tuned))
    assert figures(seen["lede"]) == ["10", *cheapest, second[0]]
