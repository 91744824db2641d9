"""The faults of the warp rules, however the value at fault gets to its use."""

from spellings import DYNAMIC, STATIC, carried

LEADER = """int job = 0;
if (threadIdx.x % USED == 0) job = atomicAdd(v, 1);
v[threadIdx.x] = __shfl_sync(~0ull, job, 0{width});"""
TREE = """int sum = v[threadIdx.x];
for (int d = USED; d > 0; d /= 2) sum += __shfl_down_sync(~0ull, sum, d);
if (threadIdx.x % warpSize == 0) atomicAdd(v, sum);"""
MASK = "v[threadIdx.x] = __shfl_sync(USED, v[threadIdx.x], 0);"
COUNT = "v[threadIdx.x] = __popcll(USED);"
BALLOT = "__ballot_sync(~0ull, threadIdx.x & 1)"
BARRIER = "if (USED < 5) __syncthreads();"
EXCHANGE = """__shared__ int s[260];
s[threadIdx.x] = v[threadIdx.x];
v[threadIdx.x] = s[threadIdx.x + USED];"""
LOCK = "if (USED == 0) { while (atomicCAS(v, 0, 1) != 0) {} v[1] += 1; atomicExch(v, 0); }"
WIDE = "unsigned long long"
EVERY = DYNAMIC | STATIC

#: The rule, the carriers, then the type, the value and the use: at fault, and in the twin.
USES = {
    "lane": (
        "warp-size-mixed",
        EVERY,
        ("int", "32", LEADER.format(width="")),
        ("int", "32", LEADER.format(width=", 32")),
    ),
    "tree": ("warp-size-mixed", DYNAMIC, ("int", "16", TREE), ("int", "warpSize / 2", TREE)),
    "mask": ("mask-32-bit", EVERY, ("unsigned", "0xffffffffu", MASK), (WIDE, "~0ull", MASK)),
    "ballot": (
        "ballot-truncated",
        DYNAMIC,
        ("unsigned", f"(unsigned){BALLOT}", COUNT),
        (WIDE, BALLOT, COUNT),
    ),
    "barrier": (
        "divergent-barrier",
        DYNAMIC,
        ("unsigned", "threadIdx.x", BARRIER),
        ("unsigned", "blockIdx.x", BARRIER),
    ),
    "exchange": (
        "unsynced-shared-exchange",
        DYNAMIC,
        ("int", "1", EXCHANGE),
        ("int", "0", EXCHANGE),
    ),
    "lock": ("spin-lock", DYNAMIC, ("int", "blockIdx.x", LOCK), ("int", "threadIdx.x", LOCK)),
}


def sources(carriers, parts):
    return {name: carried(carrier, *parts) for name, carrier in carriers.items()}


FAULTS = {
    f"carried {name}": ({rule}, sources(carriers, fault), sources(carriers, twin))
    for name, (rule, carriers, fault, twin) in USES.items()
}
