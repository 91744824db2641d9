"""What a host function next does with the contents of a device buffer."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from cudascope.analysis.kernel_context import KernelContext
from cudascope.analysis.semantics.frames import Frame
from cudascope.analysis.semantics.provenance import spelled
from cudascope.model import ir, limits
from cudascope.model.index import MACRO
from cudascope.program.body import Body, root_name
from cudascope.program.walks import closure

#: The position of the buffer that a call reads. It overwrites or frees any other.
_READS = {"cudaMemcpy": 1, "cudaMemcpyAsync": 1}
_READS |= {f"cufftExec{kind}": 1 for kind in ("R2C", "D2Z", "C2R", "Z2D", "C2C", "Z2Z")}
_ACCUMULATORS = frozenset({"atomicAdd", "atomicSub", "atomicInc", "atomicOr"})


class Use(Enum):
    #: Anything that may replace the contents, and anything that isn't understood.
    OTHER = auto()
    READ = auto()
    #: A kernel adds to the contents, and never sets them.
    ACCUMULATED = auto()


class _Mention(NamedTuple):
    """An expression that points into the buffer, or that is one of its elements."""

    node: ir.Node
    frame: Frame
    is_element: bool = False


def is_same_buffer(context: KernelContext, frame: Frame, one: ir.Node, other: ir.Node) -> bool:
    mine, theirs = (context.buffers.paths(each, frame) for each in (one, other))
    return any(a.overlaps(b) for a in mine for b in theirs)


def next_use(
    context: KernelContext, frame: Frame, buffer: ir.Node, after: ir.Node
) -> tuple[Use, ir.Node]:
    """The use at the next mention of a buffer, with the call or the launch that makes it."""
    body, root = frame.body, root_name(buffer)

    def aliases(name: ir.Name) -> list[ir.Name]:
        holder = _holder(body, _whole(body, name))
        return body.uses(holder) if holder else []

    roots = {path.root.name for path in context.buffers.paths(buffer, frame)}
    own = (name for word in sorted(roots | {root.id} if root else ()) for name in body.named(word))
    names = closure(frame.symbol, own, aliases)
    for name in sorted((each for each in names if each.at >= after.end), key=lambda n: n.at):
        node = _whole(body, name)
        if _holder(body, node) or _in_other_branch(body, after, name):
            continue
        if is_same_buffer(context, frame, node, buffer):
            mention = _widened(_Mention(node, frame))
            user = body.parents.get(mention.node)
            if isinstance(user, ir.Call | ir.Launch):
                return _all_uses(context, mention), user
            break
    return Use.OTHER, after


def _whole(body: Body, name: ir.Name) -> ir.Node:
    """`(T *)a.b` for `a`."""
    node: ir.Node = name
    while isinstance(parent := body.parents.get(node), ir.Member | ir.Cast):
        node = parent
    return node


def _holder(body: Body, node: ir.Node) -> ir.Decl | None:
    parent = body.parents.get(node)
    return parent if isinstance(parent, ir.Decl) and parent.value is node else None


def _in_other_branch(body: Body, first: ir.Node, second: ir.Node) -> bool:
    for branch in body.ancestors(first):
        if isinstance(branch, ir.If) and first.at < branch.then.end:
            rest = branch.then if branch.keyword == "switch" else branch.otherwise
            if rest and rest.at <= second.at < rest.end:
                return True
    return False


def _all_uses(context: KernelContext, start: _Mention) -> Use:
    """What becomes of a pointer, in every helper and kernel that it is passed to."""
    uses = set()

    def onward(mention: _Mention) -> Iterator[_Mention]:
        for each in _outcomes(context, mention) if Use.OTHER not in uses else ():
            if isinstance(each, Use):
                uses.add(each)
            else:
                yield _widened(each)

    if len(list(closure(start.frame.symbol, [start], onward))) > limits.WALK_STEPS:
        return Use.OTHER
    return next((use for use in (Use.OTHER, Use.ACCUMULATED, Use.READ) if use in uses), Use.OTHER)


def _widened(mention: _Mention) -> _Mention:
    """The largest expression around a mention that still points into the buffer, or is in it."""
    node, frame, is_element = mention
    for parent in frame.body.ancestors(node):
        match parent:
            case ir.Index(base=base) | ir.Member(base=base) | ir.Unary(op="*", operand=base):
                if base is not node:
                    break
                is_element = True
            case ir.Unary(op="&") if is_element:
                is_element = False
            case ir.Cast() | ir.Binary(op="+" | "-") if not is_element:
                pass
            case _:
                break
        node = parent
    return _Mention(node, frame, is_element)


def _outcomes(context: KernelContext, mention: _Mention) -> Iterator[Use | _Mention]:
    node, frame, is_element = mention
    holder = frame.body.parents.get(node)
    if isinstance(holder, ir.Assign) and holder.target is node:
        yield Use.ACCUMULATED if is_element and _adds(holder) else Use.OTHER
    elif isinstance(holder, ir.Decl):
        yield from _bound(holder, frame, is_element)
    elif isinstance(holder, ir.Call | ir.Launch) and node in holder.args:
        position = holder.args.index(node)
        name = holder.name if isinstance(holder, ir.Call) else ""
        if not is_element and (name in _READS or name in _ACCUMULATORS):
            is_target = name in _ACCUMULATORS and position == 0
            is_read = _READS.get(name) == position
            yield Use.ACCUMULATED if is_target else Use.READ if is_read else Use.OTHER
            return
        entered = context.resolver.entered(holder, frame)
        params = [(p, e) for e in entered for p in e.body.code.params[position : position + 1]]
        yield from () if params else (Use.OTHER,)
        yield from (each for param in params for each in _bound(*param, is_element))
    else:
        # A method may write to its object.
        is_object = isinstance(holder, ir.Call) or node is frame.body.value
        yield Use.READ if is_element and not is_object else Use.OTHER


def _bound(holder: ir.Decl, frame: Frame, is_element: bool) -> Iterator[Use | _Mention]:
    """What follows from giving the pointer or the element to a local or a parameter."""
    is_copy = is_element and "&" not in holder.type.words and frame.symbol.kind is not MACRO
    is_input = "const" in holder.type.words and isinstance(frame.site, ir.Launch)
    if is_copy or (is_input and holder in frame.body.code.params):
        yield Use.READ
    else:
        yield from (_Mention(use, frame, is_element) for use in frame.body.uses(holder))


def _adds(store: ir.Assign) -> bool:
    match store:
        case ir.Assign(op="=", value=ir.Binary(op="+" | "-", left=left)):
            return spelled(left) == spelled(store.target)
    return store.op in ("+=", "-=")
