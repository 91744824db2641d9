"""The processes that share the analysis: the same result as without them, whatever befalls them."""

import os
import signal
import sys
import time

import pytest
from commandline import DEMO

import cudascope
from cudascope.incremental.runner import Runner
from cudascope.pipeline.workers import analysis_pool, process
from cudascope.render import scan_json

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="the analysis forks only on Linux"),
    pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork"),
]


@pytest.fixture
def forks(monkeypatch):
    """Forks even for the demo, and a main process that draws no ticket."""
    monkeypatch.setattr(analysis_pool, "can_fork", lambda: True)
    monkeypatch.setattr(analysis_pool, "_DEFINITIONS_PER_FORK", 1)
    monkeypatch.setattr(analysis_pool, "_BATCHES_PER_FORK", 1)
    main, drawn, made = os.getpid(), analysis_pool._drawn, []
    monkeypatch.setattr(
        analysis_pool, "_drawn", lambda *a: drawn(*a) if os.getpid() != main else ()
    )
    after_each_fork(monkeypatch, made.append)
    return made


@pytest.fixture
def run_here(monkeypatch):
    """The names of the tasks that the main process ran itself."""
    names, real = [], Runner.run
    monkeypatch.setattr(Runner, "run", lambda *args: names.append(args[1].name) or real(*args))
    return names


def after_each_fork(monkeypatch, action):
    real = process.Fork.__init__
    monkeypatch.setattr(process.Fork, "__init__", lambda *args: real(*args) or action(args[0]))


def report(jobs):
    return scan_json.render(cudascope.scan(DEMO, jobs=jobs, cache=False))


def assert_gone(forks):
    assert forks
    for each in forks:
        with pytest.raises(ChildProcessError):
            os.waitpid(each._id, os.WNOHANG)


def has_rules(names):
    return any(name.startswith("cudascope.rules.") for name in names)


@pytest.mark.parametrize("tickets", [2048, 3])
def test_forks_give_the_same_bytes_and_are_gone_afterwards(forks, run_here, monkeypatch, tickets):
    monkeypatch.setattr(analysis_pool, "_MAX_TICKETS", tickets)
    expected = report(1)
    assert forks == [] and has_rules(run_here)
    run_here.clear()
    assert report(3) == expected
    assert not has_rules(run_here)
    assert_gone(forks)


def test_where_forking_is_unsafe_the_analysis_is_serial(forks, monkeypatch):
    monkeypatch.setattr(analysis_pool, "can_fork", lambda: False)
    assert report(3) == report(1)
    assert forks == []


def test_a_fork_that_cannot_start_costs_nothing(forks, monkeypatch):
    def refuse():
        raise BlockingIOError

    monkeypatch.setattr(os, "fork", refuse)
    assert report(3) == report(1)


@pytest.mark.parametrize("fault", [lambda: os._exit(9), lambda: 1 / 0], ids=["dies", "raises"])
def test_a_failing_fork_costs_nothing(forks, monkeypatch, fault):
    expected, main, real = report(1), os.getpid(), Runner.run
    monkeypatch.setattr(Runner, "run", lambda *a: real(*a) if os.getpid() == main else fault())
    assert report(2) == expected
    assert_gone(forks)


def test_no_fork_runs_the_callers_handler(forks, run_here, monkeypatch):
    main, drawn = os.getpid(), analysis_pool._drawn

    def signalled(*args):
        if os.getpid() != main:
            signal.raise_signal(signal.SIGUSR1)
        return drawn(*args)

    monkeypatch.setattr(analysis_pool, "_drawn", signalled)
    before = signal.signal(signal.SIGUSR1, lambda *_: os._exit(9))
    try:
        report(2)
    finally:
        signal.signal(signal.SIGUSR1, before)
    assert forks and not has_rules(run_here)


def test_ctrl_c_leaves_no_fork(forks, monkeypatch):
    monkeypatch.setattr(analysis_pool.AnalysisPool, "_serve", lambda *_: time.sleep(600))
    after_each_fork(monkeypatch, lambda _: signal.raise_signal(signal.SIGINT))
    # A shell starts a background job with this signal ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            report(2)
    finally:
        signal.signal(signal.SIGINT, before)
    assert_gone(forks)
