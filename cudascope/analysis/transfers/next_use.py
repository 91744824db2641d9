"""What a host function next does with the contents of a device buffer."""

from enum import Enum, auto

from cudascope.analysis.kernel_context import KernelContext
from cudascope.analysis.semantics.resolver import Frame
from cudascope.model import ir
from cudascope.program.body import Body, root_name, without_casts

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


def is_same_buffer(context: KernelContext, frame: Frame, one: ir.Node, other: ir.Node) -> bool:
    mine, theirs = (context.buffers.paths(each, frame) for each in (one, other))
    return any(a.overlaps(b) for a in mine for b in theirs)


def next_use(
    context: KernelContext, frame: Frame, buffer: ir.Node, after: ir.Node
) -> tuple[Use, ir.Node]:
    """The use at the next mention of a buffer, with the call or the launch that makes it."""
    body, root = frame.body, root_name(buffer)
    names = body.named(root.id) if root else []
    for name in sorted((each for each in names if each.at >= after.end), key=lambda n: n.at):
        if _in_other_branch(body, after, name):
            continue
        argument: ir.Node = name
        while isinstance(parent := body.parents.get(argument), ir.Member | ir.Cast):
            argument = parent
        if not is_same_buffer(context, frame, argument, buffer):
            continue
        if isinstance(parent, ir.Launch) and argument in parent.args:
            return _in_kernel(context, frame, parent, parent.args.index(argument)), parent
        if isinstance(parent, ir.Call) and argument in parent.args:
            is_read = _READS.get(parent.name) == parent.args.index(argument)
            return Use.READ if is_read else Use.OTHER, parent
        break
    return Use.OTHER, after


def _in_other_branch(body: Body, first: ir.Node, second: ir.Node) -> bool:
    for branch in body.ancestors(first):
        if isinstance(branch, ir.If) and first.at < branch.then.end:
            rest = branch.then if branch.keyword == "switch" else branch.otherwise
            if rest and rest.at <= second.at < rest.end:
                return True
    return False


def _in_kernel(context: KernelContext, frame: Frame, launch: ir.Launch, position: int) -> Use:
    callee = launch.callee
    kernels = context.resolver.resolve(callee, frame).symbols if isinstance(callee, ir.Name) else ()
    uses = set()
    for kernel in (each for each in kernels if each in context.program.kernel_of):
        body = context.program.body(kernel)
        for param in body.code.params[position : position + 1]:
            is_const = "const" in param.type.words
            uses |= {Use.READ if is_const else _of(body, name) for name in body.uses(param)}
    if not uses or Use.OTHER in uses:
        return Use.OTHER
    return Use.ACCUMULATED if Use.ACCUMULATED in uses else Use.READ


def _of(body: Body, pointer: ir.Name) -> Use:
    """One mention of a pointer in a kernel."""
    node: ir.Node = pointer
    for parent in body.ancestors(pointer):
        is_step = isinstance(parent, ir.Index | ir.Member) and parent.base is node
        if not is_step and not (isinstance(parent, ir.Unary) and parent.op == "*"):
            break
        node = parent
    holder = body.parents.get(node)
    if isinstance(holder, ir.Assign) and holder.target is node:
        return Use.ACCUMULATED if holder.op in ("+=", "-=") and node is not pointer else Use.OTHER
    is_lent = isinstance(holder, ir.Unary) and holder.op == "&"
    if node is not pointer and not is_lent:
        # A callee or a reference may write to the element that it is given.
        is_bound = isinstance(holder, ir.Decl) and "&" in holder.type.words
        return Use.OTHER if is_bound or isinstance(holder, ir.Call) else Use.READ
    call = next((each for each in body.ancestors(pointer) if isinstance(each, ir.Call)), None)
    target = without_casts(call.args[0]) if call and call.args else None
    is_target = target is not None and target.at <= pointer.at < target.end
    return Use.ACCUMULATED if call and call.name in _ACCUMULATORS and is_target else Use.OTHER
