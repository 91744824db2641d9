"""Measures speed and memory as ratios within one run. Needs Linux or macOS."""

import argparse
import compileall
import hashlib
import os
import platform
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

from growth import OUTPUTS, PAIRED_SHAPES, SHAPES

import cudascope
from cudascope.pipeline.workers.process import cores
from cudascope.sources.kinds import language_of
from cudascope.sources.tree import Tree

MIB = 1 << 20
MARKED = re.compile(r"(?<=<!-- bench -->\n).*?(?=<!-- /bench -->)", re.DOTALL)
DEMO_FILE = Path(__file__).parents[1] / "fixtures" / "demo" / "src" / "score.cu"
#: A shared machine's speed drifts, so the floor and the scans take turns.
ROUNDS = 5
INCLUDE = re.compile(rb'#include\s*["<](?:[^">]*/)?([^">]+)')
KERNEL = b"\n__global__ void added_kernel(int *p) { p[threadIdx.x] = 0; }\n"
FUNCTION = b"\n__device__ inline int added_function(int n) { return n + 1; }\n"
MACRO = b"\n#define ADDED_MACRO 1\n"
#: By the input's folder: the goals for a cold scan and for a rescan, as ratios to the floor.
GOALS = {"cutlass": (1.8, 0.5), "ggml-cuda": (5, None)}


class Run(NamedTuple):
    seconds: float
    cpu: float
    #: Bytes, in the largest process.
    memory: int
    digest: str
    #: Bytes on stdout.
    size: int


class Row(NamedTuple):
    measure: str
    result: str
    goal: str = ""
    is_met: bool | None = None

    def __str__(self):
        verdict = {True: "met", False: "**missed**", None: ""}[self.is_met]
        return f"| {self.measure} | {self.result} | {self.goal} | {verdict} |"


