"""Divergent barriers, exchanges without a barrier, and spin locks."""

from faults.kernels import kernel


def barriers(i):
    wait = "__syncthreads();"
    return {
        "return in a helper": kernel(
            f"step@({i}, n);",
            f"__device__ void step@(int i, int n) {{ if (i > n) return; {wait} }}",
        ),
        "flag": kernel(f"bool go = false; if ({i} < n) go = true; if (go) {wait}"),
        "flag by &&": kernel(f"int go = 0; {i} < n && (go = 1); if (go) {wait}"),
        "while": kernel(f"int i = {i}; while (i < n) {{ {wait} i += 7; }}"),
        "do": kernel(f"int i = {i}; do {{ {wait} }} while (--i > 0);"),
        "break": kernel(f"for (int i = 0;; i++) {{ if (i > {i}) break; {wait} }}"),
        "continue": kernel(f"for (int i = 0; i < n; i++) {{ if (i == {i}) continue; {wait} }}"),
        "goto": kernel(f"if ({i} > n) goto end; {wait} end: v[0] = 1;"),
        "goto past a store": kernel(f"int a = 0; if ({i} > n) goto end; a = 1; end: if (a) {wait}"),
        "after a label": kernel(f"if (t > n) goto end; v[t] = 1; end: if ({i}) {wait}"),
        "turns of a do": kernel(
            f"int c = 0, i = {i}; do c += 2; while (--i > 0); if (c > 2) {wait}"
        ),
        "turns before a break": kernel(
            f"int c = 0; for (;;) {{ c++; if (v[c + {i}]) break; }} if (c > 2) {wait}"
        ),
        "zeroed member": kernel(
            f"S@ s = {{}}; if ({i} < n) s.a = 5; if (s.a) {wait}", "struct S@ { int a; };"
        ),
        "vector": kernel(f"int2 p = {{t, (int){i}}}; if (p.y < n) {wait}"),
        "made vector": kernel(f"int2 p = make_int2(t, {i}); if (p.y < n) {wait}"),
        "other member": kernel(
            f"S@ s = ((S@ *)v)[{i}]; s.a = t; if (s.b) {wait}", "struct S@ { int a, b; };"
        ),
        "switch": kernel(f"switch ({i} % 3) {{ case 0: {wait} break; default: break; }}"),
        "choice": kernel(f"v[t] = {i} < n ? __syncthreads_count(1) : 0;"),
        "operand": kernel(f"v[t] = {i} < n && __syncthreads_or(1);"),
        "lambda": kernel(f"auto wait = [] {{ {wait} }}; if ({i} < n) wait();"),
        "macro": kernel(
            f"GUARD@({i}); {wait}", "#define GUARD@(i) do { if (i > n) return; } while (0)"
        ),
        "group": kernel(
            f"auto g = cooperative_groups::this_thread_block(); if ({i} < n) g.sync();"
        ),
        "count of turns": kernel(
            f"int c = 0; for (int i = {i}; i > 0; i /= 2) c++; if (c > 2) {wait}"
        ),
        "carried to the next turn": kernel(
            f"int a = 0, b = 0; for (int i = 0; i < n; i++) {{ if (a) {wait} a = b; b = {i}; }}"
        ),
        "member carried to the next turn": kernel(
            f"S@ s; for (int i = 0; i < n; i++) {{ if (s.a) {wait} s.a = {i}; }}",
            "struct S@ { int a = 0; };",
        ),
        "loaded": kernel(f"const int *p = v + {i}; if (*p) {wait}"),
        "table": kernel(f"const int on[2] = {{0, 1}}; if (on[{i} & 1]) {wait}"),
        "least": kernel(f"for (int i = 0; i < min(n, (int){i}); i++) {wait}"),
    }


def unusual_barriers(i):
    wait = "struct Wait@ { __device__ ~Wait@() { __syncthreads(); } };"
    return {
        "destructor": kernel(f"if ({i} < n) {{ Wait@ wait; v[t] = 1; }}", wait),
        "conversion": kernel(
            "In@ in{n}; if (in) __syncthreads();",
            f"struct In@ {{ int n; __device__ operator bool() const {{ return {i} < n; }} }};",
        ),
        "fold": kernel(
            f"if (every@(n > 0, {i} < n)) __syncthreads();",
            "template <class... T> __device__ bool every@(T... t) { return (t && ...); }",
        ),
        "exit in PTX": kernel(f'if ({i} >= n) asm("exit;"); __syncthreads(); v[t] = 1;'),
        "PTX": kernel(f'if ({i} < n) asm volatile("bar.sync 0;");'),
        "CUB": kernel(
            "using R = cub::BlockReduce<int, 256>; __shared__ R::TempStorage s;\n"
            f"if ({i} < n) v[0] = R(s).Sum(v[t]);"
        ),
        "comparison operator": kernel(
            f"At@ at{{(int){i}}}; if (at < n) __syncthreads();",
            "struct At@ { int i, j = threadIdx.x;\n"
            "__device__ bool operator<(int n) const { return i < n; } };",
        ),
    }


