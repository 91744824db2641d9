import pytest

from cudascope.targets import (
    LIBRARIES,
    library_of_header,
    library_of_link_name,
    load_targets,
    lookup,
)


@pytest.mark.parametrize(
    ("name", "library", "kind"),
    [
        ("cudaMalloc", "runtime", "function"),
        ("cudaStream_t", "runtime", "type"),
        ("CUDA_R_8I", "runtime", "constant"),
        ("cuMemAlloc", "driver", "function"),
        ("__shfl_sync", "device", "function"),
        ("cublasSgemm", "cublas", "function"),
        ("cublasXtSgemm", "cublas", "function"),
        ("cublasLtMatmul", "cublaslt", "function"),
        ("curand_uniform", "curand", "function"),
        ("ncclFloat", "nccl", "constant"),
        ("nvshmem_putmem", "nvshmem", "function"),
        ("nppiResize_8u_C3R", "npp", "function"),
        ("nvtxRangePushA", "nvtx", "function"),
        ("::thrust::sort", "thrust", "function"),
        ("cub::BlockReduce", "cub", "type"),
        ("cuda::std::array", "libcudacxx", "type"),
        ("cutlass::gemm::device::Gemm", "cutlass", "type"),
        ("nvinfer1::IRuntime", "tensorrt", "type"),
        ("nvcuda::wmma::mma_sync", "device", "function"),
        ("cooperative_groups::this_grid", "device", "function"),
    ],
)
def test_api_names(name, library, kind):
    api = lookup(name)
    assert (api.name, api.library, api.kind) == (name.removeprefix("::"), library, kind)


@pytest.mark.parametrize(
    "name",
    [
        *("max", "round", "norm", "clock", "half", "texture", "GLuint", "__isnan", "y1", ""),
        *("cudaCheck", "cuda_error", "CUDA_CHECK", "cudaFoo", "cuFoo", "cube", "cublas"),
        *("cublasCheck", "CUBLAS_CHECK", "cublas_handle", "cudnnHandle", "cusolverH"),
        *("std::sort", "cuda::GpuMat", "at::cuda::getCurrentCUDAStream", "thrust", "thrust::"),
    ],
)
def test_names_that_are_not_api(name):
    assert lookup(name) is None


@pytest.mark.parametrize(
    ("name", "topic"),
    [
        ("cudaGraphLaunch", "graph"),
        ("cudaStreamBeginCapture", "graph"),
        ("cudaStreamCreate", "stream"),
        ("cudaGraphicsMapResources", ""),
        ("cudaCreateTextureObject", "texture"),
        ("cooperative_groups::memcpy_async", "async-copy"),
        ("cooperative_groups::this_cluster", "thread-block-cluster"),
        ("cudaMalloc", ""),
    ],
)
def test_topics(name, topic):
    assert lookup(name).topic == topic


@pytest.mark.parametrize(
    ("spec", "name", "status", "replacement", "version"),
    [
        ("hip", "cublasSgemm_v2", "available", "hipblasSgemm", "ROCm 6.0+"),
        ("hip", "cudnnCreate", "available", "miopenCreate", "ROCm 6.0+"),
        ("hip", "__syncwarp", "available", "__syncwarp", "ROCm 7.0+"),
        ("hip", "cub::BlockReduce", "available", "hipcub::BlockReduce", "ROCm 7.0"),
        ("hip", "ncclAllReduce", "available", "ncclAllReduce", "ROCm 7.0"),
        ("hip", "cudaGraphSetConditional", "none", "", "ROCm 7.2"),
        # Once had a HIP name, which was removed.
        ("hip", "cutensorContraction", "none", "", "ROCm 7.0"),
        # A missing row is not a missing function.
        ("hip", "cublasXtSgemm", "unknown", "", ""),
        ("sycl", "cublasSgemm", "available", "oneMKL", "SYCLomatic 0bc3626"),
        # That SYCLomatic leaves a name alone doesn't mean that SYCL lacks it.
        ("sycl", "cudaLaunchHostFunc", "unknown", "", "SYCLomatic d674326"),
        ("sycl", "cudaMallocAsync", "similar", "a DPC++ extension", "DPC++ 2026.2"),
        # Marked as migrated, but to a comment that there is no such function.
        ("sycl", "clock64", "similar", "the extension sycl_ext_oneapi_clock", "DPC++"),
        ("metal", "cublasSgemm", "similar", "MPS matrix kernels", ""),
        ("metal", "cublasDgemm", "none", "", "Metal 4"),
        ("metal", "cublasDestroy", "similar", "MPS matrix kernels", ""),
        ("metal", "cusolverDnDestroy", "similar", "MPS LU and Cholesky", ""),
        ("opencl", "cublasDgemm", "similar", "CLBlast", ""),
    ],
)
def test_replacements(spec, name, status, replacement, version):
    found = load_targets([spec])[0].replacement(lookup(name))
    assert (found.status, found.name, found.version) == (status, replacement, version)


def test_an_unchecked_pairing_says_so():
    metal, webgpu = load_targets(["metal", "webgpu"])
    assert metal.library("cublas").verified
    assert not metal.library("cudnn").verified
    assert (webgpu.library("cublas").status, webgpu.library("cublas").verified) == (
        "unknown",
        False,
    )


@pytest.mark.parametrize(
    ("path", "library"),
    [
        ("cublas_v2.h", "cublas"),
        ("cublasLt.h", "cublaslt"),
        ("<cub/cub.cuh>", "cub"),
        ("/usr/local/cuda/include/cufft.h", "cufft"),
        ("cuda/std/array", "libcudacxx"),
        ("nvtx3/nvToolsExt.h", "nvtx"),
        ("cuda/kernels.h", None),
        ("cuda_utils.h", None),
        ("cublas_common.h", None),
        ("vendors/cuda.h", None),
    ],
)
def test_headers(path, library):
    assert library_of_header(path) == library


@pytest.mark.parametrize(
    ("name", "library"),
    [
        ("cublas", "cublas"),
        ("-lcublasLt", "cublaslt"),
        ("CUDA::cudart_static", "runtime"),
        ("CUDA::cuda_driver", "driver"),
        ("/usr/lib/libcudnn.so.9", "cudnn"),
        ("${CUDA_cusparse_LIBRARY}", "cusparse"),
        ("-lnvidia-ml", "nvml"),
        ("libcudacxx::libcudacxx", "libcudacxx"),
        ("cuda_kernels", None),
        ("m", None),
    ],
)
def test_link_names(name, library):
    assert library_of_link_name(name) == library
    assert library is None or library in LIBRARIES
