"""What an indexing worker does: it turns a file's bytes into an encoded unit."""

import faulthandler
import sys
from typing import TypeAlias

import msgspec

from cudascope.frontend.units import index_text
from cudascope.pipeline.runtime import analysis_runtime, with_large_stack
from cudascope.pipeline.workers.process import greet, receive, send
from cudascope.sources.decode import decode, first_nul_line

#: A file's bytes and language.
Job: TypeAlias = tuple[bytes, str]
#: The encoded unit, or why there is none.
Outcome: TypeAlias = bytes | str

_LFS_POINTER = "version https://git-lfs.github.com/spec/"


def index_file(data: bytes, language: str) -> Outcome:
    try:
        text = decode(data)
        if line := first_nul_line(text):
            return f"it has a NUL byte on line {line}, so it is taken for binary"
        if text.startswith(_LFS_POINTER):
            return "it is only a Git LFS pointer; run `git lfs pull`"
        return msgspec.msgpack.encode(index_text(text, language))
    except MemoryError:
        return "there wasn't enough memory to read it"
    except Exception as error:
        return f"reading it raised {type(error).__name__}, which is a bug in cudascope"


@with_large_stack
def serve(seconds: str) -> None:
    """Answers each batch of jobs, file by file, until the parent closes the pipe or dies."""
    replies = greet()
    batches = msgspec.msgpack.Decoder(list[Job])
    while True:
        try:
            batch = batches.decode(receive(sys.stdin.buffer))
        except EOFError:
            return
        for job in batch:
            # This watchdog needs neither the interpreter's lock nor a living parent.
            faulthandler.dump_traceback_later(float(seconds), exit=True)
            with analysis_runtime():
                outcome = index_file(*job)
            faulthandler.cancel_dump_traceback_later()
            send(replies, outcome)
