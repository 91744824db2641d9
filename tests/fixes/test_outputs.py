"""The edits in JSON, SARIF and the report are those that `fix` makes."""

import json
import os
import re
import shutil
import subprocess
import sys

from commandline import DEMO, ROOT, commit, output, project, scan_json, tool

SOURCE = """\
#include <cstdio>
__global__ void k(int *v) { /* 𝜋 <b> */ v[0] = __any_sync(0xffffffff, v[1]); }
"""


def replaced(text, edits):
    """Each edit is a line and a column for its start, the same for its end, and a text."""
    starts = [0, *(found.end() for found in re.finditer("\n", text))]
    for line, column, end_line, end_column, new in reversed(edits):
        start, end = starts[line - 1] + column - 1, starts[end_line - 1] + end_column - 1
        text = text[:start] + new + text[end:]
    return text


def test_json_and_sarif_hold_the_same_edits_as_the_patch(tmp_path):
    root = project(tmp_path, {"a.cu": SOURCE})
    (fix,) = (each["fixes"]["hip"] for each in scan_json(root)["causes"] if each["fixes"])
    results = json.loads(output("scan", root, "--format=sarif"))["runs"][0]["results"]
    (in_sarif,) = (each for result in results for each in result.get("fixes", ()))
    output("fix", root, "--write")

    assert (fix["safe"], in_sarif["properties"]) == (True, {"targets": ["hip"], "safe": True})
    assert len(in_sarif["artifactChanges"]) == 2
    for change in in_sarif["artifactChanges"]:
        name = change["artifactLocation"]["uri"]
        own = [edit for edit in fix["edits"] if edit["file"] == name]
        edits = [[e[k] for k in ("line", "column", "end_line", "end_column", "text")] for e in own]
        keys = ("startLine", "startColumn", "endLine", "endColumn")
        assert edits == [
            [*map(each["deletedRegion"].get, keys), each["insertedContent"]["text"]]
            for each in change["replacements"]
        ]
        assert replaced("" if own[0]["creates"] else SOURCE, edits) == (root / name).read_text()


def test_the_report_shows_the_diff_and_counts_the_fixes(tmp_path):
    root = project(tmp_path, {"a.cu": SOURCE})
    flags = ("--target=hip", "--no-cache", "--jobs=1")
    markdown = output("report", root, "--format=markdown", *flags)
    assert "`cudascope fix --target hip` fixes 1 root cause by itself." in markdown
    assert re.search(r"^\+__global__.*COMPAT_WARP32_MASK\(0xffffffff\)", markdown, re.MULTILINE)
    html = output("report", root, "--format=html", *flags)
    assert re.search(r"<ins>\+__global__.*&lt;b&gt;.*COMPAT_WARP32_MASK", html)


def test_the_commands_in_the_porting_guide_lead_to_a_passing_gate(tmp_path):
    root = commit(shutil.copytree(DEMO, tmp_path / "demo"))
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "porting.md").read_text(), re.DOTALL)
    script = [
        f'cudascope() {{ "{sys.executable}" -m cudascope "$@"; }}',
        "git config user.name Test && git config user.email test@example.invalid",
        "if cudascope scan --target hip --fail-on blocked; then exit 9; fi",
        *blocks,
    ]
    done = subprocess.run(
        [tool("bash"), "-euo", "pipefail", "-c", "\n".join(script)],
        cwd=root,
        env=os.environ | {"GIT_PAGER": "cat"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-2000:]
    assert "Remaining: " in done.stdout
    assert (root / "include" / "vecsearch" / "cudascope_compat.h").exists()
