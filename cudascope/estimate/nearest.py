"""Picks the measured ports that are most like the one being priced."""

from math import log

from cudascope.estimate.rates import Rates, assumed_rates, measured_ports
from cudascope.model.estimate import MeasuredPort

_NAMED = 3
#: Each of these counts as much as this factor in size.
_SAME_STYLE, _OTHER_STYLE, _UNTIMED = 8.0, 60.0, 2.0


def nearest_ports(gpu_lines: int, rates: Rates) -> tuple[MeasuredPort, ...]:
    """The nearest first, and each project once. At least one has a duration."""
    ports = measured_ports()
    styles = {target: assumed_rates(target).style for target in {port.target for port in ports}}

    def distance(port: MeasuredPort) -> float:
        found = abs(log(port.gpu_lines / gpu_lines)) + log(_UNTIMED) * (port.weeks is None)
        if port.target == rates.family:
            return found
        # HIP keeps the source, so a port to it is like no other.
        is_alike = styles[port.target] == rates.style and "hip" not in (port.target, rates.family)
        return found + log(_SAME_STYLE if is_alike else _OTHER_STYLE)

    ranked: dict[str, MeasuredPort] = {}
    for port in sorted(ports, key=distance) if gpu_lines else ():
        ranked.setdefault(port.name, port)
    found = list(ranked.values())[:_NAMED]
    if all(port.weeks is None for port in found):
        found[-1:] = [port for port in ranked.values() if port.weeks is not None][:1]
    return tuple(found)
