"""Running the command, and small projects to run it on."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from cudascope.cli import main

ROOT = Path(__file__).parents[1]
DEMO = ROOT / "fixtures" / "demo"
COMMAND = (sys.executable, "-m", "cudascope")

#: One `wrong` finding on HIP, on line 3.
HAZARD = """\
__global__ void mark_warps(int* out) {
    int warp = threadIdx.x / warpSize;
    int lane = threadIdx.x % 32;
    if (lane == 0) out[warp] = 1;
}
"""
CLEAN = "__global__ void fill(int* out) { out[threadIdx.x] = 1; }\n"


def run(*args):
    """Run in this process, with no cache and no workers."""
    args = [str(arg) for arg in args]
    if args[0] in ("scan", "fix", "kernels", "why", "graph", "plan"):
        args += ["--no-cache", "--jobs=1"]
    return CliRunner().invoke(main, args, env={"FORCE_COLOR": None}, catch_exceptions=False)


def output(*args):
    result = run(*args)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def scan_json(*args):
    return json.loads(output("scan", *args, "--format=json"))


def spawn(*args, env=None, **options):
    """Run as a user's shell would."""
    environment = {k: v for k, v in os.environ.items() if k not in ("NO_COLOR", "FORCE_COLOR")}
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run([*COMMAND, *map(str, args)], env=environment | (env or {}), **options)


def project(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def git(folder, *args):
    settings = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    done = subprocess.run([tool("git"), *settings, *args], cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode().strip()


def commit(folder):
    if not (folder / ".git").exists():
        git(folder, "init", "--quiet")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--no-verify", "--no-gpg-sign", "--message=Change")
    return folder


def tool(name):
    """A program's path. Without it the test skips, which .ci/run counts as a failure."""
    path = os.pathsep.join([str(ROOT / ".tools" / "bin"), os.environ["PATH"]])
    return shutil.which(name, path=path) or pytest.skip(f"{name} is not installed")
