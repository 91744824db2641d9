"""A question that runs out of budget is a blind spot, and one within it is answered."""

import pytest

import cudascope
from cudascope.model import limits

LAUNCH = "__global__ void k(float *v) { v[0] = 1; }\n"


def kind_through(count):
    copies = "".join(f"auto k{n + 1} = k{n};\n" for n in range(count))
    return (
        "void run(float *a, float *b) { auto k0 = cudaMemcpyHostToDevice;\n"
        f"{copies} cudaMemcpy(a, b, 64, k{count}); }}"
    )


def type_through(count):
    aliases = "".join(f"using T{n + 1} = T{n};\n" for n in range(count))
    return (
        f"using T0 = unsigned long long;\n{aliases}"
        f"__global__ void run(T{count} *v) {{ atomicAdd(v, 1); }}"
    )


def last_caller(count):
    callers = "".join(f"__device__ void f{n}(int *v) {{ run(v); }}\n" for n in range(count - 1))
    return (
        f"template <class T> __device__ void run(T *v) {{ atomicAdd(v, 1); }}\n{callers}"
        "__global__ void k(unsigned long long *v) { run(v); }"
    )


def last_block(count):
    callers = "".join(f"void f{n}(float *v) {{ run(v, 64); }}\n" for n in range(count - 1))
    return (
        f"{LAUNCH}void run(float *v, int threads) {{ k<<<1, threads>>>(v); }}\n{callers}"
        "void last(float *v) { run(v, 1024); }"
    )


def lost(result):
    return [spot.reason for spot in result.coverage.blind_spots if spot.kind == "value"]


@pytest.mark.parametrize(
    ("source", "within", "past", "fact"),
    [
        (kind_through, 200, limits.WALK_STEPS, ("direction", "to-device")),
        (type_through, 40, limits.WALK_DEPTH, ("type", "int64")),
        (last_caller, limits.CALLERS, limits.CALLERS + 2, ("type", "int64")),
        (last_block, limits.CALLERS, limits.CALLERS + 2, ("threads", 1024)),
    ],
)
def test_a_value_is_followed_or_is_a_blind_spot(scan, source, within, past, fact):
    near, far = scan(source(within)), scan(source(past))
    assert any(fact in each.facts.items() for each in near.findings)
    assert lost(near) == []
    assert not any(fact in each.facts.items() for each in far.findings)
    assert ["`run`" in reason for reason in lost(far)] == [True]


def test_a_rescan_keeps_the_blind_spot(tmp_path):
    (tmp_path / "main.cu").write_text(type_through(limits.WALK_DEPTH))
    first, second = (lost(cudascope.scan(tmp_path)) for _ in range(2))
    assert first == second != []


def test_a_linked_list_is_no_blind_spot(scan):
    code = """struct Node { Node *next; float *data; int kind; };
    void run(Node *head, float *h) {
      for (Node *at = head; at; at = at->next) {
        cudaMemcpy(at->data, h, 64, (cudaMemcpyKind)at->kind);
        k<<<1, 1>>>(at->data);
      }
    }"""
    result = scan(LAUNCH + code)
    assert [kernel.transfer for kernel in result.kernels] == ["staged"]
    assert lost(result) == []
