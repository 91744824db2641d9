"""Textures and surfaces."""

from collections.abc import Iterator

from cudascope.analysis.apis.uses import ApiReference
from cudascope.analysis.context import Context
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.model.index import Kind
from cudascope.program.files import Symbol
from cudascope.rules.framework.api_hazards import at_use, calls_first
from cudascope.rules.framework.check import check
from cudascope.rules.framework.repeats import fold

TEXTURE = Rule(
    id="texture",
    category="texture",
    title="Texture",
    explanation=(
        "A texture fetch has hardware do the addressing, the clamping and the filtering. Graphics "
        "APIs have the same under other names, while AMD's data-centre GPUs from CDNA3 on have no "
        "image instructions at all."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example(
            "__global__ void sample(cudaTextureObject_t image, float *out) {\n"
            "  out[threadIdx.x] = tex2D<float>(image, threadIdx.x + 0.5f, 0.5f);\n"
            "}\n"
        ),
    ),
    quiet=(
        Example(
            "__device__ float tex2D(const float *v, int x, int y) { return v[8 * y + x]; }\n"
            "__global__ void sample(const float *v, float *out) { *out = tex2D(v, 1, 2); }\n"
        ),
    ),
)
SURFACE = Rule(
    id="surface",
    category="texture",
    title="Surface",
    explanation=(
        "A surface reads and writes an array in the GPU's own image layout, with x counted in "
        "bytes. Other targets count texels, or have no image instructions."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example(
            "__global__ void clear(cudaSurfaceObject_t image) {\n"
            "  surf2Dwrite(0.f, image, threadIdx.x * 4, blockIdx.x);\n"
            "}\n"
        ),
    ),
    quiet=(Example("__global__ void clear(float *surface) { surface[threadIdx.x] = 0.f; }\n"),),
)

#: By topic, which is also the name of the old reference template.
_BY_TOPIC = {rule.id: rule for rule in (TEXTURE, SURFACE)}
#: Calls with these words are removed along with the texture, and need no finding.
_TEARDOWN = ("Destroy", "Unbind")
_LINEAR = ("cudaFilterModeLinear", "CU_TR_FILTER_MODE_LINEAR")


@check(TEXTURE, SURFACE)
def textures(context: Context) -> Iterator[Hazard]:
    uses = context.apis.where(lambda api: api.topic in _BY_TOPIC)
    working = {use.frame.symbol for use in uses if _does_work(use)}
    kept = (
        u for u in uses if _does_work(u) or (u.frame.symbol in working and "Desc" in u.api.name)
    )
    hazards = [_use(context, use) for use in calls_first(kept, "Create", "Bind")]
    hazards += (*_references(context), *_filters(context))
    return fold(context, hazards, lambda hazard: hazard.facts["side"])


def _does_work(use: ApiReference) -> bool:
    is_function = use.api.kind == "function"
    return is_function and not any(word in use.api.name for word in _TEARDOWN)


def _use(context: Context, use: ApiReference) -> Hazard:
    rule, name = _BY_TOPIC[use.api.topic], use.api.name
    if use.api.library == "device":
        message = f"`{name}` {'writes' if 'write' in name else 'reads'} a {rule.id}."
        return at_use(context, rule, use, message, facts={"side": "device"})
    message = f"`{name}` sets up a {rule.id}."
    return at_use(context, rule, use, message, facts={"side": "host"}, subject=f"{rule.id} set-up")


def _filters(context: Context) -> Iterator[Hazard]:
    """Interpolation is the part of a texture that a plain buffer doesn't give."""
    for use in context.apis.where(lambda api: api.name in _LINEAR):
        if isinstance(use.frame.body.parents.get(use.name), ir.Assign):
            message = f"`{use.api.name}` has the hardware interpolate a texture."
            facts = {"side": "host"}
            yield at_use(context, TEXTURE, use, message, facts=facts, subject="texture set-up")


def _references(context: Context) -> Iterator[Hazard]:
    """`texture<float, 2> image;`, which CUDA 12 removed."""
    for symbol in context.symbols(_BY_TOPIC):
        if symbol.kind is Kind.VARIABLE and context.is_gpu_code(symbol):
            frame = context.resolver.frame(symbol)
            for decl in frame.body.all(ir.Decl)[:1]:
                written = decl.type.name
                is_template = written.args and written.qualified in _BY_TOPIC
                if is_template and not context.resolver.resolve(written, frame).symbols:
                    yield context.hazard(
                        _BY_TOPIC[written.id],
                        frame,
                        decl,
                        f"`{decl.name}` is a {written.id} reference.",
                        subject=f"{written.id} set-up",
                        facts={"name": f"{written.id}Reference", "side": "host"},
                        confidence=None if _is_named(context, symbol) else Confidence.LOW,
                    )


def _is_named(context: Context, reference: Symbol) -> bool:
    """A reference that nothing reads or binds compiles anywhere."""
    users = context.program.mentions.among([reference.name])
    return any(user.kind in (Kind.FUNCTION, Kind.MACRO) for user in users)
