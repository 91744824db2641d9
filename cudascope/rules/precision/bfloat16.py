"""The bfloat16 type."""

from collections import defaultdict
from collections.abc import Iterator

from cudascope.analysis.context import Context, related_at
from cudascope.analysis.semantics.shims import native_mask
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.program.files import File, Symbol
from cudascope.rules.framework.check import check

BFLOAT16 = Rule(
    id="bfloat16",
    category="precision",
    title="The bfloat16 type",
    explanation=(
        "Targets spell bfloat16 in their own ways, and some lack it or can't shuffle it. Each "
        "file is reported once for each spelling."
    ),
    confidence=Confidence.HIGH,
    fires=(Example("__global__ void copy(__nv_bfloat16 *v) { v[0] = v[1]; }\n"),),
    quiet=(Example("__global__ void scale(float *v) { v[threadIdx.x] *= 0.1f; }\n"),),
)

_BFLOAT16 = ("__nv_bfloat16", "nv_bfloat16")


@check(BFLOAT16)
def bfloat16_types(context: Context) -> Iterator[Hazard]:
    for word in _BFLOAT16:
        by_file: dict[File, list[Symbol]] = defaultdict(list)
        for symbol in context.symbols([word, f"{word}2"]):
            by_file[symbol.file].append(symbol)
        for symbols in by_file.values():
            frames = map(context.resolver.frame, symbols)
            uses = [
                (name, frame, mask)
                for frame in frames
                for name in (frame.body.named(word) or frame.body.named(f"{word}2"))[:1]
                if (mask := native_mask(context.resolver, name, frame))
            ]
            for name, frame, mask in uses[:1]:
                yield context.hazard(
                    BFLOAT16,
                    frame,
                    name,
                    f"This file uses `{word}`.",
                    mask=mask,
                    subject=word,
                    facts={"name": word},
                    related=[
                        related_at(scope, each, "used here too") for each, scope, _ in uses[1:]
                    ],
                    holders=symbols,
                )
