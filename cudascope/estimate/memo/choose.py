"""The rules that pick a target and its runner-up. They are published guidance, not measurement."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from cudascope.estimate.memo.ports import beside_apple, families, ports
from cudascope.estimate.notes import nothing_counted
from cudascope.model.assessment import Assessment
from cudascope.model.decision_memo import STAY, Answers, Strategy
from cudascope.model.estimate import Estimate

#: The share of kernels that must fit as they are, for tiles or directives to be the pick.
_FITS = 0.6
#: An existing port that covers this share beats starting another.
_PORTED = 0.5
_YEARS = 3
#: One layer still has tuning to keep up on each further vendor: this share of a back end's upkeep.
_LAYER_UPKEEP = 0.3


class Pick(NamedTuple):
    target: str
    reason: str


_HIP = Pick("hip", "HIP is the shortest way to AMD, and the same source still builds for NVIDIA")
_SYCL = Pick("sycl", "SYCL is the native way to Intel, and its plug-ins reach NVIDIA and AMD")
_MOLTEN = Pick("vulkan", "Vulkan reaches other vendors too, but Apple only through MoltenVK")


def choose(
    assessment: Assessment, by_family: Mapping[str, Estimate], answers: Answers
) -> tuple[Pick, Pick]:
    hardware = set(answers.hardware)
    if not by_family["hip"].from_scratch.tuned.likely:
        return Pick(STAY, nothing_counted(assessment)), _HIP
    if answers.interop == "browser" or "browser" in hardware:
        return (
            Pick("webgpu", "Only WebGPU runs compute kernels in a browser"),
            Pick(STAY, "The kernels could stay on a server, and send the browser their results"),
        )
    if hardware == {"apple"}:
        return Pick("metal", "The hardware is Apple's, and Metal is its native API"), _MOLTEN
    if answers.interop == "graphics":
        return Pick("vulkan", "Vulkan shares its buffers with a renderer on any vendor's GPU"), (
            _beside_a_renderer(hardware)
        )
    if "any" in hardware:
        return (
            Pick("vulkan", "Any driver must do, and Vulkan is in the most of them"),
            Pick("opencl", "OpenCL reaches older and embedded devices, at a lower ceiling"),
        )
    if "apple" in hardware:
        return _with_apple(strategies(by_family, answers), answers)
    return _among_vendors(by_family, answers)


def _beside_a_renderer(hardware: set[str]) -> Pick:
    if hardware == {"nvidia"}:
        return Pick(STAY, "On NVIDIA alone, CUDA can hand its buffers to the renderer")
    if "apple" in hardware:
        return Pick("metal", "Metal is native on Apple, but it is a second back end")
    return Pick("directx", "DirectX does the same if the renderer runs on Windows alone")


def _with_apple(priced: Sequence[Strategy], answers: Answers) -> tuple[Pick, Pick]:
    layer, native, _ = priced
    one_layer = Pick(layer.targets[0], "One layer serves every vendor from one set of kernels")
    back_ends = Pick("metal", "A Metal back end beside the other keeps each vendor's native speed")
    cheaper = ", and costs less over three years"
    if native.three_years <= layer.three_years:
        return Pick("metal", back_ends.reason + cheaper), one_layer
    if answers.performance == "peak":
        return back_ends, Pick(one_layer.target, one_layer.reason + cheaper)
    return Pick(one_layer.target, one_layer.reason + cheaper), back_ends


def _among_vendors(by_family: Mapping[str, Estimate], answers: Answers) -> tuple[Pick, Pick]:
    hardware = set(answers.hardware)
    native = _SYCL if "intel" in hardware else _HIP
    family = {"python": "triton", "hpc": "openmp"}.get(answers.team)
    familiar, fits = _familiar(family, by_family[family]) if family else (None, False)
    if hardware == {"nvidia"}:
        reason = (
            "No other vendor is planned, so a port would buy nothing yet. Meanwhile avoid a fixed "
            "warp width, and keep tuning constants in one place"
        )
        return Pick(STAY, reason), _HIP
    kernels = by_family[native.target].kernels.values()
    is_ported = bool(kernels) and sum(each.ported for each in kernels) >= _PORTED * len(kernels)
    if is_ported:
        native = Pick(native.target, f"{native.reason}. The code has such a port already")
    if familiar and fits:
        wanted = len(hardware) > 1 if family == "triton" else answers.performance != "peak"
        return (familiar, native) if wanted and not is_ported else (native, familiar)
    if familiar:
        native = Pick(native.target, f"{native.reason}. {familiar.reason}")
    if native.target == "sycl":
        return native, Pick("opencl", "OpenCL runs on the same vendors, with more to write")
    return native, Pick("sycl", "SYCL would add Intel, for a larger rewrite")


def _familiar(family: str, estimate: Estimate) -> tuple[Pick, bool]:
    """The target in the team's own idiom, and whether enough kernels have its shape."""
    total = len(estimate.kernels)
    fitting = sum(
        kernel.fits and kernel.verdict != "rewrite" for kernel in estimate.kernels.values()
    )
    title, team = ("Triton", "a Python") if family == "triton" else ("OpenMP", "an HPC")
    if total and fitting >= _FITS * total:
        reason = f"{title} suits {team} team, and {fitting:,} of {total:,} kernels fit its shape"
        return Pick(family, reason), True
    reason = f"{title} would suit the team, but only {fitting:,} of {total:,} kernels fit its shape"
    return Pick(family, reason), False


def strategies(by_family: Mapping[str, Estimate], answers: Answers) -> tuple[Strategy, ...]:
    """For Apple with another vendor: one layer, a back end for each, or one hardware family."""
    if not (others := beside_apple(answers)):
        return ()
    native = families("metal", answers)
    kept = {"sycl": "SYCL", "hip": "HIP"}.get(native[-1], "CUDA")
    metal = by_family["metal"]
    return (
        _strategy(
            "one-layer",
            "One layer (Vulkan), tuned for each vendor",
            ("vulkan",),
            sum(port.tuned.likely for port in ports("vulkan", by_family, answers)),
            by_family["vulkan"].upkeep * _LAYER_UPKEEP * len(others),
        ),
        _strategy(
            "two-back-ends",
            f"Two back ends (Metal and {kept})",
            (*native, STAY)[:2],
            sum(by_family[family].tuned.likely for family in native),
            sum(by_family[family].upkeep for family in native),
        ),
        _strategy(
            "one-family",
            "One family: Apple alone (NVIDIA alone costs nothing)",
            ("metal",),
            metal.tuned.likely,
            0.0,
        ),
    )


def _strategy(
    key: str, title: str, targets: tuple[str, ...], port: float, upkeep: float
) -> Strategy:
    total = port + _YEARS * upkeep
    return Strategy(
        id=key, title=title, targets=targets, port=port, upkeep=upkeep, three_years=total
    )
