"""The uniformity domain: which threads can disagree on a value, and what it depends on.

Both are bits of one integer, so that the join is `|`. No bit at all means a constant.
"""

from enum import IntEnum

# The threads that can disagree. Each level includes the ones before it.
BY_BLOCK = 1
BY_WARP = 2
BY_LANE = 4
#: Threads that are 32 apart can disagree. A value without it repeats in each warp of a block.
BY_HALF = 4096

# Why they can.
THREAD_X = 8
THREAD_Y = 16
THREAD_Z = 32
#: Loaded from an address that differs between threads, or returned by an atomic.
DATA = 64
#: Returned by a call whose body isn't visible, and whose arguments differ between threads.
OPAQUE = 128

# What else the value depends on.
#: The size of the block or the grid.
SHAPE = 256
#: Memory at one address, or a result that isn't known.
INPUT = 512
#: A parameter of a function that is evaluated without its caller.
PARAMETER = 1024
#: The number of times that a loop has run.
COUNTER = 2048

THREAD = THREAD_X | THREAD_Y | THREAD_Z
LEVELS = BY_BLOCK | BY_WARP | BY_LANE | BY_HALF
CAUSES = THREAD | DATA | OPAQUE
#: All that sets the threads of a block apart.
DIVERGENT = BY_WARP | BY_LANE | BY_HALF | CAUSES


class Uniformity(IntEnum):
    """The largest group of threads that surely agree."""

    GRID = 0
    BLOCK = 1
    WARP = 2
    NONE = 3


def level(flags: int) -> Uniformity:
    return Uniformity((flags & LEVELS & ~BY_HALF).bit_length())


def loaded(address: int) -> int:
    """The flags of what is read from memory, given those of its address."""
    is_per_thread = address & BY_WARP and address & (THREAD | DATA)
    return (address & (LEVELS | OPAQUE)) | (DATA if is_per_thread else INPUT)


def returned(arguments: int) -> int:
    """The flags of what an unknown function makes of its arguments."""
    return arguments & LEVELS | (OPAQUE if arguments & CAUSES else INPUT)
