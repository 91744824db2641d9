"""Copies between host and device."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.model.location import RelatedLocation
from cudascope.rules.framework.check import check

STAGED_COPY = Rule(
    id="staged-copy",
    category="transfer",
    title="Copy between host and device",
    explanation=(
        "The program keeps two copies of its data and moves it across by hand. On a discrete GPU "
        "that carries over. Where memory is unified, as on Apple silicon, the copy is waste, and "
        "removing it also removes the ordering that it gave. A copy is tied to the kernels that "
        "are launched with its buffer."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example(
            "__global__ void twice(float *v) { v[threadIdx.x] *= 2; }\n"
            "void run(float *device, const float *host, int n) {\n"
            "  cudaMemcpy(device, host, n * sizeof(float), cudaMemcpyHostToDevice);\n"
            "  twice<<<1, n>>>(device);\n"
            "}\n"
        ),
    ),
    quiet=(
        Example(
            "void keep(float *a, float *b) { cudaMemcpy(a, b, 64, cudaMemcpyDeviceToDevice); }\n"
        ),
    ),
)

_MAX_RELATED = 8


@check(STAGED_COPY)
def staged_copies(context: Context) -> Iterator[Hazard]:
    transfers = context.transfers
    for location, copy in transfers.copies.items():
        kernels = list(transfers.kernels.get(location, ()))
        what = f"`{copy.buffer}`" if copy.buffer else "A buffer"
        what = f"One value of {what}" if copy.scalar and copy.buffer else what
        way = "to the device" if copy.to_device else "back to the host"
        names = list(dict.fromkeys(f"`{kernel.symbol.name}`" for kernel in kernels))
        more = f" and {len(names) - 3} more" if len(names) > 3 else ""
        link = ", for" if copy.to_device else "; its buffer is used by"
        users = f"{link} {', '.join(names[:3])}{more}" if names else ""
        yield context.hazard(
            STAGED_COPY,
            copy.symbol,
            ir.Block(copy.at, copy.end, ()),
            f"{what} is copied {way}{users}.",
            facts={
                "direction": "to-device" if copy.to_device else "to-host",
                "scalar": copy.scalar,
                "linked": bool(kernels),
            },
            related=[
                RelatedLocation(k.symbol.location, "linked kernel") for k in kernels[:_MAX_RELATED]
            ],
            holders=[kernel.symbol for kernel in kernels],
        )
