import pytest

from cudascope.targets import load_targets


def judge(spec, rule, **facts):
    return load_targets([spec])[0].judge(rule, facts)


def atomic(op, type, memory="global", scope="device"):
    return {"name": "atomicAdd", "op": op, "type": type, "memory": memory, "scope": scope}


def api(library, name):
    return {"library": library, "name": name}


PTX = {"instruction": "mul.wide.u32", "opcode": "mul"}
COLUMNS = ("hip", "hip:rdna", "sycl", "sycl:no-fp64", "metal")


@pytest.mark.parametrize(
    ("rule", "facts", "effects"),
    [
        ("warp-intrinsic", {"name": "__shfl_sync", "op": "shuffle"}, "- - manual manual manual"),
        ("warp-size-mixed", {}, "wrong - manual manual -"),
        ("warp-size-fixed", {}, "slow - manual manual -"),
        ("mask-32-bit", {"name": "__shfl_sync"}, "blocked blocked - - -"),
        ("mask-half-wave", {}, "wrong - - - -"),
        ("ballot-truncated", {}, "wrong - - - -"),
        ("spin-lock", {}, "wrong wrong wrong wrong wrong"),
        ("divergent-barrier", {"form": "return"}, "- - wrong wrong wrong"),
        ("shared-capacity", {"bytes": 32768}, "- - - - -"),
        ("shared-capacity", {"bytes": 32769}, "- - - - blocked"),
        ("shared-capacity", {"bytes": 98304}, "blocked blocked - blocked blocked"),
        ("shared-opt-in", {"expression": "n"}, "manual manual manual manual blocked"),
        ("staged-copy", {"direction": "to-host", "scalar": False}, "- - - - manual"),
        ("library-call", api("cublas", "cublasDgemm"), "manual manual manual manual blocked"),
        ("library-call", api("nvml", "nvmlInit"), "manual manual manual manual manual"),
        ("library-call", api("cutlass", "cute::copy"), "blocked blocked blocked blocked blocked"),
        ("library-call", api("cub", "cub::BlockScan"), "manual " * 5),
        ("library-call", api("cub", "cub::DeviceScan"), "manual manual manual manual blocked"),
        ("library-call", api("thrust", "thrust::make_tuple"), "manual " * 5),
        ("inline-ptx", PTX, "blocked blocked manual manual blocked"),
        ("device-launch", {}, "blocked blocked blocked blocked blocked"),
        ("texture", {"name": "tex2D", "side": "device"}, "blocked - manual manual manual"),
        ("atomic-operation", atomic("add", "int32"), "- - - - -"),
        ("atomic-operation", atomic("add", "int64"), "- - - - blocked"),
        ("atomic-operation", atomic("add", "double"), "- slow - blocked blocked"),
        ("double-arithmetic", {}, "- - - blocked blocked"),
        ("double-literal", {}, "- - - manual manual"),
        ("fp8-encoding", {"name": "__nv_fp8_e4m3"}, "wrong blocked manual manual blocked"),
        ("fast-math", {"name": "tanhf"}, "- - - - wrong"),
        ("cuda-arch-guard", {"outcome": "lost"}, "wrong wrong wrong wrong manual"),
        ("launch-bounds-occupancy", {}, "slow slow - - -"),
        ("block-size", {"threads": 256, "z": 1}, "- - - - -"),
        ("block-size", {"threads": 1024, "z": 1}, "- - - - manual"),
        ("device-recursion", {}, "- - blocked blocked -"),
        ("unsupported-api", api("runtime", "cudaGridDependencySynchronize"), "blocked " * 5),
        ("unsupported-api", api("device", "__trap"), "blocked blocked - - -"),
        ("graph-api", api("runtime", "cudaGraphLaunch"), "- - manual manual manual"),
        ("graph-api", api("runtime", "cudaGraphSetConditional"), "blocked " * 5),
    ],
)
def test_effects(rule, facts, effects):
    assert [judge(spec, rule, **facts).effect or "-" for spec in COLUMNS] == effects.split()


