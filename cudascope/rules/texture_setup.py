"""Texture descriptions that CUDA accepts and some AMD GPUs refuse at run time."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.semantics.frames import Frame
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.program.body import root_name
from cudascope.program.files import Symbol
from cudascope.rules.framework.check import check, definitions


def _sampling(read_mode: str) -> Example:
    return Example(
        "void describe(cudaTextureDesc &texture) {\n"
        "  texture.filterMode = cudaFilterModeLinear;\n"
        f"  texture.readMode = {read_mode};\n"
        "}\n"
    )


def _rows(pitch: str) -> Example:
    return Example(
        "void describe(cudaResourceDesc &resource, int width, size_t pitch) {\n"
        f"  resource.res.pitch2D.pitchInBytes = {pitch};\n"
        "}\n"
    )


TEXTURE_SETUP = Rule(
    id="texture-setup",
    category="texture",
    title="Texture with linear filtering of floats, or with tight rows",
    explanation=(
        "Two descriptions build on HIP, and can fail when the texture is created. The MI200 series "
        "may refuse linear filtering of floats that are read as they are stored. AMD also wants "
        "the rows of a pitched texture 256 bytes apart, where NVIDIA wants 32."
    ),
    confidence=Confidence.MEDIUM,
    fires=(_sampling("cudaReadModeElementType"), _rows("width * sizeof(float)")),
    quiet=(_sampling("cudaReadModeNormalizedFloat"), _rows("pitch"), _rows("64 * sizeof(float)")),
)

_PITCH_ALIGNMENT = 256


@check(TEXTURE_SETUP, over=definitions("cudaFilterModeLinear", "pitchInBytes"))
def texture_setups(context: Context, symbol: Symbol) -> Iterator[Hazard]:
    frame = context.resolver.frame(symbol)
    stores = [each for each in frame.body.all(ir.Assign) if isinstance(each.target, ir.Member)]
    for store in stores:
        if _sets(store, "filterMode", "cudaFilterModeLinear") and _reads_elements(store, stores):
            message = "Floats are filtered linearly, and read as they are stored."
            yield context.hazard(TEXTURE_SETUP, frame, store, message, facts={"form": "filter"})
        elif _field(store) == "pitchInBytes" and _is_tight(context, frame, store.value):
            message = "The texture's pitch is the size of a row, with no padding."
            yield context.hazard(TEXTURE_SETUP, frame, store, message, facts={"form": "pitch"})


def _field(store: ir.Assign) -> str:
    return store.target.field if isinstance(store.target, ir.Member) else ""


def _sets(store: ir.Assign, field: str, value: str) -> bool:
    return _field(store) == field and isinstance(store.value, ir.Name) and store.value.id == value


def _reads_elements(filtering: ir.Assign, stores: list[ir.Assign]) -> bool:
    """Whether the nearest read mode that the same description is given is the element's type."""
    owner = getattr(root_name(filtering.target), "id", None)
    modes = [
        each
        for each in stores
        if _field(each) == "readMode" and getattr(root_name(each.target), "id", "") == owner
    ]
    nearest = min(modes, key=lambda each: abs(each.at - filtering.at), default=None)
    return nearest is not None and _sets(nearest, "readMode", "cudaReadModeElementType")


def _is_tight(context: Context, frame: Frame, pitch: ir.Node) -> bool:
    """Whether a pitch is a width times an element's size, and not known to be aligned."""
    if not isinstance(pitch, ir.Binary) or pitch.op != "*":
        return False
    sides = (pitch.left, pitch.right)
    widths = [each for each in sides if not (isinstance(each, ir.Unary) and each.op == "sizeof")]
    # A width that is called a pitch or a stride has been padded already.
    names = (getattr(each, "id", "") or getattr(each, "field", "") for each in ir.walk(*widths))
    if len(widths) != 1 or any(w in name.lower() for name in names for w in ("pitch", "stride")):
        return False
    values = context.values.of(pitch, frame)
    return not all(isinstance(each, int) and each % _PITCH_ALIGNMENT == 0 for each in values)
