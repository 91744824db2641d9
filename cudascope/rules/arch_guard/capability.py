"""Run-time tests of the compute capability."""

from collections.abc import Iterator

from cudascope.analysis.context import Context, related_at
from cudascope.analysis.gpu.capability import capability_reads
from cudascope.analysis.launches import dispatch
from cudascope.analysis.semantics.frames import ExprInFrame, Frame
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.rules.framework.check import check
from cudascope.rules.framework.repeats import first_on_each_line

CAPABILITY_TEST = Rule(
    id="capability-test",
    category="arch-guard",
    title="A branch on the compute capability",
    explanation=(
        "The compute capability numbers NVIDIA's generations. Other vendors fill the same field "
        "with numbers of their own, so the test still runs and picks a path by accident: an AMD "
        "MI200 reports 9.0, and passes for a Hopper. That goes wrong where the test picks which "
        "kernels run. One that only picks a tuning value or a message, that refuses to run, or "
        "that every current NVIDIA GPU passes, is a routine edit. So is one whose use "
        "can't be seen, once that use is checked."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example(
            "bool has_clusters() {\n"
            "  cudaDeviceProp device;\n"
            "  cudaGetDeviceProperties(&device, 0);\n"
            "  return device.major * 10 + device.minor >= 90;\n"
            "}\n"
        ),
        Example(
            "import torch\n\nHAS_FP8 = torch.cuda.get_device_capability() >= (8, 9)\n", "ops.py"
        ),
    ),
    quiet=(
        Example(
            "void describe(const cudaDeviceProp &device) {\n"
            '  printf("%d.%d\\n", device.major, device.minor);\n'
            "}\n"
        ),
        Example(
            "struct Version { int major, minor; };\n"
            "bool is_recent(Version file) { return file.major >= 9; }\n"
        ),
    ),
)

_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
#: Volta: tensor cores are the first feature behind such a test that other vendors may lack.
_FIRST_RECENT = 7
#: What a device emulator once reported, and more than any real capability.
_EMULATOR = 9999
_BY_VENDOR = "vendor"
_PYTHON_PICKS = {
    "capability": dispatch.UNSEEN,
    "capability-check": dispatch.REFUSAL,
    "capability-dispatch": dispatch.KERNELS,
}
_MESSAGE = "This test takes the device's version for an NVIDIA compute capability."


@check(CAPABILITY_TEST)
def capability_tests(context: Context) -> Iterator[Hazard]:
    # A range is two tests on one line. Keep the one that still tells current GPUs apart.
    found = (*_in_python(context), *_in_cpp(context))
    return first_on_each_line(sorted(found, key=lambda each: bool(each.facts["dated"])))


def _in_cpp(context: Context) -> Iterator[Hazard]:
    seen: set[tuple[ir.Node, int]] = set()
    for source, places in capability_reads(context):
        where = context.conditions.both_passes(
            context.program.compiled(source.frame.symbol, source.node.at)
        )
        if not where & context.conditions.cuda:
            # A port's own code, which knows what the number means there.
            continue
        reached = dict.fromkeys(places)
        is_ported = any(_tells_vendors_apart(context, place) for place in reached)
        for node, frame in reached:
            test = frame.body.parents.get(node)
            if test is None or (test, where) in seen or not context.is_analysed(frame.symbol):
                continue
            bounds = _bounds(context, test, node, frame, reached)
            if bounds is not None:
                seen.add((test, where))
                place = ExprInFrame(node if isinstance(test, ir.If) else test, frame)
                yield context.hazard(
                    CAPABILITY_TEST,
                    frame,
                    place.node,
                    _MESSAGE,
                    mask=where,
                    facts={
                        "dated": bool(bounds) and all(map(_is_dated, bounds)),
                        "picks": _BY_VENDOR if is_ported else dispatch.picked_by(context, place),
                    },
                    related=[related_at(source.frame, source.node, "the capability is read here")],
                    confidence=None if bounds else Confidence.MEDIUM,
                )


def _in_python(context: Context) -> Iterator[Hazard]:
    for file, note, targets in context.builds.notes(*_PYTHON_PICKS):
        yield context.hazard_in_file(
            CAPABILITY_TEST,
            file,
            note.at,
            note.end,
            _MESSAGE,
            targets=targets,
            subject=file.path.rpartition("/")[2],
            cause=file.path,
            facts={
                "dated": bool(note.value) and _is_dated(int(note.value)),
                "picks": _PYTHON_PICKS[note.kind],
            },
        )


def _bounds(
    context: Context, test: ir.Node, node: ir.Node, frame: Frame, reached: dict[ExprInFrame, None]
) -> list[float] | None:
    """The numbers that a test compares the capability with, or None if it is no such test."""
    if isinstance(test, ir.If):
        return [] if test.keyword == "switch" and test.test is node else None
    if not isinstance(test, ir.Binary) or test.op not in _COMPARISONS:
        return None
    other = test.right if test.left is node else test.left
    if ExprInFrame(other, frame) in reached or getattr(other, "field", "") == "major":
        # The test compares two devices, as in a search for the newest.
        return None
    values = context.values.on_cuda(other, frame, merge_callers=True)
    known = [value for value in values if value is not None]
    if test.op == "!=" and None in values:
        # The test only checks that two places agree on the capability.
        return None
    if known and min(known) > _EMULATOR:
        # Such a bound is the project's own number for another vendor.
        return None
    return [] if None in values else known


def _tells_vendors_apart(context: Context, place: ExprInFrame) -> bool:
    """Whether the project numbers other vendors' devices itself, far above NVIDIA's."""
    node, frame = place
    test = frame.body.parents.get(node)
    if not isinstance(test, ir.Binary) or test.op not in _COMPARISONS:
        return False
    bound = context.values.exact(test.right if test.left is node else test.left, frame)
    return bound is not None and bound > _EMULATOR


def _is_dated(bound: float) -> bool:
    """Whether every current NVIDIA GPU is past a bound, which may be written as 6, 60 or 600."""
    major = bound if bound < 13 else bound / 10 if bound < 130 else bound / 100
    return major < _FIRST_RECENT or bound == _EMULATOR
