"""A process that serves one function, and the messages that pass to and from it.

The standard pools won't do: they fail whole when a worker dies, and where they spawn they run the
caller's script again.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from cudascope.model.serialization import pack

_BOOT = (
    "import sys, importlib; sys.path[:] = sys.argv[3:]; "
    "importlib.import_module(sys.argv[1]).serve(sys.argv[2])"
)
_READY = "ready"
_LENGTH_BYTES = 8


def cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def can_start() -> bool:
    return bool(sys.executable) and not getattr(sys, "frozen", False)


def can_fork() -> bool:
    """Only on Linux, and with no other thread: the copy would keep any lock that one holds."""
    with suppress(OSError):
        return sys.platform == "linux" and len(list(Path("/proc/self/task").iterdir())) == 1
    return False


@contextmanager
def handlers_held() -> Iterator[None]:
    """Blocks the signals that Python handles. A process that starts meanwhile never gets them."""
    if sys.platform == "win32":
        yield
        return
    handled = [each for each in signal.valid_signals() if callable(signal.getsignal(each))]
    before = signal.pthread_sigmask(signal.SIG_BLOCK, ())
    try:
        signal.pthread_sigmask(signal.SIG_BLOCK, handled)
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def survive_broken_pipes() -> None:
    """Blocks SIGPIPE in a thread that writes to a process, in case the caller made it fatal."""
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGPIPE])


class Process:
    """Runs `serve(argument)` of a module."""

    def __init__(self, module: str, argument: str = "") -> None:
        # -P keeps the current folder, which may be the scanned one, off the import path.
        command = [sys.executable, "-P", "-c", _BOOT, module, argument, *map(str, sys.path)]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        assert self._process.stdin and self._process.stdout
        self.requests, self.replies = self._process.stdin, self._process.stdout

    def is_ready(self) -> bool:
        """Waits for the greeting, skipping whatever start-up scripts printed before it."""
        greeting, seen = pack(_READY), b""
        while not seen.endswith(len(greeting).to_bytes(_LENGTH_BYTES) + greeting):
            if not (byte := self.replies.read(1)):
                return False
            seen = seen[-64:] + byte
        return True

    def kill(self) -> None:
        self._process.kill()

    def end(self) -> None:
        self.kill()
        self._process.wait()
        for stream in (self.requests, self.replies):
            with suppress(OSError):
                stream.close()


class Fork:
    """A copy of this process, which runs `serve(replies)` and nothing else.

    Make it with `handlers_held`, or it would run the caller's signal handlers too.
    """

    def __init__(self, serve: Callable[[IO[bytes]], object]) -> None:
        self.replies, replies = _pipe()
        parent = os.getpid()
        with replies:
            try:
                self._id = os.fork()
                if not self._id:
                    self.replies.close()
                    serve(replies)
            finally:
                if os.getpid() != parent:
                    os._exit(0)

    def end(self) -> None:
        with suppress(ProcessLookupError):
            os.kill(self._id, signal.SIGKILL)
        with suppress(ChildProcessError):
            os.waitpid(self._id, 0)
        self.replies.close()


def _pipe() -> tuple[IO[bytes], IO[bytes]]:
    reading, writing = os.pipe()
    return os.fdopen(reading, "rb"), os.fdopen(writing, "wb")


def greet() -> IO[bytes]:
    """Tells the parent that this worker is ready, and returns the stream for its replies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    # Nothing that a library prints may get among the replies.
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    send(replies, _READY)
    return replies


def send(stream: IO[bytes], message: object) -> None:
    data = pack(message)
    stream.write(len(data).to_bytes(_LENGTH_BYTES))
    stream.write(data)
    stream.flush()


def receive(stream: IO[bytes]) -> bytes:
    """One encoded message. Raises EOFError if the other side has gone."""
    size = int.from_bytes(stream.read(_LENGTH_BYTES))
    data = stream.read(size)
    if not size or len(data) < size:
        raise EOFError
    return data
