"""Queries record their own reads: each is run here across edits, with no note made by hand."""

from collections.abc import Mapping

import pytest
from commandline import project

import cudascope
from cudascope.analysis.context import Context
from cudascope.incremental import runner
from cudascope.incremental.query import query, table_query
from cudascope.model.hazard import Hazard
from cudascope.program.files import Symbol
from cudascope.program.kernels import KernelDefinition
from cudascope.rules import RULES

#: The name of each item that a query below has really been run on.
ran = []
FILES = {
    "a.cu": "__global__ void a(int *p) { *p = 1; }",
    "b.cu": "__global__ void b(int *p) { *p = 2; }",
    "host.cu": "void a(int *); void run(int *p) { }",
}


@pytest.fixture
def ask(tmp_path, monkeypatch):
    """Scans with a cache, after replacing some files, and returns what a function gets there."""
    monkeypatch.setenv("CUDASCOPE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(runner, "FILES_PER_BATCH", 1)
    root = project(tmp_path / "p", FILES)

    def run(function, **edits):
        got = []
        monkeypatch.setattr(
            "cudascope.pipeline.run.find_hazards",
            lambda context, checks: got.append(function(context)) or [],
        )
        project(root, {f"{name}.cu": text for name, text in edits.items()})
        ran.clear()
        assessment = cudascope.scan(root, jobs=1)
        assert got, assessment.coverage.blind_spots
        return got[0]

    return run


def each_kernel(mapped):
    return lambda context: mapped.map(context, context.program.kernels)


@query
def marker_users(context: Context) -> list[str]:
    ran.append("marker_users")
    return [symbol.name for symbol in context.program.mentions.of(["marker"])]


@query
def counts_markers(context: Context, kernel: KernelDefinition) -> int:
    ran.append(kernel.symbol.name)
    return len(marker_users(context))


def test_a_hit_replays_the_reads_of_the_first_call(ask):
    assert ask(each_kernel(counts_markers)) == [0, 0]
    assert ran == ["a", "marker_users", "b"]
    assert ask(each_kernel(counts_markers), host=FILES["host.cu"].replace("{", "{ marker;")) == [
        1,
        1,
    ]
    assert ask(each_kernel(counts_markers)) == [1, 1]
    assert ran == []


@table_query()
def host_calls(context: Context) -> Mapping[str, int]:
    (host,) = context.program.named("run")
    return {name: len(uses) for name, uses in context.program.body(host).names.items()}


@query
def calls_of(context: Context, kernel: KernelDefinition) -> int:
    ran.append(kernel.symbol.name)
    return host_calls(context).get(kernel.symbol.name, 0)


@query
def all_calls(context: Context, kernel: KernelDefinition) -> list[str]:
    return [name for name in host_calls(context) if name.startswith("new")]


def test_the_reader_of_a_table_depends_on_its_own_keys_alone(ask):
    assert ask(each_kernel(calls_of)) == [0, 0]
    for count in (1, 2, 0):
        host = FILES["host.cu"].replace("{", "{" + " a(p);" * count)
        assert ask(each_kernel(calls_of), host=host) == [count, 0]
        assert ran == ["a"]


def test_going_through_a_table_depends_on_which_keys_it_has(ask):
    assert ask(each_kernel(all_calls)) == [[], []]
    host = FILES["host.cu"].replace("{", "{ newer();")
    assert ask(each_kernel(all_calls), host=host) == [["newer"], ["newer"]]


@query
def launch_count(context: Context, kernel: KernelDefinition) -> int:
    return len(context.launches.of(kernel))


@query
def kernel_names(context: Context, kernel: KernelDefinition) -> list[str]:
    return [each.symbol.name for each in context.program.kernels]


@query
def note_count(context: Context, kernel: KernelDefinition) -> int:
    return sum(len(file.unit.notes) for file in context.program.files)


@pytest.mark.parametrize(
    ("mapped", "host", "expected"),
    [
        (launch_count, "void a(int *); void run(int *p) { a<<<1, 1>>>(p); }", 1),
        (kernel_names, FILES["host.cu"] + "__global__ void c() {}", ["a", "b", "c"]),
        (note_count, FILES["host.cu"] + "// cudascope: ignore[texture] why", 1),
    ],
)
def test_what_is_read_through_the_context_is_tracked(ask, mapped, host, expected):
    assert ask(each_kernel(mapped))[0] != expected
    assert ask(each_kernel(mapped), host=host)[0] == expected


@query
def first_round(context: Context, kernel: KernelDefinition) -> tuple[Symbol, int]:
    return kernel.symbol, len(context.program.body(kernel.symbol).nodes)


@query
def second_round(context: Context, item: tuple[Symbol, int]) -> list[Hazard]:
    symbol, size = item
    ran.append(symbol.name)
    node = context.program.body(symbol).code.body
    return [context.hazard(RULES["texture"], symbol, node, "", facts={"size": size})]


def two_rounds(context):
    return second_round.map(context, first_round.map(context, context.program.kernels))


def test_a_second_round_is_reused_where_the_first_gave_the_same(ask):
    before = ask(two_rounds)
    after = ask(two_rounds, b=FILES["b.cu"].replace("2", "2 + 3"))
    assert ran == ["b"]
    assert after[0] == before[0]
    assert after[1][0].facts["size"] == before[1][0].facts["size"] + 2


def test_results_outlast_a_scan_that_does_not_ask_for_them(ask):
    ask(two_rounds)
    ask(each_kernel(launch_count), b=FILES["b.cu"].replace("2", "3"))
    ask(two_rounds)
    assert ran == ["b"]


def test_each_batch_has_its_own_analyses(ask):
    def seen(context):
        return []

    @query
    def remembers(context: Context, kernel: KernelDefinition) -> int:
        context.analysis(seen).append(kernel)
        return len(context.analysis(seen))

    assert ask(each_kernel(remembers)) == [1, 1]
