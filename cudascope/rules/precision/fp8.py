"""FP8 values, whose encoding differs between vendors."""

import re
from collections import defaultdict
from collections.abc import Iterator

from cudascope.analysis.apis.uses import ApiReference
from cudascope.analysis.context import Context, related_at
from cudascope.analysis.semantics.frames import Frame
from cudascope.analysis.semantics.resolver import is_value
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.program.files import Symbol
from cudascope.program.walks import closure
from cudascope.rules.framework.check import check
from cudascope.rules.framework.merging import one_per_line

FP8 = Rule(
    id="fp8-encoding",
    category="precision",
    title="FP8 values in NVIDIA's encoding",
    explanation=(
        "There are two FP8 encodings. NVIDIA's E4M3 reaches 448, while the FNUZ form on AMD's "
        "CDNA3 has another bias and ends at 240. Scales that assume one overflow in the other, "
        "and stored bytes are read as other numbers. Code that shows neither the limit nor the "
        "bytes writes and reads in one encoding, and only needs its range checked."
    ),
    confidence=Confidence.MEDIUM,
    fires=(
        Example("__global__ void pack(__nv_fp8_e4m3 *q, float v) { *q = __nv_fp8_e4m3(v); }\n"),
    ),
    quiet=(Example("__global__ void scale(float *v) { v[threadIdx.x] *= 0.1f; }\n"),),
)

#: The largest E4M3 value in NVIDIA's encoding. E5M2 ends at the same value in both.
_E4M3_MAX = 448
_E4M3_MAX_SPELLINGS = ("448", "448f", "448F")
_FP8_NAME = re.compile(r"fp?8|e4m3|e5m2", re.IGNORECASE)
_ENCODERS = re.compile(r"__nv_cvt_\w+_to_fp8")
_DECODERS = re.compile(r"__nv_cvt_fp8\w*_to_")


@check(FP8)
def fp8_encodings(context: Context) -> Iterator[Hazard]:
    """One hazard for each definition, and for each set of targets that compiles a part of it."""
    uses: dict[tuple[Symbol, int], list[ApiReference]] = defaultdict(list)
    for use in context.apis.where(lambda api: api.topic == "fp8"):
        symbol = use.frame.symbol
        uses[symbol, use.mask & context.program.compiled(symbol, use.name.at)].append(use)
    limited = _with_limit(context) if uses else set()
    for (symbol, mask), found in uses.items():
        first = found[0]
        frame, name = first.frame, first.name
        limits = (n for n in frame.body.all(ir.Number) if n.value == _E4M3_MAX)
        related = [related_at(frame, each, "the largest value of this encoding") for each in limits]
        related += [related_at(frame, use.name, f"`{use.name.id}`") for use in found]
        yield context.hazard(
            FP8,
            frame,
            name,
            f"`{name.id}` is FP8 in NVIDIA's encoding.",
            mask=mask,
            facts={"name": name.id, "exposed": symbol in limited or _shows_bytes(context, frame)},
            related=one_per_line(related, symbol.locate(name.at, name.end)),
        )


def _with_limit(context: Context) -> set[Symbol]:
    """The code that holds the encoding's largest value, or names a constant or helper that does."""
    program = context.program

    def users(holder: Symbol) -> list[Symbol]:
        is_helper = holder in holders and holder not in program.kernel_of
        return program.users([holder]) if is_helper or is_value(holder) else []

    holders = dict.fromkeys(program.mentions.of(_E4M3_MAX_SPELLINGS))
    return set(closure(next(iter(holders)), holders, users)) if holders else set()


def _shows_bytes(context: Context, frame: Frame) -> bool:
    """Whether code handles raw FP8 bytes that another encoding may have made, or may read.

    Bytes that a file only reads were made elsewhere. Bytes that it only makes count if a kernel
    writes them out, or if the file has a conversion of its own too.
    """
    body, symbols = frame.body, frame.symbol.file.symbols
    stored = {store.target for store in body.all(ir.Assign)}
    raw = {member in stored for member in body.all(ir.Member) if member.field == "__x"}
    texts = [each.definition.mentions for each in symbols]
    own = frame.symbol.definition.mentions
    reads = raw == {True} or bool(_DECODERS.search(own) and not any(map(_ENCODERS.search, texts)))
    makes = raw == {False} or bool(_ENCODERS.search(own) and not any(map(_DECODERS.search, texts)))
    is_kernel = frame.symbol in context.program.kernel_numbers
    return reads or (makes and (is_kernel or any(_converts_by_hand(context, s) for s in symbols)))


def _converts_by_hand(context: Context, symbol: Symbol) -> bool:
    """Whether code that is named for FP8 shifts bits itself, without NVIDIA's conversions."""
    if not _FP8_NAME.search(symbol.name) or "__nv_" in symbol.definition.mentions:
        return False
    nodes = context.program.peek(symbol).nodes
    return any(isinstance(n, ir.Binary | ir.Assign) and n.op in (">>", ">>=") for n in nodes)
