"""No answer depends on which questions came before it."""

from itertools import permutations

from cudascope.program.resolve.cyclic_memo import CycleState, CyclicMemo

EDGES = {"a": "b", "b": "cd", "c": "a", "d": "", "e": "b"}


def ask(order):
    def compute(key):
        return key + "".join(answers[other] for other in EDGES[key])

    answers = CyclicMemo(CycleState(), compute, str.upper)
    return {key: answers[key] for key in order}


def test_a_circle_is_cut_where_it_was_entered():
    expected = {"a": "abcAd", "b": "bcaBd", "c": "cabCd", "d": "d", "e": "ebcaBd"}
    assert all(ask(order) == expected for order in permutations(EDGES))


def test_a_qualified_name_goes_by_its_users_namespace(scan):
    helper = "struct S {{ static __device__ int f() {{ return {}; }} }};"
    kernel = "__global__ void k(int *p) { *p = S::f(); }"
    parts = [helper.format(result) + kernel for result in ("0", "__any_sync(~0u, 1)")]
    result = scan("namespace a {{ {} }}\nnamespace b {{ {} }}".format(*parts))
    assert [kernel.warp_intrinsics for kernel in result.kernels] == [False, True]