def run(*args):
    started = time.perf_counter()
    command = [sys.executable, "-m", "cudascope", *map(str, args)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        digest, size = hashlib.sha256(), 0
        while chunk := process.stdout.read(MIB):
            digest.update(chunk)
            size += len(chunk)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    memory = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    seconds, cpu = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    return Run(seconds, cpu, memory, digest.hexdigest(), size)


def scan(path, *args):
    return run("scan", path, "--all", "--format=json", *args)


def bare_parse(paths):
    """The seconds that tree-sitter alone takes over the files, and their lines."""
    import tree_sitter_cuda
    from tree_sitter import Language, Parser

    parser = Parser(Language(tree_sitter_cuda.language()))
    texts = [path.read_bytes() for path in paths]
    started = time.perf_counter()
    for text in texts:
        parser.parse(text)
    return time.perf_counter() - started, sum(text.count(b"\n") for text in texts)


def floor_of(paths):
    # A child's peak memory starts from its parent's, so this process has to stay small.
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(bare_parse, paths).result()


def most_included(paths, among=()):
    included = Counter(name for path in paths for name in INCLUDE.findall(path.read_bytes()))
    return max(among or paths, key=lambda p: (included[os.fsencode(p.name)], p.stat().st_size))


def against_floor(measure, runs, floors, goal=None):
    """`floors` holds, for each run, the floor just before it and the one just after."""
    ratios = [done.seconds / statistics.mean(f) for done, f in zip(runs, floors, strict=True)]
    ratio, seconds = statistics.median(ratios), statistics.median(done.seconds for done in runs)
    result = f"{seconds:.1f} s, {ratio:.2f} x floor"
    if len(runs) > 1:
        result += f" ({min(ratios):.2f} to {max(ratios):.2f})"
    return Row(measure, result, f"{goal} x", ratio <= goal) if goal else Row(measure, result)


def edits_of(paths):
    """Changes that are made one after another: each gives a file its new bytes, or removes it."""
    sources = sorted(paths, key=lambda path: (path.suffix != ".cu", -path.stat().st_size, path))
    source, removed = sources[0], sources[len(sources) // 8]
    header, text = most_included(paths), source.read_bytes()
    includes = b"".join(re.findall(rb"(?m)^#include.*\n", text))
    headers = (path for path in paths if path.suffix in (".h", ".hpp", ".cuh"))
    lacking = [path for path in headers if os.fsencode(path.name) not in text]
    other = os.path.relpath(most_included(paths, lacking), source.parent)
    return [
        ("a macro is added to the largest `.cu` file", source, text + MACRO),
        ("a kernel is added to it", source, text + MACRO + KERNEL),
        (
            "an `#include` is added to it",
            source,
            os.fsencode(f'#include "{other}"\n') + text + MACRO + KERNEL,
        ),
        ("a function is added to the most included header", header, header.read_bytes() + FUNCTION),
        ("a file with a kernel is added", source.with_name("added.cu"), includes + KERNEL),
        ("a `.cu` file is removed", removed, None),
    ]


def put(path, text):
    path.unlink(missing_ok=True)
    if text is not None:
        path.write_bytes(text)


def corpus_rows(corpus, scratch, rounds):
    # Files are going to be changed.
    name = corpus.resolve().name
    copy = scratch / name
    shutil.copytree(corpus, copy, symlinks=True, ignore=shutil.ignore_patterns(".git"))
    tree = Tree(copy)
    paths = [tree.path(f) for f in tree.files if language_of(Path(f).name) in ("cpp", "cuda")]
    if len(paths) < 8:
        sys.exit(f"{corpus} holds too little C++ or CUDA")
    edits = edits_of(paths)
    originals = {path: path.read_bytes() if path.exists() else None for _, path, _ in edits}
    unedited = [path for path in paths if path != edits[-1][1]]
    floor, lines = floor_of(unedited)
    floors, colds, rescans = [floor], [], {edit: [] for edit in edits}
    for number in range(rounds):
        for path, text in originals.items():
            put(path, text)
        cache = f"--cache-dir={scratch / f'{name}-cache{number}'}"
        colds.append(scan(copy, cache))
        floors.append(floor_of(unedited)[0])
        for (_, path, text), runs in rescans.items():
            put(path, text)
            runs.append(scan(copy, cache))
        floors.append(floor_of(unedited)[0])
    serial = scan(copy, "--no-cache", "--jobs=1")
    floors.append(floor_of(unedited)[0])
    warm = scan(copy, cache)
    *around, around_serial = pairwise(floors)

    cold_goal, rescan_goal = GOALS.get(name, (None, None))
    yield Row(
        f"**{name}.** Floor: a bare parse of {lines:,} lines in {len(unedited):,} files",
        f"{statistics.median(floors):.1f} s ({min(floors):.1f} to {max(floors):.1f})",
    )
    yield against_floor("Cold scan", colds, around[::2], cold_goal)
    for (edit, *_), runs in rescans.items():
        yield against_floor(f"Rescan after {edit}", runs, around[1::2], rescan_goal)
    yield against_floor("With `--jobs 1 --no-cache`", [serial], [around_serial])
    peak = max(done.memory for done in chain(colds, *rescans.values(), [warm, serial]))
    yield Row("Peak memory of any process", f"{peak / MIB:,.0f} MiB", "1,024 MiB", peak <= 1 << 30)
    alike = (colds, [*rescans[edits[-1]], warm, serial])
    is_same = all(len({done.digest for done in runs}) == 1 for runs in alike)
    result = "identical" if is_same else "DIFFERENT"
    yield Row("Output: rescanned, warm, and cold with one job", result, "identical", is_same)


def growth_rows(scratch, wanted=""):
    shapes = {name: (*shape, ["scan --format=json"]) for name, shape in SHAPES.items()}
    for name, (make, size, kernel) in PAIRED_SHAPES.items():
        shapes[name] = (make, size, [output.format(kernel=kernel) for output in OUTPUTS])
    for name, (make, size, commands) in shapes.items():
        if re.search(wanted, name):
            small = costs(make(size), commands, 2, scratch)
            large = costs(make(10 * size), commands, 1, scratch)
            yield growth_row(f"Ten times the {name} ({size:,} to {10 * size:,})", small, large)


def costs(files, commands, repeats, scratch):
    """For each command, the least CPU time and memory of its runs, and the size of its output."""
    found = []
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        for name, text in files.items():
            path = Path(folder, name)
            path.parent.mkdir(exist_ok=True)
            path.write_text(text)
        for command in commands:
            args = (*command.split(), folder, "--all", "--no-cache", "--jobs=1")
            runs = [run(*args) for _ in range(repeats)]
            found.append((min(r.cpu for r in runs), min(r.memory for r in runs), runs[0].size))
    return found


def growth_row(measure, small, large):
    """Each ratio is the worst of the commands. An output that stays empty hasn't grown."""
    worst = [
        max((b[i] / (a[i] or 1), a[i], b[i]) for a, b in zip(small, large, strict=True))
        for i in range(3)
    ]
    (time_ratio, before, after), (memory_ratio, *_), (output_ratio, *_) = worst
    result = (
        f"{time_ratio:.1f} x time ({before:.1f} to {after:.1f} s), "
        f"{memory_ratio:.1f} x memory, {output_ratio:.1f} x output"
    )
    return Row(measure, result, "12 x", max(time_ratio, memory_ratio, output_ratio) <= 12)


def start_rows(scratch):
    # With its headers, and apart from the corpus, which a search for them would list.
    demo = shutil.copytree(DEMO_FILE.parents[1], Path(scratch) / "demo")
    (demo / ".git").mkdir()
    one_file = demo / DEMO_FILE.relative_to(DEMO_FILE.parents[1])
    for measure, args, goal in (
        ("`--help`", ["--help"], 0.2),
        ("A scan of one file", ["scan", one_file, "--no-cache"], 0.5),
    ):
        seconds = statistics.median(run(*args).seconds for _ in range(7))
        yield Row(measure, f"{seconds:.2f} s", f"{goal} s", seconds <= goal)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, nargs="*", help="with none, only growth and start-up")
    parser.add_argument("--write", type=Path, help="a page with bench markers, to hold the table")
    parser.add_argument("--growth", metavar="REGEX", help="only the growth shapes that match")
    parser.add_argument("--rounds", type=int, default=ROUNDS, help="of the scans of each corpus")
    options = parser.parse_args()
    if options.growth is not None and (options.corpus or options.write):
        parser.error("--growth takes no corpus, and writes no page")
    for folder in options.corpus:
        if not folder.is_dir():
            parser.error(f"{folder} is not a folder")
    # An install compiles the package, and a checkout may not be allowed to.
    compileall.compile_dir(Path(cudascope.__file__).parent, quiet=1)
    machine = f"{cores()} cores, {platform.system()} {platform.machine()}"
    heading = f"Measured with {machine} and Python {platform.python_version()}."
    print(heading, "", "| Measure | Result | Goal | |", "|---|---|---|---|", sep="\n", flush=True)
    # The manual gives the figures, and only the terminal the goals.
    table = [heading, "", "| Measure | Result |", "|---|---|"]
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        corpora = [corpus_rows(each, scratch, options.rounds) for each in options.corpus]
        start = start_rows(scratch) if options.growth is None else ()
        for rows in (*corpora, start, growth_rows(scratch, options.growth or "")):
            for row in rows:
                print(row, flush=True)
                table.append(f"| {row.measure} | {row.result} |")
    text = "\n".join(table) + "\n"
    if options.write:
        page, count = MARKED.subn(lambda _: text, options.write.read_text("utf-8"))
        if not count:
            sys.exit(f"{options.write} has no bench markers")
        options.write.write_text(page, "utf-8")
    # A slow machine may miss a goal, but no machine may give two results.
    sys.exit("DIFFERENT" in text)


if __name__ == "__main__":
    main()
