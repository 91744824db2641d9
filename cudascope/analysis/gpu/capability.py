"""Finds where host code reads the compute capability, and every expression that then holds it."""

from collections.abc import Iterator

from cudascope.analysis.kernel_context import KernelContext
from cudascope.analysis.semantics import def_use
from cudascope.analysis.semantics.frames import ExprInFrame, Frame
from cudascope.model import ir
from cudascope.model.index import Kind
from cudascope.program.body import without_address

_ATTRIBUTES = ("cudaDevAttrComputeCapabilityMajor", "CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR")
_QUERY = "cuDeviceComputeCapability"
_PROPERTIES = ("cudaDeviceProp", "getCurrentDeviceProperties", "getDeviceProperties")
_ARITHMETIC = ("+", "*", "/", "<<", "|")


def capability_reads(context: KernelContext) -> Iterator[tuple[ExprInFrame, list[ExprInFrame]]]:
    """Each read of the major version, with the expressions that hold it or a number made of it."""
    for source, places in _sources(context):
        yield source, def_use.destinations(context.resolver, places, _ARITHMETIC)


def _sources(context: KernelContext) -> Iterator[tuple[ExprInFrame, list[ExprInFrame]]]:
    """Each read of the major version, with the expressions that then hold it."""
    resolver = context.resolver
    for symbol in context.program.mentions.exactly(".major"):
        if symbol.kind in (Kind.FUNCTION, Kind.MACRO) and context.is_analysed(symbol):
            frame = resolver.frame(symbol)
            for member in frame.body.all(ir.Member):
                if member.field == "major" and _is_properties(context, member.base, frame):
                    yield ExprInFrame(member, frame), [ExprInFrame(member, frame)]
    for frame in context.frames([*_ATTRIBUTES, _QUERY]):
        for call in frame.body.all(ir.Call):
            given = (*call.args, *getattr(call.callee, "args", ()))
            names = {arg.id for arg in given if isinstance(arg, ir.Name)}
            if call.name == _QUERY or names.intersection(_ATTRIBUTES):
                is_out = call.name in (_QUERY, "cudaDeviceGetAttribute", "cuDeviceGetAttribute")
                outs = [a for a in call.args[:1] if is_out or without_address(a) is not a]
                reads = [
                    r for a in outs for r in def_use.reads_of(resolver, without_address(a), frame)
                ]
                yield ExprInFrame(call, frame), reads if outs else [ExprInFrame(call, frame)]


def _is_properties(context: KernelContext, node: ir.Node, frame: Frame) -> bool:
    if any(kind.name in _PROPERTIES for kind in context.types.of(node, frame, merge_callers=True)):
        return True
    # A container of them, or the result of a framework's getter.
    for value, scope in context.all_origins.trail(node, frame):
        names = [each for each in ir.walk(_head(value)) if isinstance(each, ir.Name)]
        written = ir.walk(*names, *(_head(e) for name in names for e in scope.body.binding(name)))
        if any(isinstance(each, ir.Name) and each.id in _PROPERTIES for each in written):
            return True
    return False


def _head(node: ir.Node) -> ir.Node:
    """What says a value's type. A function that is given the properties returns something else."""
    if isinstance(node, ir.Decl):
        return _head(node.value) if node.value and node.type.name.id == "auto" else node.type
    return node.callee if isinstance(node, ir.Call) else node
