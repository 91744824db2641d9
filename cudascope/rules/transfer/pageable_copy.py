"""Asynchronous copies that lean on what CUDA does with ordinary host memory."""

from collections.abc import Iterator

from cudascope.analysis.context import Context, related_at
from cudascope.analysis.semantics.arguments import arguments_at
from cudascope.analysis.semantics.built_in_types import built_in_size
from cudascope.analysis.semantics.frames import ExprInFrame, Frame, Part
from cudascope.analysis.semantics.stores import given_to
from cudascope.analysis.semantics.type_info import is_container
from cudascope.analysis.transfers.buffer_reuse import BufferUse, Timeline
from cudascope.analysis.transfers.buffers import AccessPath
from cudascope.analysis.transfers.copies import COPY_APIS, HostCopy
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.model.index import FUNCTION, VARIABLE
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

_HEAP = frozenset({"malloc", "calloc", "realloc", "aligned_alloc", "make_unique"})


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
        home = _home(context, paths)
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
    entered = context.resolver.callers(copy.frame.symbol) if home.frame is not copy.frame else []
    return [ExprInFrame(f.site, home.frame) for f in entered if f.site and f.caller is home.frame]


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
    return is_local and not (outlives or _is_reference(home) or timeline.waits_after(node.end))


def _home(context: Context, paths: list[AccessPath]) -> ExprInFrame | None:
    """The pageable buffer behind a copy: its owner if that shows, or else a reference to it."""
    homes = filter(None, (_pageable(context, path, paths) for path in paths))
    return min(homes, key=_is_reference, default=None)


def _is_reference(home: ExprInFrame) -> bool:
    return isinstance(home.node, ir.Decl) and "&" in home.node.type.words


def _is_addressed(path: AccessPath) -> bool:
    root, frame, _ = path
    if not frame or isinstance(root, Symbol):
        return True
    parents = map(frame.body.parents.get, frame.body.named(root.name))
    return any(
        parent.op == "&"
        if isinstance(parent, ir.Unary)
        else isinstance(parent, ir.Call) and parent.name == "addressof"
        for parent in parents
    )


def _pageable(context: Context, path: AccessPath, paths: list[AccessPath]) -> ExprInFrame | None:
    """The declaration that shows a buffer to be on the stack, in a container or on the heap."""
    root, frame, fields = path
    if isinstance(root, Symbol):
        frame = context.resolver.frame(root)
    decl = root if isinstance(root, ir.Decl) else frame and frame.body.declaration
    if not decl or not frame:
        return None
    if named := [field for field in fields if not field.startswith("[")]:
        return ExprInFrame(decl, frame) if _holds_array(context, decl, frame, named) else None
    written, types = decl.type.name, context.types.of(decl, frame)
    is_parameter = decl in frame.body.code.params
    if containers := [t for t in types if is_container(t) or t.name in ("string", "std::string")]:
        # A vector's second argument may be an allocator that pins.
        is_pageable = all(len(t.arguments) < 2 or t.name.endswith("array") for t in containers)
    elif not decl.dims and (
        decl.type.pointers or any(t.pointers for t in types) or written.id in ("auto", "unique_ptr")
    ):
        given = given_to(context.resolver, Part(decl, frame), None)
        origins = (e for part in given if not part.fields for e in context.origins.of(*part[:2]))
        is_pageable = any(map(_allocates, origins))
    else:
        is_lent = "&" in decl.type.words or (is_parameter and bool(decl.dims))
        is_number = any(
            not t.pointers and (built_in_size(t.name) or _is_plain(context, t.symbol))
            for t in types
        )
        # A number is a buffer only if its address is taken. Otherwise it is a size.
        holders = (p for p in paths if p is path or "&" in _words(p))
        is_buffer = bool(decl.dims) or (is_number and any(map(_is_addressed, holders)))
        is_pageable = not is_lent and is_buffer
    return (
        ExprInFrame(decl, frame) if is_pageable and "__managed__" not in decl.type.words else None
    )


def _is_plain(context: Context, kind: Symbol | None) -> bool:
    """Whether a class has no methods, so that none can give out memory that it only points to."""
    members = context.program.names.all_members(kind) if kind else ()
    return bool(members) and all(each.kind is VARIABLE for each in members)


def _holds_array(context: Context, decl: ir.Decl, frame: Frame, fields: list[str]) -> bool:
    """Whether a local object has an array as this field, which then lies on the stack too."""
    is_own = frame.symbol.kind is FUNCTION and decl not in frame.body.code.params
    if not is_own or fields[1:] or "&" in decl.type.words:
        return False
    kinds = (t.symbol for t in context.types.of(decl, frame) if t.symbol and not t.pointers)
    members = (each for kind in kinds for each in context.program.names.members(kind, fields[0]))
    return any(getattr(context.program.body(each).declaration, "dims", ()) for each in members)


def _words(path: AccessPath) -> tuple[str, ...]:
    return path.root.type.words if isinstance(path.root, ir.Decl) else ()


def _allocates(origin: ExprInFrame) -> bool:
    value = origin.node
    return value.name in _HEAP if isinstance(value, ir.Call) else getattr(value, "op", "") == "new"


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
