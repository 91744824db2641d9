"""Virtual functions in device code."""

from collections import defaultdict
from collections.abc import Iterator

from cudascope.analysis.context import Context, related_at
from cudascope.analysis.gpu.device_code import is_run_on_device
from cudascope.analysis.semantics.frames import Frame
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.model.index import Kind
from cudascope.model.location import RelatedLocation
from cudascope.program.files import HOST, HOST_DEVICE, Symbol
from cudascope.rules.framework.check import check
from cudascope.rules.framework.places import name_of

VIRTUAL = Rule(
    id="device-virtual",
    category="device-language",
    title="Virtual function in device code",
    explanation=(
        "A virtual call goes through a table of device function pointers, which SYCL 2020, Metal "
        "and the shader languages don't have. The class hierarchy becomes a tag and a switch."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example(
            "struct Shape { __device__ virtual float area() const = 0; };\n"
            "__global__ void measure(Shape **all, float *out) { *out = all[0]->area(); }\n"
        ),
    ),
    quiet=(Example("struct Layer { virtual void forward() = 0; };\n"),),
)


@check(VIRTUAL)
def virtual_functions(context: Context) -> Iterator[Hazard]:
    """One hazard for a hierarchy, at the first virtual function of its base class."""
    program = context.program
    hierarchies: dict[Symbol, list[tuple[int, Symbol]]] = defaultdict(list)
    for method in program.mentions.of(["virtual", "override"]):
        words = method.definition.header.split()
        is_virtual = "virtual" in words or "override" in words
        if is_virtual and program.specifiers.space(method) != HOST and context.is_analysed(method):
            for owner in program.names.owners(method)[:1]:
                lineage = program.names.lineage(owner)
                hierarchies[lineage[-1]].append((len(lineage), method))
    for base, found in hierarchies.items():
        found.sort(key=lambda each: (each[0], each[1].name.startswith("~"), each[1].id))
        methods = [method for _, method in found]
        calls = list(_virtual_calls(context, base, {method.name for method in methods}))
        # Skip pure virtual functions that nobody calls: they only block instantiation.
        if calls or any(method.kind is Kind.FUNCTION for method in methods):
            yield _hierarchy(context, base, methods, calls)


def _hierarchy(
    context: Context, base: Symbol, methods: list[Symbol], calls: list[tuple[ir.Call, Frame]]
) -> Hazard:
    first, *others = methods
    related = [related_at(frame, call, "a virtual call") for call, frame in calls]
    related += [RelatedLocation(each.location, f"`{each.qualified}`") for each in others]
    is_host_too = all(context.program.specifiers.space(m) == HOST_DEVICE for m in methods)
    return context.hazard(
        VIRTUAL,
        first,
        name_of(first),
        f"`{first.qualified}` is a virtual function on the device.",
        mask=context.conditions.device,
        subject=base.name,
        related=related,
        holders=[base, *methods, *(frame.symbol for _, frame in calls)],
        confidence=Confidence.LOW if is_host_too and not calls else None,
    )


def _virtual_calls(
    context: Context, base: Symbol, names: set[str]
) -> Iterator[tuple[ir.Call, Frame]]:
    program = context.program
    near = program.includes.around[base.file] | program.includes.below[base.file]
    for symbol in context.symbols(names):
        if near & symbol.file.bit and is_run_on_device(context, symbol):
            frame = context.resolver.frame(symbol)
            for call in frame.body.all(ir.Call):
                if call.name in names and isinstance(call.callee, ir.Member):
                    classes = context.resolver.classes_of_value(call.callee.base, frame)
                    if any(base in program.names.lineage(kind) for kind in classes):
                        yield call, frame
