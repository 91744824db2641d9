"""The command as a process: terminals, pipes, locales, files and exit codes."""

import errno
import json
import os
import pty
import subprocess
import sys
import time
from contextlib import suppress

import pytest
from commandline import COMMAND, HAZARD, project, run, spawn

from cudascope.cli import progress
from cudascope.cli.options import Request
from cudascope.model.version import __version__


@pytest.fixture
def scan(tmp_path):
    project(tmp_path, {"code/naïve 核.cu": HAZARD})
    return ("scan", tmp_path / "code", "--no-cache")


def on_terminal(*args, env):
    reader, terminal = pty.openpty()
    spawn(*args, env={"TERM": "xterm"} | env, stdout=terminal)
    os.close(terminal)
    shown = b""
    with suppress(OSError):
        while chunk := os.read(reader, 65536):
            shown += chunk
    os.close(reader)
    return shown.decode()


def test_version():
    assert spawn("--version").stdout.decode() == f"cudascope {__version__}\n"


def test_help_imports_nothing_slow():
    done = spawn("--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    slow = {"networkx", "libcst", "sarif_om", "rich", "jinja2", "tree_sitter", "cudascope.rules"}
    assert "click" in imported
    assert not imported & slow


def test_colour_is_for_terminals(scan):
    assert "\x1b[" in on_terminal(*scan, env={})
    assert "\x1b" not in on_terminal(*scan, env={"NO_COLOR": "1"})
    assert b"\x1b" not in spawn(*scan).stdout


def test_a_c_locale_changes_nothing(scan):
    usual = spawn(*scan).stdout
    assert "naïve 核.cu".encode() in usual
    for env in ({"LC_ALL": "C"}, {"LC_ALL": "C", "PYTHONIOENCODING": "ascii"}):
        assert spawn(*scan, env=env).stdout == usual


@pytest.mark.parametrize(("flags", "code"), [((), 0), (("--fail-on=wrong",), 1)])
def test_a_closed_pipe_is_quiet_and_keeps_the_exit_code(scan, flags, code):
    reader, writer = os.pipe()
    os.close(reader)
    done = spawn(*scan, *flags, stdout=writer)
    os.close(writer)
    assert done.returncode == code
    assert b"pipe" not in done.stderr.lower()


def test_dev_stdout_is_written_not_replaced(scan, tmp_path):
    log = project(tmp_path, {"log": "before\n"}) / "log"
    with log.open("ab") as stream:
        spawn(*scan, "--format=json", "-o", "/dev/stdout", stdout=stream)
    assert log.read_text().startswith("before\n{")


@pytest.mark.parametrize(
    ("failure", "code"), [(OSError(errno.ENOSPC, "No space left"), 2), (KeyboardInterrupt(), 130)]
)
def test_a_failed_write_leaves_the_old_file(scan, tmp_path, monkeypatch, failure, code):
    def fail(_):
        raise failure

    old = project(tmp_path, {"out/result.json": "old"}) / "out" / "result.json"
    monkeypatch.setattr(os, "fsync", fail)
    assert run(*scan, "-o", old).exit_code == code
    assert list(old.parent.iterdir()) == [old]
    assert old.read_text() == "old"


def test_replacing_a_file_keeps_its_links_and_mode(scan, tmp_path):
    real, link = project(tmp_path, {"real": ""}) / "real", tmp_path / "link.json"
    real.chmod(0o640)
    link.symlink_to(real)
    run(*scan, "-o", link)
    assert link.is_symlink()
    assert json.loads(real.read_text())["summary"]["kernel_count"] == 1
    assert real.stat().st_mode & 0o777 == 0o640


def test_a_crash_does_not_look_like_a_failed_gate(scan, monkeypatch):
    monkeypatch.setattr(Request, "run", lambda *_, **__: 1 / 0)
    result = run(*scan)
    assert result.exit_code == 3
    assert "ZeroDivisionError" in result.stderr


@pytest.mark.parametrize(("seconds", "shown"), [(0, False), (5, True)])
def test_progress_appears_once_a_scan_is_slow(monkeypatch, capsys, seconds, shown):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(time, "monotonic", lambda: 100)
    with progress.progress_bar() as update:
        monkeypatch.setattr(time, "monotonic", lambda: 100 + seconds)
        update("Reading", 1200, 3000)
    assert ("1,200/3,000" in capsys.readouterr().err) == shown


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("ke", "kernels"), ("scan --target hip,me", "hip,metal"), ("explain warp-ma", "warp-mask")],
)
def test_completion_in_bash(tmp_path, typed, offered):
    launcher = tmp_path / "cudascope"
    launcher.write_text(f'#!/bin/sh\nexec "{COMMAND[0]}" -m cudascope "$@"\n')
    launcher.chmod(0o755)
    script = (
        f'eval "$(cudascope completion bash)"; COMP_WORDS=(cudascope {typed}); '
        f"COMP_CWORD={len(typed.split())}; _cudascope_completion cudascope; "
        'echo "${COMPREPLY[@]}"'
    )
    env = os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-c", script], env=env, capture_output=True, text=True)
    assert offered in done.stdout.split()
