"""Sets that are kept as the bits of an integer, named for what they hold."""

from typing import TypeAlias

#: Configurations: two bits for each compiler, CUDA's first, for its host and its device pass.
ConfigSet: TypeAlias = int
#: Kernels, each by its position in `Program.kernels`.
KernelSet: TypeAlias = int
