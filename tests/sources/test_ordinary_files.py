"""However a project's files were saved, it gives the clean result."""

import codecs
import json

import pytest
from commandline import output, project, run, scan_json, spawn

from cudascope.sources.decode import decode

HEADER = """\
// {note}
#define WARP_SIZE 32
#define SUM(v) \\
    for (int d = WARP_SIZE / 2; d; d /= 2) \\
        v += __shfl_down_sync(0xffffffff, v, d)
"""
SOURCE = """\
#include "lanes.cuh"
// {note}
__global__ void total(float *v) {{
    // {note}
    extern __shared__ float part[];
    float x = v[threadIdx.x];
    SUM(x);
    part[threadIdx.x] = x + threadIdx.x / WARP_SIZE;
}}

void run(float *host, float *device, int n) {{
    puts("{note}"); cudaMemcpy(device, host, n * 4, cudaMemcpyHostToDevice);
    total<<<1, 256, 1024>>>(device);
}}
"""

#: The note in the comments, and how the text is saved. 表 and 昞 end in the byte of a backslash.
FORMS = {
    "CRLF": ("", lambda text: text.replace("\n", "\r\n").encode()),
    "CR": ("", lambda text: text.replace("\n", "\r").encode()),
    "space after a continuation": ("", lambda text: text.replace("\\\n", "\\ \r\n").encode()),
    "UTF-8": ("größe \u2028 \x85 🙂", str.encode),
    "UTF-8 with a BOM": ("größe", lambda text: text.encode("utf-8-sig")),
    "UTF-16 LE": ("表", lambda text: codecs.BOM_UTF16_LE + text.encode("utf-16-le")),
    "UTF-16 BE": ("表", lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be")),
    "UTF-16 with CRLF": ("", lambda text: text.replace("\n", "\r\n").encode("utf-16")),
    "UTF-16 with no BOM": ("表", lambda text: text.encode("utf-16-le")),
    "UTF-32": ("", lambda text: text.encode("utf-32")),
    "Latin-1": ("größe é", lambda text: text.encode("latin-1")),
    "GBK": ("中文昞", lambda text: text.encode("gbk")),
    "Shift-JIS": ("一覧表", lambda text: text.replace("\n", "\r\n").encode("shift_jis")),
    "Big5": ("成功", lambda text: text.encode("big5")),
    "tabs": ("", lambda text: text.replace(" ", "\t").encode()),
    "form feeds": ("", lambda text: ("\f" + text.replace("\n\n", "\n\f\n")).encode()),
    "no final newline": ("", lambda text: text.rstrip().encode()),
    "DOS end of file": ("", lambda text: text.encode() + b"\x1a"),
}
SETTINGS_FORMS = [name for name in FORMS if name.startswith(("CR", "UTF", "no final"))]


def files(note="", save=str.encode):
    return {"lanes.cuh": save(HEADER.format(note=note)), "main.cu": save(SOURCE.format(note=note))}


def essence(report):
    """All but columns and fingerprints, which follow the characters of a line."""
    places = [(each["rule"], each["file"], each["line"]) for each in report["findings"]]
    kernels = [(each["name"], each["line"], each["risk"]) for each in report["kernels"]]
    weeks = {name: target["weeks"] for name, target in report["targets"].items()}
    coverage = report["coverage"]
    return report["summary"], kernels, places, weeks, coverage["lines"], coverage["blind_spots"]


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    report = scan_json(project(tmp_path_factory.mktemp("clean"), files()))
    (kernel,) = report["kernels"]
    assert kernel["warp_intrinsics"] and kernel["hand_tuned_shared"]
    assert kernel["transfer"] == "staged"
    return report


@pytest.mark.parametrize("form", FORMS)
def test_source_files(form, clean, tmp_path):
    assert essence(scan_json(project(tmp_path, files(*FORMS[form])))) == essence(clean)


@pytest.mark.parametrize("form", ["Shift-JIS", "GBK", "Big5", "UTF-8", "UTF-16 with no BOM"])
def test_a_few_odd_characters_in_a_long_file(form, clean, tmp_path):
    """The encoding is judged on samples, which may miss them."""
    note, save = FORMS[form]
    filler = "// The sum of each warp goes to shared memory.\n" * 700
    texts = {"lanes.cuh": HEADER, "main.cu": SOURCE}
    saved = {
        name: save(filler[:-517] + "\n" + t.format(note=note) + filler) for name, t in texts.items()
    }
    report = scan_json(project(tmp_path, saved))
    assert report["summary"] == clean["summary"]
    assert len(report["findings"]) == len(clean["findings"])


def test_a_byte_order_mark_before_text_that_is_not_utf_8(scan):
    text = b"#define KERNEL __global__\n// caf\xe9\nKERNEL void k() {}\n"
    assert scan({"a.cu": codecs.BOM_UTF8 + text}).summary.kernel_count == 1


def test_an_encoding_that_a_comment_names_is_not_believed(scan):
    result = scan("// coding: latin-1\n__global__ void größe() {}\n")
    assert [kernel.name for kernel in result.kernels] == ["größe"]


def test_upper_case_extensions(clean, tmp_path):
    report = scan_json(project(tmp_path, {name.upper(): data for name, data in files().items()}))
    assert report["summary"] == clean["summary"]
    assert len(report["findings"]) == len(clean["findings"])


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_spaces_and_other_alphabets_in_paths(locale, clean, tmp_path):
    saved = files()
    saved["main.cu"] = saved["main.cu"].replace(b"lanes.cuh", "größe 表/lanes.cuh".encode())
    saved["größe 表/lanes.cuh"] = saved.pop("lanes.cuh")
    root = project(tmp_path / "mein Büro", saved)
    env = {"LC_ALL": locale, "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = spawn("scan", root, "--format=json", env=env)
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert report["summary"] == clean["summary"]
    assert report["coverage"]["blind_spots"] == []
    assert {each["file"] for each in report["findings"]} == {"main.cu", "größe 表/lanes.cuh"}


@pytest.mark.parametrize("form", [*SETTINGS_FORMS, "Latin-1", "GBK", "Shift-JIS"])
def test_config_files(form, tmp_path):
    note, save = FORMS[form]
    config = save(f'# {note}\ntargets = ["metal"]\n')
    report = scan_json(project(tmp_path, {**files(), "cudascope.toml": config}))
    assert list(report["targets"]) == ["metal"]


@pytest.mark.parametrize("form", [*SETTINGS_FORMS, "Latin-1", "GBK", "Shift-JIS"])
def test_cost_model_files(form, tmp_path):
    note, save = FORMS[form]
    project(tmp_path, {**files(), "rates.toml": save(f"# {note}\n[hip]\nsetup = 7\n")})
    report = scan_json(tmp_path, "--cost-model", tmp_path / "rates.toml")
    assert report["targets"]["hip"]["weeks"]["correct"]["likely"] >= 7


@pytest.mark.parametrize("form", SETTINGS_FORMS)
def test_baseline_files(form, tmp_path):
    root, baseline = project(tmp_path / "project", files()), tmp_path / "baseline.json"
    assert run("scan", root, "--fail-on=manual").exit_code == 1
    output("scan", root, "--write-baseline", baseline)
    baseline.write_bytes(FORMS[form][1](baseline.read_text(encoding="utf-8")))
    output("scan", root, "--fail-on=manual", "--baseline", baseline)


@pytest.mark.parametrize("piece", [".b", "+a", "1,", "()"])
def test_dense_ascii_is_not_taken_for_utf_16(piece):
    for text in (f"x = a{piece * 5000}\n", f"xy = a{piece * 5000}\n"):
        assert decode(text.encode()) == text
