"""Worker processes: the same result as without them, and one file lost at worst."""

import subprocess
import sys

import pytest
from commandline import HAZARD, project

import cudascope
from cudascope.model import limits
from cudascope.pipeline.workers import index_pool, process
from cudascope.render import scan_json

#: Large enough, together, to be given to workers.
FILES = {f"k{i}.cu": HAZARD + f"// file {i}.\n" + "// padding\n" * 4000 for i in range(12)}
#: Runs in each worker before it serves, and makes it fail on one file.
FAULT = """
import os, time
from cudascope.pipeline.workers import index_worker
real = index_worker.index_text
def faulty(text, language):
    if "file 5." in text:
        {fault}
    return real(text, language)
index_worker.index_text = faulty
"""


@pytest.fixture
def root(tmp_path):
    return project(tmp_path / "project", FILES)


@pytest.fixture
def started(monkeypatch):
    processes, popen = [], subprocess.Popen

    def record(*args, **options):
        processes.append(popen(*args, **options))
        return processes[-1]

    monkeypatch.setattr(subprocess, "Popen", record)
    return processes


def report(root, jobs):
    return scan_json.render(cudascope.scan(root, jobs=jobs, cache=False))


def test_workers_give_the_same_bytes_and_are_gone_afterwards(root, started):
    expected = report(root, 1)
    assert started == []
    assert report(root, 2) == expected
    assert [each.poll() is not None for each in started] == [True, True]


def test_a_small_scan_starts_no_worker(scan, started):
    assert scan({"a.cu": HAZARD, "b.cu": HAZARD + "\n"}, jobs=8).summary.kernel_count == 2
    assert started == []


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("os._exit(9)", "died"),
        ("time.sleep(600)", "took over 3 seconds"),
        ("raise KeyError", "raised KeyError"),
        ("raise MemoryError", "memory"),
    ],
)
def test_a_failing_worker_costs_one_file(root, monkeypatch, tmp_path, fault, reason):
    monkeypatch.setenv("CUDASCOPE_CACHE_DIR", str(tmp_path / "cache"))
    with monkeypatch.context() as patch:
        patch.setattr(process, "_BOOT", FAULT.format(fault=fault) + process._BOOT)
        if "sleep" in fault:
            patch.setattr(limits, "FILE_SECONDS", 3)
        assessment = cudascope.scan(root, jobs=2)
    (spot,) = assessment.coverage.blind_spots
    assert spot.file == "k5.cu" and reason in spot.reason
    assert assessment.summary.kernel_count == len(FILES) - 1
    # The failure isn't cached.
    assert cudascope.scan(root, jobs=2).summary.kernel_count == len(FILES)


@pytest.mark.parametrize(
    "boot", ["raise SystemExit", "print('hello', flush=True); " + process._BOOT]
)
def test_workers_that_cannot_start_or_that_print_cost_nothing(root, monkeypatch, boot):
    monkeypatch.setattr(process, "_BOOT", boot)
    assert report(root, 2) == report(root, 1)


def test_ctrl_c_leaves_no_process(root, monkeypatch, started):
    def interrupt(self):
        self._results.get()
        raise KeyboardInterrupt

    monkeypatch.setattr(process, "_BOOT", FAULT.format(fault="time.sleep(600)") + process._BOOT)
    monkeypatch.setattr(index_pool._Pool, "_next_result", interrupt)
    with pytest.raises(KeyboardInterrupt):
        report(root, 2)
    assert started and all(each.poll() is not None for each in started)


def test_a_script_with_no_main_guard_runs_once_and_no_scanned_code_runs(root, tmp_path):
    script = "import cudascope\nprint(cudascope.scan(jobs=2, cache=False).summary.kernel_count)\n"
    project(tmp_path, {"script.py": script})
    planted = "open('ran', 'w')\n"
    project(root, dict.fromkeys(("msgspec.py", "sitecustomize.py", "signal.py"), planted))
    done = subprocess.run([sys.executable, tmp_path / "script.py"], cwd=root, capture_output=True)
    assert (done.stdout.split(), done.stderr) == ([b"12"], b"")
    assert not (root / "ran").exists()
