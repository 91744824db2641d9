"""`cudascope memo`."""

import json
import re
from html.parser import HTMLParser
from itertools import combinations

import hostile
import pytest
from commandline import CLEAN, DEMO, output, project, run, tool
from markdown_it import MarkdownIt
from msgspec.structs import replace
from playwright.sync_api import sync_playwright

import cudascope
from cudascope.estimate.memo import write_memo
from cudascope.model.decision_memo import Answers
from cudascope.model.location import Location
from cudascope.render import words
from cudascope.render.memo import as_html, as_markdown

IRREGULAR = """\
__global__ void chase(int* up) {
    __shared__ int seen[256];
    int i = threadIdx.x;
    while (up[i] != i) i = seen[i] = up[i];
}
"""


@pytest.fixture(scope="module")
def demo():
    return cudascope.scan(DEMO, targets=["all"], cache=False)


def answers(text):
    hardware, team, performance, interop = (*text.split(), "", "", "")[:4]
    return Answers(
        hardware=tuple(hardware.split(",")), team=team, performance=performance, interop=interop
    )


def picks(assessment, text):
    memo = write_memo(assessment, answers(text))
    return f"{memo.recommendation.target} {memo.runner_up.target}"


def with_text(memo, text):
    kernel = replace(memo.trial_kernel, name=text, location=Location(text, 1))
    return replace(
        memo, name=text, scope=text, trial_kernel=kernel, drivers=(text,) * 3, notes=(text,) * 4
    )


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("nvidia", "cuda hip"),
        ("nvidia python", "cuda hip"),
        ("nvidia,amd cpp peak", "hip sycl"),
        ("nvidia,amd,intel cpp", "sycl opencl"),
        ("apple python", "metal vulkan"),
        ("apple cpp peak graphics", "metal vulkan"),
        ("nvidia,apple cpp peak", "metal vulkan"),
        ("nvidia,amd python peak", "triton hip"),
        ("amd python", "hip triton"),
        ("nvidia,amd,intel hpc adequate", "openmp sycl"),
        ("nvidia,amd hpc peak", "hip openmp"),
        ("any", "vulkan opencl"),
        ("nvidia,amd python peak graphics", "vulkan directx"),
        ("nvidia cpp peak graphics", "vulkan cuda"),
        ("nvidia cpp peak browser", "webgpu cuda"),
        ("browser", "webgpu cuda"),
    ],
)
def test_the_answers_decide(scan, given, expected):
    assert picks(scan(CLEAN, targets=["all"]), given) == expected


def test_the_code_decides_too(scan, demo):
    irregular = scan(IRREGULAR, targets=["all"])
    assert picks(irregular, "nvidia,amd python") == picks(irregular, "amd hpc") == "hip sycl"
    ported = scan({"a.cu": CLEAN, "cudascope.toml": 'ported.hip.files = ["*"]'}, targets=["all"])
    assert picks(ported, "nvidia,amd python") == "hip triton"
    assert picks(scan({"a.cpp": "int f() { return 1; }\n"}, targets=["all"]), "amd") == "cuda hip"


def test_apple_beside_nvidia_prices_three_strategies(demo):
    layer, back_ends, family = write_memo(demo, answers("nvidia,apple")).strategies
    assert back_ends.port == family.port == demo.estimates["metal"].tuned.likely
    assert layer.port > demo.estimates["vulkan"].tuned.likely
    assert back_ends.three_years == pytest.approx(back_ends.port + 3 * back_ends.upkeep)
    assert 0 == family.upkeep < layer.upkeep < back_ends.upkeep
    assert write_memo(demo, answers("nvidia,amd")).strategies == ()


