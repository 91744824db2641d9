"""Copies between host and device."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from cudascope.analysis.context import Context
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.model.location import RelatedLocation
from cudascope.program.files import Symbol
from cudascope.rules.framework.check import check

STAGED_COPY = Rule(
    id="staged-copy",
    category="transfer",
    title="Copy between host and device",
    explanation=(
        "The program keeps two copies of its data and moves it across by hand. On a discrete GPU "
        "that carries over. Where memory is unified, as on Apple silicon, the copy is waste, and "
        "removing it also removes the ordering that it gave. A copy is linked to the kernels that "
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


class _Linked(NamedTuple):
    kernels: list[Symbol]
    names: list[str]
    holders: tuple[int, ...]


@check(STAGED_COPY)
def staged_copies(context: Context) -> Iterator[Hazard]:
    transfers = context.transfers
    # Copies share their dict of kernels, which may be long, so each dict is read once.
    read: dict[object, _Linked] = {}
    for location, copy in transfers.copies.items():
        tied = transfers.kernels.get(location)
        if (key := (id(tied), copy.symbol)) not in read:
            read[key] = _linked(copy.symbol, [kernel.symbol for kernel in tied or ()])
        kernels, names, holders = read[key]
        what = f"`{copy.buffer}`" if copy.buffer else "A buffer"
        what = f"One value of {what}" if copy.scalar and copy.buffer else what
        way = "to the device" if copy.to_device else "back to the host"
        more = f" and {len(names) - 3} more" if len(names) > 3 else ""
        link = ", for" if copy.to_device else "; its buffer is used by"
        users = f"{link} {', '.join(names[:3])}{more}" if names else ""
        hazard = context.hazard(
            STAGED_COPY,
            copy.symbol,
            ir.Block(copy.at, copy.end, ()),
            f"{what} is copied {way}{users}.",
            facts={
                "direction": "to-device" if copy.to_device else "to-host",
                "scalar": copy.scalar,
                "linked": bool(kernels),
            },
            related=[RelatedLocation(k.location, "linked kernel") for k in kernels[:_MAX_RELATED]],
        )
        yield replace(hazard, holders=holders)


def _linked(host: Symbol, kernels: list[Symbol]) -> _Linked:
    names = list(dict.fromkeys(f"`{kernel.name}`" for kernel in kernels))
    return _Linked(kernels, names, tuple(dict.fromkeys(each.id for each in (host, *kernels))))
