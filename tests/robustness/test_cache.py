"""The cache changes the speed of a scan, and never its result."""

import ast
import os
import shutil
import subprocess

import pytest
from commandline import COMMAND, DEMO, HAZARD, ROOT, project, spawn

import cudascope
from cudascope.frontend.cpp import lower as lowering
from cudascope.model.settings import Settings
from cudascope.pipeline import cache as caching
from cudascope.pipeline.cache import FRONT_END, Cache, cache_folder
from cudascope.pipeline.workers import index_worker
from cudascope.render import scan_json


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDASCOPE_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def report(path=DEMO, **options):
    return scan_json.render(cudascope.scan(path, jobs=1, **options))


def entries(folder):
    return sorted(folder.glob("units/?/*"))


def spy(monkeypatch, module, name):
    calls, real = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *args: calls.append(args) or real(*args))
    return calls


def test_a_warm_scan_indexes_and_parses_nothing(folder, monkeypatch):
    expected = report(cache=False)
    assert not folder.exists()
    assert report() == expected
    indexed, lowered = (
        spy(monkeypatch, index_worker, "index_text"),
        spy(monkeypatch, lowering, "lower"),
    )
    assert report() == expected
    assert indexed == lowered == []


def test_a_changed_header_is_read_again_and_changes_its_includer(folder, tmp_path, monkeypatch):
    kernel = '#include "size.h"\n__global__ void k(int *p) { __shared__ int s[N]; *p = s[*p]; }'
    root = project(tmp_path / "p", {"main.cu": kernel, "size.h": "#define N 16\n"})
    assert cudascope.scan(root).summary.hand_tuned_shared.count == 0
    before = (root / "size.h").stat()
    project(root, {"size.h": "#define N 64\n"})
    os.utime(root / "size.h", ns=(before.st_atime_ns, before.st_mtime_ns))
    indexed = spy(monkeypatch, index_worker, "index_text")
    assert cudascope.scan(root).summary.hand_tuned_shared.count == 1
    assert indexed == [("#define N 64\n", "cpp")]


def test_files_with_the_same_content_count_apart(folder, tmp_path):
    root = project(tmp_path / "p", {"a.cu": HAZARD, "b.cu": HAZARD})
    for _ in ("cold", "warm"):
        assert {each.location.file for each in cudascope.scan(root).findings} == {"a.cu", "b.cu"}


def test_a_change_to_cudascope_changes_every_key(tmp_path, monkeypatch):
    def key():
        caching._fingerprint.cache_clear()
        return Cache(tmp_path).key(b"int a;", "cpp")

    grammars = shutil.copytree(ROOT / "grammars", tmp_path / "grammars")
    monkeypatch.setattr(caching, "grammars_folder", lambda: grammars)
    monkeypatch.setattr(caching, "__file__", str(tmp_path / "package/pipeline/cache.py"))
    keys = [key()]
    catalog = "package/targets/data/catalog/names.toml"
    for changed in ("grammars/cuda.toml", "package/frontend/cpp/lexer.py", catalog):
        project(tmp_path, {changed: "# changed"})
        keys.append(key())
    monkeypatch.setattr(caching, "_version", lambda library: "99")
    keys.append(key())
    caching._fingerprint.cache_clear()
    assert len(set(keys)) == 5


def test_a_change_to_a_rule_or_a_target_changes_the_snapshots_key(tmp_path, monkeypatch):
    def key():
        caching._package_fingerprint.cache_clear()
        return cache.snapshot_key("project")

    cache = Cache(tmp_path)
    monkeypatch.setattr(caching, "__file__", str(tmp_path / "package/pipeline/cache.py"))
    keys = [key()]
    for changed in ("package/rules/atomic.py", "package/targets/data/hip.toml"):
        project(tmp_path, {changed: "# changed"})
        keys.append(key())
    caching._package_fingerprint.cache_clear()
    assert len(set(keys)) == 3


def test_the_front_end_imports_only_code_that_the_key_covers():
    files = [file for name in FRONT_END for file in (ROOT / "cudascope" / name).rglob("*.py")]
    imported = {
        node.module.split(".")[1]
        for file in files
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("cudascope.")
    }
    assert imported == set(FRONT_END)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path, other: path.write_bytes(b""),
        lambda path, other: path.write_bytes(path.read_bytes()[:-9]),
        lambda path, other: path.write_bytes(path.read_bytes().replace(b"__global", b"__device")),
        lambda path, other: path.write_bytes(other),
        lambda path, other: (path.unlink(), path.mkdir()),
        lambda path, other: Cache(path.parents[2]).put(path.name, b"\x93not a unit"),
    ],
    ids=["empty", "cut short", "edited", "another entry", "a folder", "well summed"],
)
def test_a_corrupt_cache(folder, damage):
    expected = report()
    other = entries(folder)[0].read_bytes()
    for path in entries(folder):
        damage(path, other)
    assert report() == expected


def test_a_cache_that_cannot_be_made(folder):
    folder.write_text("a file")
    assert report() == report(cache=False)


def test_a_read_only_cache(folder, monkeypatch):
    def refuse(*args):
        raise PermissionError

    monkeypatch.setattr(caching, "open", refuse, raising=False)
    assert report() == report(cache=False)
    assert entries(folder) == []


def test_scans_that_share_a_cache_at_once(tmp_path):
    args = ["scan", str(DEMO), "--format=json"]
    command = [*COMMAND, *args, f"--cache-dir={tmp_path}"]
    scans = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(3)]
    assert {scan.communicate()[0] for scan in scans} == {spawn(*args, "--no-cache").stdout}
    assert entries(tmp_path)


def test_the_oldest_entries_go_first_and_nothing_else_does(tmp_path):
    cache = Cache(tmp_path, size=16 * 30_000)
    keys = [f"{number:064x}" for number in range(5)]
    for number, key in enumerate(keys):
        cache.put(key, bytes(9000))
        os.utime(tmp_path / "units/0" / key, (number, number))
    project(tmp_path, {"units/0/notes.txt": bytes(99_000)})
    assert cache.get(keys[0])
    cache.prune()
    assert [path.name for path in entries(tmp_path)] == [keys[0], *keys[3:], "notes.txt"]


def test_the_default_folder_is_never_in_the_scanned_one(tmp_path, monkeypatch):
    monkeypatch.delenv("CUDASCOPE_CACHE_DIR")
    monkeypatch.setattr("platformdirs.user_cache_path", lambda *a, **k: tmp_path / "home/cache")
    assert cache_folder(Settings(), tmp_path / "project") == tmp_path / "home/cache"
    assert cache_folder(Settings(), tmp_path) is None
