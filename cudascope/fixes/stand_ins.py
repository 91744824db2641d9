"""Fixes for the names that HIP lacks, or has for other arguments. The header stands in."""

from msgspec.structs import replace

from cudascope.fixes.header import parts, renamed
from cudascope.fixes.source import NoFixError
from cudascope.fixes.warps.calls import extent
from cudascope.fixes.workbench import Draft, Fixer, Workbench
from cudascope.model import ir
from cudascope.model.fix import is_compat_header
from cudascope.model.grammars import grammar
from cudascope.model.hazard import Hazard

_VERSIONS = {"CUDART_VERSION": "COMPAT_RUNTIME_VERSION", "CUDA_VERSION": "COMPAT_DRIVER_VERSION"}
_SMALL_FLOATS = ("half", "bfloat16")


def missing_name(bench: Workbench, hazard: Hazard, draft: Draft) -> None:
    """The header defines CUDA's own name on AMD, so the code stays as it is."""
    name = str(hazard.facts.get("name") or hazard.facts.get("attribute"))
    if name not in parts():
        raise NoFixError
    own = (each for each in bench.program.named(name) if not is_compat_header(each.file.path))
    if renamed(name) in parts() and any(own):
        # A macro would rewrite the project's overloads of the name too.
        _rename(bench, hazard, bench.node(hazard, ir.Name)[2], renamed(name), draft)
        return
    # Where a macro writes the code, an include in the macro's file serves as well.
    is_stamped = bench.program.symbol(hazard.holders[0]).expansion
    spelled = replace(hazard, span=replace(hazard.span, is_literal=True)) if is_stamped else hazard
    draft.need(bench.place(spelled), hazard.span.start, name)
    draft.title = "Define on AMD what HIP lacks"


def missing_overload(bench: Workbench, hazard: Hazard, draft: Draft) -> None:
    source, _, call = bench.node(hazard, ir.Call)
    name, count = str(hazard.facts["name"]), len(call.args)
    if call.name != name:
        raise NoFixError(f"`{name}` is called through a macro")
    if (name, count) in (("cudaEventCreate", 2), ("cudaGraphInstantiate", 3)):
        draft.edits.append(source.insert(call.callee.end, "WithFlags"))
        draft.title = "Call the form that takes flags, as CUDA's overload does"
    elif (name, count) == ("cudaGraphInstantiate", 2):
        draft.edits.append(source.insert(call.callee.end, "WithFlags"))
        draft.edits.append(source.insert(call.end - 1, ", 0"))
        draft.title = "Call the form that takes flags, as CUDA's overload does"
    elif (name, count) == ("cudaGraphInstantiateWithFlags", 2):
        draft.edits.append(source.insert(call.end - 1, ", 0"))
        draft.title = "Pass the default argument"
    elif hazard.facts["operand"] == "kernel":
        positions = grammar("dialect")["overloaded"].items()
        kernel = next(call.args[int(at)] for at, names in positions if name in names)
        draft.edits += source.wrap(*extent(source, kernel), "(const void *)(")
        draft.title = "Cast the kernel, as CUDA's overload does"
    elif name == "cudaHostGetDevicePointer":
        draft.edits += source.wrap(*extent(source, call.args[0]), "(void **)(")
        draft.title = "Cast the pointer, as CUDA's overload does"
    else:
        _rename(bench, hazard, call.callee, renamed(name), draft)


def host_math(bench: Workbench, hazard: Hazard, draft: Draft) -> None:
    name = bench.node(hazard, ir.Name)[2]
    _rename(bench, hazard, name, renamed(name.id), draft)


def atomic(bench: Workbench, hazard: Hazard, draft: Draft) -> None:
    if hazard.facts["scope"] == "block" and hazard.facts["type"] not in ("half", "vector"):
        missing_name(bench, hazard, draft)
        return
    _, symbol, call = bench.node(hazard, ir.Call)
    if call.name != "atomicAdd" or hazard.facts["type"] not in ("half", "vector"):
        raise NoFixError
    operands = bench.context.types.of(
        call.args[0], bench.context.resolver.frame(symbol), merge_callers=True
    )
    if hazard.facts["type"] == "vector" and not all(
        any(word in each.name for word in _SMALL_FLOATS) for each in operands
    ):
        raise NoFixError
    _rename(bench, hazard, call.callee, "compat_atomic_add", draft)


def version_macro(bench: Workbench, hazard: Hazard, draft: Draft) -> None:
    source, symbol, name = bench.node(hazard, ir.Name)
    if name.id not in _VERSIONS:
        raise NoFixError
    if any(each in hazard.condition for each in _VERSIONS):
        # Such a branch mostly prints that the toolkit is too old, and gives up.
        raise NoFixError("HIP takes the branch for an old toolkit here")
    draft.swap(source, name.at, name.end, _VERSIONS[name.id])
    draft.title = "Use HIP's version on AMD"
    around = bench.program.peek(symbol).ancestors(name)
    is_printed = any(
        (isinstance(each, ir.Call) and "print" in each.name.lower())
        or (isinstance(each, ir.Binary) and each.op == "<<")
        for each in around
    )
    if not is_printed:
        draft.reviews.append("HIP's version numbers aren't CUDA's. Check what this does with one.")


def _rename(bench: Workbench, hazard: Hazard, callee: ir.Node, name: str, draft: Draft) -> None:
    if name not in parts() or not isinstance(callee, ir.Name) or callee.owner or callee.args:
        raise NoFixError
    draft.swap(bench.place(hazard), callee.at, callee.end, name)
    draft.title = f"Call `{name}`, which is `{callee.id}` for nvcc"


FIXERS: dict[str, Fixer] = {
    "unsupported-api": missing_name,
    "cooperative-group": missing_name,
    "nvidia-attribute": missing_name,
    "missing-overload": missing_overload,
    "host-math": host_math,
    "atomic-operation": atomic,
    "toolkit-macro-in-code": version_macro,
}
