"""The values of globals, enumerators and the standard limits."""

from faults.kernels import kernel, led_by
from spellings import rules_in_each


def test_a_global_that_may_be_written_is_unknown(scan):
    stores = {
        "assigned": "__global__ void set@() { crew@ = warpSize; }",
        "copied to": "void set@(int w) { cudaMemcpyToSymbol(crew@, &w, 4); }",
        "by address": "__global__ void set@() { atomicMax(&crew@, warpSize); }",
        "by reference": "__device__ void to@(int &w) { w = warpSize; }\n"
        "__global__ void set@() { to@(crew@); }",
        "by a macro": "#define SET@ crew@ *= 2\n__global__ void set@() { SET@; }",
    }
    sources = {
        name: led_by("t % crew@", f"__device__ int crew@ = 32;\n{store}")
        for name, store in stores.items()
    }
    found = rules_in_each(scan, sources)
    assert [name for name, rules in found.items() if "warp-size-mixed" in rules] == []


def test_an_enumerator_with_no_value_is_counted(scan):
    code = """enum class Mode { plain, shuffled };
    enum { kLast = 31, kCrew };
    template <Mode M> __global__ void k(int *v) {
      if constexpr (M == Mode::shuffled) v[0] = __shfl_sync(0xffffffff, v[1], 0);
      if (threadIdx.x % kCrew == 0) v[threadIdx.x / warpSize] = 1;
    }
    void run(int *v) { k<Mode::plain><<<1, 256>>>(v); }"""
    assert [(each.rule, each.location.line) for each in scan(code).findings] == [
        ("warp-size-mixed", 2)
    ]


def test_the_largest_unsigned_is_a_narrow_mask(scan):
    use = "v[t] = __shfl_sync(std::numeric_limits<%s>::max(), v[t], 0);"
    found = rules_in_each(scan, {type: kernel(use % type) for type in ("uint32_t", "uint64_t")})
    assert [type for type, rules in found.items() if "mask-32-bit" in rules] == ["uint32_t"]
