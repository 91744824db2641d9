"""Asynchronous copies that lean on what CUDA does with ordinary host memory."""

from collections.abc import Iterator

from cudascope.analysis.context import Context, related_at
from cudascope.analysis.semantics.arguments import arguments_at
from cudascope.analysis.semantics.frames import ExprInFrame
from cudascope.analysis.transfers.buffer_reuse import BufferUse, Timeline
from cudascope.analysis.transfers.copies import COPY_APIS, HostCopy
from cudascope.analysis.transfers.pageable import is_reference, pageable_home
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.program.files import Symbol
from cudascope.rules.framework.check import check
from cudascope.rules.framework.repeats import fold

ASYNC_PAGEABLE_COPY = Rule(
    id="async-pageable-copy",
    category="transfer",
    title="Asynchronous copy of pageable memory",
    explanation=(
        "Given memory that isn't pinned, CUDA is done with it by the time an asynchronous copy "
        "returns, so code gets away with reusing, reading or freeing the buffer at once. SYCL "
        "promises no such thing. A copy that is waited for before the host touches the buffer "
        "again is not reported."
    ),
    confidence=Confidence.LOW,
    fires=(
        Example(
            "void upload(int *device, cudaStream_t s) {\n"
            "  int sizes[3] = {1, 2, 3};\n"
            "  cudaMemcpyAsync(device, sizes, sizeof(sizes), cudaMemcpyHostToDevice, s);\n"
            "}\n"
        ),
    ),
    quiet=(
        Example(
            "void upload(int *device, cudaStream_t s) {\n"
            "  int sizes[3] = {1, 2, 3};\n"
            "  cudaMemcpyAsync(device, sizes, sizeof(sizes), cudaMemcpyHostToDevice, s);\n"
            "  cudaStreamSynchronize(s);\n"
            "}\n"
        ),
    ),
)


@check(ASYNC_PAGEABLE_COPY)
def pageable_copies(context: Context) -> Iterator[Hazard]:
    timelines: dict[Symbol, Timeline] = {}
    hazards = []
    for copy in context.transfers.asynchronous(context):
        call = copy.api.node
        assert isinstance(call, ir.Call)
        api = COPY_APIS.get(call.name, {"source": "1", "destination": "0"})
        side = api["source" if copy.to_device else "destination"]
        given = arguments_at(context.resolver, call, copy.api.frame, side)
        paths = [path for each in given for path in context.memory.origins(*each)]
        home = pageable_home(context, paths)
        if home and not context.memory.allocations_of(paths):
            places = [ExprInFrame(call, copy.api.frame), ExprInFrame(copy.node, copy.frame)]
            places += _handovers(context, home, copy)
            names = {path.root.name for path in paths}
            use = min(_until_wait(context, timelines, place, names) for place in places)
            # Reading a buffer does no harm to a copy that reads it too.
            if use > (BufferUse.READ if copy.to_device else BufferUse.NONE):
                harm = BufferUse.CHANGED if copy.to_device else BufferUse.READ
                is_reused = any(
                    _is_lost(timelines[place.frame.symbol], place, home, names, harm)
                    for place in places
                )
                hazards.append(_hazard(context, copy, home, is_reused))
    return fold(context, hazards)


def _handovers(context: Context, home: ExprInFrame, copy: HostCopy) -> list[ExprInFrame]:
    """Where the buffer's owner calls the helper that copies it."""
    helper, owner = copy.frame.symbol, home.frame
    calls = owner.body.all(ir.Call) if owner is not copy.frame else ()
    return [ExprInFrame(c, owner) for c in calls if helper in context.resolver.callees(c, owner)]


def _until_wait(
    context: Context, timelines: dict[Symbol, Timeline], place: ExprInFrame, names: set[str]
) -> BufferUse:
    node, frame = place
    timeline = timelines.setdefault(frame.symbol, Timeline(context.resolver, frame))
    return max(timeline.until_wait(node.end, name) for name in names)


def _is_lost(
    timeline: Timeline, place: ExprInFrame, home: ExprInFrame, names: set[str], harm: BufferUse
) -> bool:
    """Whether the code shows the buffer's use, or its end, while the copy may be running."""
    node, frame = place
    if any(timeline.seen_until_wait(node.end, name) >= harm for name in names):
        return True
    decl = home.node
    assert isinstance(decl, ir.Decl)
    is_local = frame.symbol is home.frame.symbol and decl is not frame.body.declaration
    outlives = decl.type.pointers or decl.type.name.id == "auto" or "static" in decl.type.words
    return is_local and not (outlives or is_reference(home) or timeline.waits_after(node.end))


def _hazard(context: Context, copy: HostCopy, home: ExprInFrame, is_reused: bool) -> Hazard:
    decl, frame = home
    assert isinstance(decl, ir.Decl)
    way = "from" if copy.to_device else "into"
    return context.hazard(
        ASYNC_PAGEABLE_COPY,
        copy.frame,
        copy.node,
        f"This asynchronous copy {way} `{decl.name}`, which isn't pinned, is not waited for "
        "before the host is free to use the buffer again.",
        facts={"reused": is_reused},
        related=[related_at(frame, decl, f"`{decl.name}` is pageable memory")],
        holders=[kernel.symbol for kernel in context.transfers.kernels.get(copy.location, ())],
    )