@pytest.mark.parametrize(
    "name",
    [
        *("cudaMalloc", "cudaFree", "cudaMemcpy", "cudaMemset", "cudaDeviceSynchronize", "dim3"),
        *("cudaGetLastError", "cudaPeekAtLastError", "cudaSuccess", "cudaEventCreate", "__ldg"),
        *("cudaFuncSetAttribute", "__syncthreads", "cuInit", "make_float4", "__half2float"),
    ],
)
def test_plain_calls_have_no_effect_anywhere(name):
    verdicts = [t.judge("unsupported-api", api("runtime", name)) for t in load_targets(["all"])]
    assert [verdict.effect for verdict in verdicts] == [None] * 10


def test_hips_thread_limit_is_per_dimension():
    assert judge("hip", "grid-size", x=2**24, y=1, z=1, threads=2**32).effect == "wrong"
    assert judge("hip", "grid-size", x=2**24 - 1, y=1, z=1, threads=2**32 - 256).effect is None
    assert judge("hip", "grid-size", x=2**12, y=2**13, z=1, threads=2**33).effect is None
    assert judge("hip", "grid-size", y=2, threads_x=2**32).effect == "wrong"


def test_guaranteed_limits_bind_portable_targets():
    assert judge("webgpu", "block-size", threads=512, z=1).effect == "blocked"
    assert judge("vulkan", "block-size", threads=512, z=1).effect == "manual"
    assert judge("vulkan", "grid-size", x=65536, y=1, z=1).effect == "blocked"
    assert judge("vulkan", "shared-capacity", bytes=32768).effect == "manual"
    assert judge("vulkan", "shared-capacity", bytes=32769).effect == "blocked"
    assert judge("openmp", "block-size", threads=1024, z=64).effect is None


def test_a_fix_quotes_facts_limits_and_the_catalog():
    assert "32,768 bytes here and this kernel needs 41,000" in (
        judge("metal", "shared-capacity", bytes=41000).fix
    )
    assert judge("hip", "library-call", **api("cublas", "cublasSgemm")).fix == (
        "Use `hipblasSgemm` from hipBLAS (ROCm 6.0+)."
    )
    assert "`sizeof(T{n})`" in judge("hip", "shared-opt-in", expression="sizeof(T{n})").fix


def test_a_verdict_is_only_as_verified_as_what_it_rests_on():
    assert judge("hip", "shared-capacity", bytes=10**6).verified
    assert not judge("hip:rdna4", "shared-capacity", bytes=10**6).verified
    assert judge("metal", "library-call", **api("cublas", "cublasSgemm")).verified
    assert not judge("metal", "library-call", **api("cudnn", "cudnnCreate")).verified
    assert not judge("openmp", "texture", name="tex2D").verified


def test_an_unknown_rule_is_a_bug():
    with pytest.raises(KeyError, match="no entry for the rule no-such-rule"):
        judge("hip", "no-such-rule")


def advice(spec, rule):
    return [(case.when, case.effect) for case in load_targets([spec])[0].advice(rule)]


def test_advice_covers_every_hardware():
    assert advice("hip", "warp-size-mixed") == [
        ("on cdna3, cdna1, cdna2 and cdna4", "wrong"),
        ("on rdna2, rdna, rdna4 and gfx1250", None),
    ]


def test_advice_puts_conditions_into_words():
    assert advice("metal", "shared-capacity") == [
        ("bytes is above the limit (32,768 on apple9)", "blocked"),
        ("there is only the expression to go by", "manual"),
        ("otherwise", None),
    ]
    assert advice("sycl", "shared-memory")[0] == ("it is tuned", "slow")


def test_advice_leaves_out_cases_that_cannot_happen():
    assert advice("metal", "device-recursion") == [("", None)]
    assert advice("openmp", "block-size") == [("", None)]


