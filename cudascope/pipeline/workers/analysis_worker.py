"""What a helper does: it runs the jobs that it is lent."""

import os
import sys
import threading
from queue import SimpleQueue
from typing import IO

from msgspec import Struct

from cudascope.analysis.context import Context
from cudascope.analysis.jobs import Jobs
from cudascope.model.serialization import unpack
from cudascope.model.settings import Settings
from cudascope.pipeline.linking import configurations
from cudascope.pipeline.runtime import analysis_runtime
from cudascope.pipeline.workers.process import greet, receive, send
from cudascope.program.callgraph.reachability import Reach
from cudascope.program.ir_cache import Codes
from cudascope.program.program import Program
from cudascope.program.recall import Done, Recall
from cudascope.program.sources import Source, Sources
from cudascope.targets import load_targets


class Opening(Struct):
    """The first message. Lists of the files follow, and then an empty one."""

    settings: Settings
    other_files: list[str]
    single_file: bool
    lowered: Codes


class Request(Struct):
    """`reach` comes once, with the first job that is lent after it is known.

    It pairs each set of kernels, in hexadecimal, with the ids of the symbols that they reach.
    """

    step: str
    items: bytes
    shared: list[tuple[str, Done]]
    reach: list[tuple[str, list[int]]] | None = None


class Reply(Struct):
    """`done` is None if the job failed. `lowered` is the IR that is new."""

    done: Done | None
    lowered: Codes


def serve(_: str) -> None:
    """In a fresh interpreter, which has to link the program first."""
    replies = greet()
    inbox = _inbox(sys.stdin.buffer)
    with analysis_runtime():
        context = _link(inbox)
        send(replies, "linked")
        _answer(context, inbox, replies)


def serve_copy(context: Context, requests: IO[bytes], replies: IO[bytes]) -> None:
    """In a copy of the main process, which has the program already."""
    context.program.lowered.take_new()
    _answer(context, _inbox(requests), replies)


def _answer(context: Context, inbox: SimpleQueue[bytes], replies: IO[bytes]) -> None:
    program = context.program
    while True:
        request = unpack(inbox.get(), Request)
        if request.reach is not None:
            masks = ((int(mask, 16), ids) for mask, ids in request.reach)
            context.reach = Reach(program, {id: mask for mask, ids in masks for id in ids})
        context.recall.before.work.update(request.shared)
        try:
            done = context.runner.run(request.step, request.items)
        except Exception:
            done = None
        send(replies, Reply(done, program.lowered.take_new()))


def _inbox(requests: IO[bytes]) -> SimpleQueue[bytes]:
    """Reading at all times keeps the pipes from filling up, and shows when the parent has gone."""
    inbox: SimpleQueue[bytes] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                inbox.put(receive(requests))
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    return inbox


def _link(inbox: SimpleQueue[bytes]) -> Context:
    opening = unpack(inbox.get(), Opening)
    targets = configurations(load_targets(opening.settings.targets))
    files: list[Source] = []
    while more := unpack(inbox.get(), list[Source]):
        files += more
    sources = Sources(files, opening.other_files, opening.single_file, opening.lowered)
    program = Program(sources, opening.settings, targets)
    return Context(program, targets, Recall(program), Jobs())
