"""What one worker does: it turns a file's bytes into an encoded unit."""

import faulthandler
import os
import signal
import sys
from typing import IO, TypeAlias

import msgspec

from cudascope.frontend.units import index_text
from cudascope.pipeline.runtime import analysis_runtime
from cudascope.sources.decode import decode, is_binary

#: A file's bytes and language.
Job: TypeAlias = tuple[bytes, str]
#: The encoded unit, or why there is none.
Outcome: TypeAlias = bytes | str

READY = "ready"
_LENGTH_BYTES = 8


def index_file(data: bytes, language: str) -> Outcome:
    try:
        text = decode(data)
        if is_binary(text):
            return "it is binary"
        return msgspec.msgpack.encode(index_text(text, language))
    except MemoryError:
        return "there wasn't enough memory to read it"
    except Exception as error:
        return f"reading it raised {type(error).__name__}, which is a bug in cudascope"


def send(stream: IO[bytes], message: object) -> None:
    data = msgspec.msgpack.encode(message)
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


def serve(seconds: float) -> None:
    """Answers each batch of jobs, file by file, until the parent closes the pipe or dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    # Nothing that a library prints may get among the replies.
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    batches = msgspec.msgpack.Decoder(list[Job])
    send(replies, READY)
    while True:
        try:
            batch = batches.decode(receive(sys.stdin.buffer))
        except EOFError:
            return
        for job in batch:
            # This watchdog needs neither the interpreter's lock nor a living parent.
            faulthandler.dump_traceback_later(seconds, exit=True)
            with analysis_runtime():
                outcome = index_file(*job)
            faulthandler.cancel_dump_traceback_later()
            send(replies, outcome)