def exchanges(sync):
    shared = "__shared__ int s[300];"
    return {
        "pointers": kernel(f"{shared} int *p = s + t; *p = n; {sync} v[t] = p[1];"),
        "reference": kernel(f"{shared} int &own = s[t]; own = n; {sync} v[t] = s[t ^ 1];"),
        "helpers": kernel(
            f"{shared} put@(s, t); {sync} v[t] = get@(s, t + 1);",
            "__device__ void put@(int *s, int i) { s[i] = i; }\n"
            "__device__ int get@(const int *s, int i) { return s[i]; }",
        ),
        "view": kernel(
            f"{shared} View@ w{{s}}; w[t] = n; {sync} v[t] = w[t + 1];",
            "struct View@ { int *p; __device__ int &operator[](int i) { return p[i]; } };",
        ),
        "member": kernel(
            f"__shared__ S@ s; if (!t) s.n = n; {sync} v[t] = s.n;", "struct S@ { int n; };"
        ),
        "dynamic": kernel(
            f"extern __shared__ char raw[]; int *s = (int *)raw; s[t] = n; {sync} v[t] = s[t + 1];"
        ),
        "lambda": kernel(
            f"{shared} auto put = [&] {{ s[t] = n; }}; put(); {sync} v[t] = s[t + 1];"
        ),
        "while tree": kernel(
            f"{shared} int d = 16; while (d) {{ if (t < d) s[t] += s[t + d]; {sync} d /= 2; }}"
        ),
        "unrolled tree": kernel(
            f"{shared} if (t < 4) {{ s[t] += s[t + 2]; {sync} s[t] += s[t + 1]; }}"
        ),
    }


def unusual_exchanges(sync):
    shared = "__shared__ int s[300];"
    return {
        "destructor": kernel(
            f"{shared} {{ Wait@ wait; s[t] = n; }} v[t] = s[t + 1];",
            f"struct Wait@ {{ __device__ ~Wait@() {{ {sync} }} }};",
        ),
        "fold": kernel(
            f"{shared} if (t < 32) steps@<4, 2, 1>(s, t);",
            "__device__ void step@(int *s, int t, int d) {\n"
            f"int x = s[t + d]; {sync} s[t] += x; {sync} }}\n"
            "template <int... D> __device__ void steps@(int *s, int t) { (step@(s, t, D), ...); }",
        ),
        "halved in the test": kernel(
            f"{shared} int d = 8; while (d >>= 1) {{ if (t < d) s[t] += s[t + d]; {sync} }}"
        ),
        "odd neighbour": kernel(f"{shared} s[t] = v[t]; {sync} v[t] = s[t | 1];"),
        "first lane's slot": kernel(f"{shared} s[t] = v[t]; {sync} v[t] = s[t & ~31];"),
        "range": kernel(
            f"{shared} for (int d : {{4, 2, 1}}) {{ if (t < d) s[t] += s[t + d]; {sync} }}"
        ),
    }


def locks(guard):
    def locked(take, before=""):
        return kernel(f"if ({guard}) {{ {take} v[1] += t; atomicExch(v, 0); }}", before)

    return {
        "guarded by a flag": kernel(
            f"bool go = false; if ({guard}) go = true; if (go) {{ while (atomicCAS(v, 0, 1)); }}"
        ),
        "exchange": locked("while (atomicExch(v, 1));"),
        "do": locked("int old; do { old = atomicCAS(v, 0, 1); } while (old);"),
        "break": locked("for (;;) if (!atomicCAS(v, 0, 1)) break;"),
        "flag": locked("bool got = false; while (!got) got = atomicCAS(v, 0, 1) == 0;"),
        "flag in a for": locked("for (bool got = false; !got;) got = !atomicCAS(v, 0, 1);"),
        "helper": locked(
            "while (!take@(v)) {}", "__device__ bool take@(int *p) { return !atomicCAS(p, 0, 1); }"
        ),
        "return": locked(
            "take@(v);",
            "__device__ void take@(int *p) { while (true) if (!atomicCAS(p, 0, 1)) return; }",
        ),
        "guard object": locked(
            "Hold@ hold(v);",
            "struct Hold@ { int *p; __device__ Hold@(int *p) : p(p) {\n"
            "while (atomicCAS(this->p, 0, 1)) {} } };",
        ),
    }


def unusual_locks(test):
    def locked(take):
        return kernel(f"if ({test}) {{ {take} v[1]++; atomicExch(v, 0); }}")

    return {
        "attempt as the step": locked("for (int old = 1; old; old = atomicCAS(v, 0, 1));"),
        "backing off": locked("for (int ns = 8; atomicCAS(v, 0, 1); ns *= 2) __nanosleep(ns);"),
    }


EXCHANGE = {"unsynced-shared-exchange", "warp-synchronous"}
FAULTS = {
    "barrier": ({"divergent-barrier"}, barriers("threadIdx.x"), barriers("blockIdx.x")),
    "unusual barrier": (
        {"divergent-barrier"},
        unusual_barriers("threadIdx.x"),
        unusual_barriers("blockIdx.x"),
    ),
    "exchange": (EXCHANGE, exchanges(""), exchanges("__syncwarp();")),
    "unusual exchange": (EXCHANGE, unusual_exchanges(""), unusual_exchanges("__syncwarp();")),
    "lock": ({"spin-lock"}, locks("n"), locks("t == 0")),
    "unusual lock": ({"spin-lock"}, unusual_locks("n"), unusual_locks("t == 0")),
}