@pytest.mark.parametrize(
    ("library", "name", "effect", "says"),
    [
        ("cudnn", "cudnnConvolutionBackwardFilter", "blocked", "miopenConvolutionBackwardWeights"),
        ("cudnn", "cudnnSetTensorNdDescriptor", "manual", "HIPIFY has no mapping"),
        ("cudnn", "cudnn_frontend::graph::Graph", "blocked", "C++ front end"),
        ("cublaslt", "CUBLASLT_MATMUL_DESC_SCALE_TYPE", "blocked", "the same setting"),
        ("cublas", "cublasCgemm3m", "blocked", "HIPIFY has no mapping"),
    ],
)
def test_a_name_that_hipify_skips_is_not_said_to_have_no_counterpart(library, name, effect, says):
    verdict = judge("hip", "library-call", **api(library, name))
    assert verdict.effect == effect
    assert says in verdict.fix


def test_a_driver_copy_has_a_runtime_call_on_hip():
    verdict = judge("hip", "unsupported-api", **api("driver", "cuMemcpy"))
    assert (verdict.effect, verdict.priced_as) == ("blocked", "manual")
    assert "hipMemcpy" in verdict.fix


def test_a_float_atomic_add_needs_an_edit_on_metal_and_tuning_on_older_amd_gpus():
    specs = ("hip", "hip:cdna2", "sycl", "metal")
    verdicts = [judge(spec, "atomic-operation", **atomic("add", "float")) for spec in specs]
    assert [verdict.effect for verdict in verdicts] == [None, "slow", None, "manual"]


def test_cufile_moves_to_hipfile_or_to_ordinary_reads():
    hip, metal = (judge(t, "library-call", **api("cufile", "cuFileRead")) for t in ("hip", "metal"))
    assert (hip.effect, metal.effect) == ("manual", "manual")
    assert "hipFile" in hip.fix
    assert "ordinary I/O" in metal.fix


@pytest.mark.parametrize(
    ("library", "name", "says"),
    [
        ("device", "__nv_cvt_float_to_fp6", "`__hip_cvt_float_to_fp6`. It needs ROCm 7.0+"),
        ("runtime", "cudaStreamGetDevice", "`hipStreamGetDevice`"),
        ("driver", "cuFuncSetAttribute", "`hipFuncSetAttribute`, whose arguments differ"),
        ("runtime", "cudaLaunchKernelEx", "`hipLaunchKernelEx`"),
        ("runtime", "cudaLaunchKernelExC", "`-experimental`"),
        ("runtime", "cudaMemGetMemPool", "ROCm 7.2+"),
        ("runtime", "cudaKernel_t", "ROCm 7.2+"),
        ("runtime", "cudaDevAttrMaxBlocksPerMultiprocessor", "MaxBlocksPerMultiProcessor"),
    ],
)
def test_a_name_that_hipify_leaves_is_blocked_and_priced_as_a_routine_edit(library, name, says):
    verdict = judge("hip", "unsupported-api", **api(library, name))
    assert (verdict.effect, verdict.priced_as) == ("blocked", "manual")
    assert says in verdict.fix


@pytest.mark.parametrize("name", ["hexp", "__hadd2_rn", "make_float4"])
def test_a_device_function_that_hip_has_needs_nothing(name):
    assert judge("hip", "unsupported-api", **api("device", name)).effect is None


def test_a_16_bit_compare_exchange_needs_nothing_on_hip():
    assert judge("hip", "atomic-operation", **atomic("cas", "int16")).effect is None
    assert "unsafeAtomicAdd" in judge("hip", "atomic-operation", **atomic("add", "half")).fix


def test_vulkan_limits_the_depth_of_a_block():
    assert judge("vulkan", "block-size", threads=128, z=128).effect == "blocked"


@pytest.mark.parametrize("opcode", ["prmt", "fence"])
def test_syclomatic_migrates_some_ptx(opcode):
    assert judge("sycl", "inline-ptx", opcode=opcode, instruction=opcode).effect == "manual"
