"""GPU operations in device code: warp operations, barriers, atomics, PTX and shared memory."""
