"""What becomes of a kernel once there is no boundary between host and device."""

from collections.abc import Iterator, Sequence

from cudascope.model.assessment import Copy, Kernel

STAYS_FAST = "Unified memory leaves it correct, and fast"
_NAMED = 3


def unified_memory_notes(kernel: Kernel, is_broken: bool, is_slowed: bool) -> Iterator[str]:
    """The flags say whether it reaches a finding that is wrong or blocked, and one that is slow."""
    uploads = [copy for copy in kernel.copies if copy.to_device]
    downloads = [copy for copy in kernel.copies if not copy.to_device]
    if kernel.transfer == "readback":
        yield (
            f"With unified memory the host must wait before it reads "
            f"{_name(downloads)}, and that wait keeps it from being fast"
        )
    elif downloads:
        yield (
            f"With unified memory the copy back of {_name(downloads)} can go, but it was also "
            "the wait: wait for the kernel before the host reads"
        )
    elif is_broken:
        yield "Unified memory adds no work to its wrong or blocked findings"
    elif kernel.hand_tuned_shared or is_slowed:
        yield "Unified memory leaves it correct"
    else:
        yield STAYS_FAST
    if uploads:
        yield (
            f"The staging of {_name(uploads)} can be deleted: fill a shared buffer in place, and "
            "leave it alone while the kernel runs"
        )
    if kernel.own_tiles:
        yield "It is fast only once its tiles are resized for threadgroup memory"


def _name(copies: Sequence[Copy]) -> str:
    places = {copy.buffer: copy.location for copy in reversed(copies)}
    names = [
        f"`{buffer}` ({where})" if buffer else f"the buffer at {where}"
        for buffer, where in sorted(places.items(), key=lambda place: place[1])
    ]
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return ", ".join(names[:_NAMED]) + more