@pytest.mark.parametrize("performance", ["peak", "adequate"])
@pytest.mark.parametrize("interop", ["none", "graphics"])
def test_the_headline_adds_up_every_port_that_the_hardware_needs(demo, performance, interop):
    serves = {"metal": {"apple"}, "hip": {"amd"}, "sycl": {"amd", "intel"}}
    vendors = ("nvidia", "amd", "intel", "apple")
    for hardware in (each for n in (1, 2, 3, 4) for each in combinations(vendors, n)):
        memo = write_memo(demo, answers(f"{','.join(hardware)} cpp {performance} {interop}"))
        way_out = memo.way_out
        needed = {port.target: demo.estimates[port.target] for port in way_out.ports}
        again = sum(port.tuned.likely for port in way_out.ports if not port.correct.likely)
        total = sum(each.tuned.likely for each in needed.values()) + again
        assert way_out.tuned.likely == pytest.approx(total)
        assert memo.lock_in.likely == pytest.approx(total * 12 / 52)
        assert f"**{words.weeks(total)}** engineer-weeks" in as_markdown(memo)
        assert all(each.title in way_out.title for each in needed.values())
        assert {"nvidia"}.union(*(serves.get(t, vendors) for t in needed)) >= set(hardware)
        chosen = [each.port for each in memo.strategies[:2] if each.targets[0] == way_out.target]
        assert chosen == pytest.approx([total] * bool(memo.strategies))


def test_json_names_the_recommendation_and_what_was_assumed(demo):
    memo = json.loads(output("memo", DEMO, "--hardware=NVIDIA,amd", "--team=cpp", "--format=json"))
    assert (memo["recommendation"], memo["assumed_answers"]) == ("hip", ["performance", "interop"])
    months = demo.estimates["hip"].tuned.likely * 12 / 52
    assert memo["lock_in"]["engineer_months"]["likely"] == pytest.approx(months, abs=1e-3)
    assert memo["trial_kernel"]["id"] == demo.estimates["hip"].trial_kernel
    assert memo["summary"]["kernel_count"] == 10
    assert 0 < memo["spread"]["direct_files"] < memo["spread"]["cuda_files"]


def test_without_answers_it_stays_and_says_what_it_assumed():
    text = output("memo", DEMO)
    assert "**Recommendation: Stay on CUDA.**" in text
    assert len(re.findall(r"assumed: no --\w+ was given", text)) == 4


def test_target_picks_the_hardware_and_the_cost_model_the_training(tmp_path):
    rates = project(tmp_path, {"rates.toml": "hip.training.cpp = 9"}) / "rates.toml"
    flags = ("--hardware=amd", "--target=hip:rdna,hip:cdna4", "--cost-model", rates)
    assert output("memo", DEMO, *flags, "-o", tmp_path / "memo.json") == ""
    first, _ = json.loads((tmp_path / "memo.json").read_text())["choices"]
    assert (first["target"], first["title"], first["training"]) == ("hip", "HIP (RDNA3)", 9)


@pytest.mark.parametrize("flag", ["--hardware=amd,qualcomm", "--hardware=,", "--team=rust"])
def test_a_bad_answer_is_refused(flag):
    result = run("memo", DEMO, flag)
    assert result.exit_code == 2
    assert flag.partition("=")[0] in result.stderr


class Tags(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.seen = []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.seen.append((tag, attrs))


@pytest.mark.parametrize("text", hostile.TEXTS)
def test_names_stay_text(demo, text):
    memo = write_memo(demo, answers("amd"))
    markdown = MarkdownIt("commonmark").enable("table")
    for render in (as_html, lambda each: markdown.render(as_markdown(each))):
        page = render(with_text(memo, text))
        assert Tags(page).seen == Tags(render(with_text(memo, "plain"))).seen
        assert not re.search("[\x00\x1b\x9b\u202e\udcff]", page)


def test_no_sentence_is_cut(demo):
    sentence = "A port exists, and it covers most of the code" + ", and some more" * 20
    assert as_markdown(with_text(write_memo(demo, answers("amd")), sentence)).count(sentence) == 11


def test_the_fullest_memo_prints_on_one_page(demo):
    name = "Wide_Name" * 100
    memo = with_text(write_memo(demo, answers("nvidia,amd,intel,apple")), name)
    memo = replace(memo, notes=(f"{name} stands in a note{', which runs on' * 12}",) * 4)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=tool("chromium")).new_page()
        page.set_content(as_html(memo))
        for paper in ("A4", "Letter"):
            assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format=paper))) == 1
        page.set_viewport_size({"width": 360, "height": 640})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
