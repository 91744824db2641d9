"""The processes that share the analysis: the same result as without them, whatever befalls them."""

import os
import signal
import sys
import time

import pytest
from commandline import DEMO

import cudascope
from cudascope.analysis import jobs
from cudascope.analysis.runner import Runner
from cudascope.pipeline.workers import analysis_pool, analysis_worker, process
from cudascope.render import scan_json

KINDS = ["fresh", "copy"] if sys.platform == "linux" else ["fresh"]
pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")


@pytest.fixture(params=KINDS)
def started(request, monkeypatch):
    """Helpers even for the demo, and a main process that leaves them every job it can."""
    monkeypatch.setattr(analysis_pool, "can_fork", lambda: request.param == "copy")
    monkeypatch.setattr(analysis_pool, "_DEFINITIONS_PER_HELPER", 1)
    monkeypatch.setattr(analysis_pool, "_DEFINITIONS_PER_COPY", 1)
    found, supervise, next_own = [], analysis_pool.Helpers._supervise, jobs.Jobs.next_own
    main, serving = os.getpid(), set()

    def record(self, each, *args):
        found.append(each)
        serving.add(each)
        supervise(self, each, *args)
        serving.remove(each)

    def patiently(self, needed):
        while os.getpid() == main and serving and not all(j.done or j.is_local for j in needed):
            time.sleep(0.001)
        return next_own(self, needed)

    monkeypatch.setattr(analysis_pool.Helpers, "_supervise", record)
    monkeypatch.setattr(jobs.Jobs, "next_own", patiently)
    return found


@pytest.fixture
def lent(monkeypatch):
    results, hand_back = [], jobs.Jobs.hand_back
    monkeypatch.setattr(
        jobs.Jobs, "hand_back", lambda *args: results.append(args[2]) or hand_back(*args)
    )
    return results


def report(jobs):
    return scan_json.render(cudascope.scan(DEMO, jobs=jobs, cache=False))


def are_gone(started):
    def is_gone(each):
        if not isinstance(each, process.Fork):
            return each._process.poll() is not None
        with pytest.raises(ChildProcessError):
            os.waitpid(each._id, os.WNOHANG)
        return True

    return bool(started) and all(map(is_gone, started))


def test_helpers_give_the_same_bytes_and_are_gone_afterwards(started, lent):
    expected, switch = report(1), sys.getswitchinterval()
    assert started == []
    assert report(3) == expected
    assert len(lent) > 20 and None not in lent
    assert are_gone(started) and sys.getswitchinterval() == switch


@pytest.mark.parametrize("fault", ["os._exit(9)", "1 / 0"])
def test_a_failing_helper_costs_nothing(started, lent, monkeypatch, fault):
    expected, main, real = report(1), os.getpid(), Runner.run
    runner = "h.Context.__init__.__globals__['Runner']"
    boot = f"import os, {analysis_worker.__name__} as h; {runner}.run = "
    monkeypatch.setattr(process, "_BOOT", f"{boot}lambda *_: {fault}; {process._BOOT}")
    monkeypatch.setattr(Runner, "run", lambda *a: real(*a) if os.getpid() == main else eval(fault))
    assert report(2) == expected
    assert set(lent) == {None} and are_gone(started)


@pytest.fixture
def handle():
    before = {}
    yield lambda number, handler: before.setdefault(number, signal.signal(number, handler))
    for number, handler in before.items():
        signal.signal(number, handler)


def after_each_start(monkeypatch, action):
    for kind in (process.Process, process.Fork):

        def start(self, *args, real=kind.__init__):
            real(self, *args)
            action(self, self._id if isinstance(self, process.Fork) else self._process.pid)

        monkeypatch.setattr(kind, "__init__", start)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
class TestSignals:
    def test_a_dead_helper_raises_no_sigpipe(self, started, monkeypatch, handle):
        def kill(each, pid):
            each.kill()
            os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)

        expected, raised = report(1), []
        handle(signal.SIGPIPE, lambda *_: raised.append(True))
        after_each_start(monkeypatch, kill)
        assert report(2) == expected
        assert started and not raised

    def test_no_helper_runs_the_callers_handler(self, started, lent, monkeypatch, handle):
        handle(signal.SIGUSR1, lambda *_: os._exit(9))
        # Python drops a signal that comes while a copy is still setting itself up.
        after_each_start(
            monkeypatch, lambda _, pid: time.sleep(0.1) or os.kill(pid, signal.SIGUSR1)
        )
        report(2)
        assert lent and None not in lent

    def test_ctrl_c_while_a_helper_starts(self, started, monkeypatch):
        made = []
        after_each_start(
            monkeypatch, lambda each, _: made.append(each) or signal.raise_signal(signal.SIGINT)
        )
        with pytest.raises(KeyboardInterrupt):
            report(2)
        assert are_gone(made)


def test_ctrl_c_leaves_no_helper(started, monkeypatch):
    def interrupt(context):
        while not started:
            time.sleep(0.001)
        raise KeyboardInterrupt

    monkeypatch.setattr("cudascope.pipeline.run.find_hazards", interrupt)
    with pytest.raises(KeyboardInterrupt):
        report(2)
    assert are_gone(started)
