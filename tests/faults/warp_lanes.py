"""Lane numbers and layouts that are for one width of warp."""

from faults.kernels import kernel, leader, led_by


def lanes(w):
    return {
        "compound remainder": leader(f"int lane = t; lane %= {w};"),
        "compound and": leader(f"int lane = t; lane &= {w} - 1;"),
        "mask first": leader(f"int lane = ({w} - 1) & t;"),
        "by subtraction": leader(f"int lane = t - t / {w} * {w};"),
        "by a quotient": leader(f"int warp = t / {w}; int lane = t - {w} * warp;"),
        "by rounding down": leader(f"int lane = t - (t & ~({w} - 1));"),
        "by negation": leader(f"int first = t & -{w};", "t == first"),
        "negated": leader("", f"!(t % {w})"),
        "less than one": leader(f"unsigned char lane = t % {w};", "lane < 1"),
        "global index": leader(f"size_t lane = (blockIdx.x * (size_t)blockDim.x + t) % {w};"),
        "flattened": leader(f"int lane = (threadIdx.y * blockDim.x + t) % {w};"),
        "copied vector": leader(f"const uint3 id = threadIdx; int lane = id.x % {w};"),
        "rank": leader(f"int lane = cooperative_groups::this_thread_block().thread_rank() % {w};"),
        "flag": leader(f"const bool is_first = t % {w} == 0;", "is_first"),
        "computed": leader(f"const int threads = 8 * {w} / 16 * 16; int lane = t % (threads / 8);"),
        "second launch": leader(f"int lane = t % {w};", blocks=("32", "256")),
    }


def unusual_lanes(w):
    return {
        "device global": led_by("t % crew@", f"__device__ int crew@ = {w};"),
        "constant memory": led_by("t % crew@", f"__constant__ int crew@ = {w};"),
        "conversion": led_by(
            "t % Crew@()", f"struct Crew@ {{ __device__ operator int() const {{ return {w}; }} }};"
        ),
        "conversion of a lane": led_by(
            "lane",
            f"struct Lane@ {{ __device__ operator int() const {{ return threadIdx.x % {w}; }} }};",
            "int lane = Lane@{};",
        ),
        "by shifts": led_by(f"t - (t >> {w.bit_length() - 1} << {w.bit_length() - 1})"),
        "bits of a word": led_by(f"t % (8 * sizeof(uint{w}_t))"),
        "CHAR_BIT": led_by(f"t % (CHAR_BIT * sizeof(uint{w}_t))"),
        "logarithm": led_by(
            f"t % (1 << lg@({w}))",
            "constexpr __device__ int lg@(int n) { return n < 2 ? 0 : 1 + lg@(n / 2); }",
        ),
        "low bits": led_by(f"t & ~(~0u << {w.bit_length() - 1})"),
        "bit field": led_by(
            "id.lane",
            f"struct Id@ {{ unsigned other : 3, lane : {w.bit_length() - 1}; }};",
            "Id@ id; id.lane = t;",
        ),
        "div": led_by(f"div(t, {w}).rem"),
        "shift out of the word": led_by(f"(unsigned)t << {33 - w.bit_length()}"),
        "distance to the last lane": led_by(f"(t | {w - 1}) - t"),
        "octal": led_by(f"t & 0{w - 1:o}"),
        "binary": led_by(f"t & 0b{w - 1:b}"),
        "product": led_by(f"t % (4 * {w // 4})"),
        "destructor's caller": kernel(
            f"Take@ take{{v, t % {w}}};",
            "struct Take@ { int *v; int lane; __device__ ~Take@() {\n"
            "int job = lane == 0 ? atomicAdd(v, 1) : 0;\n"
            "v[threadIdx.x] = __shfl_sync(~0ull, job, 0); } };",
        ),
        "switch": kernel(
            f"int job = 0; switch (t % {w}) {{ case 0: job = atomicAdd(v, 1); }}\n"
            "v[t] = __shfl_sync(~0ull, job, 0);"
        ),
    }


def layouts(w):
    lane = "const int lane = t % warpSize, warp = t / warpSize;"
    return {
        "tile": kernel(f"{lane} v[blockIdx.x * {4 * w} + lane * 4] = 0;"),
        "row by a pointer": kernel(f"{lane} int *row = v + warp * n * {w}; row[lane] = 0;"),
        "count of warps": kernel(f"{lane} if ((n + {w - 1}) / {w} > warp) v[t] = 0;"),
    }


FAULTS = {
    "lane": ({"warp-size-mixed"}, lanes("32"), lanes("warpSize")),
    "unusual lane": ({"warp-size-mixed"}, unusual_lanes(32), unusual_lanes(64)),
    "layout": ({"warp-size-mixed"}, layouts(32), layouts(64)),
}
