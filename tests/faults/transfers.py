"""Copies, the memory that they touch, and what becomes of it."""

from faults.routes import LONG, nested, routed

KERNEL = "__global__ void k@(float *v) { v[threadIdx.x] *= 2; }\n"
UP = "cudaMemcpyHostToDevice"


def host(body, before=""):
    head = "void run@(float *a, float *b, float *h, int n, cudaStream_t s)"
    return f"{before}\n{head} {{\n{body}\n}}\n"


def kinds(kind):
    return routed(host("SETUP cudaMemcpy(a, b, n, USED);"), "cudaMemcpyKind", kind) | {
        "reassigned": host(f"auto k = cudaMemcpyDeviceToHost; k = {kind}; cudaMemcpy(a, b, n, k);"),
        "static member": host(
            "move@<Way@>(a, b);",
            f"struct Way@ {{ static constexpr cudaMemcpyKind kind = {kind}; }};\n"
            "template <class D> void move@(float *a, float *b) { cudaMemcpy(a, b, 64, D::kind); }",
        ),
        "template argument": host(
            f"move@<{kind}>(a, b, n);",
            "template <cudaMemcpyKind K> void move@(float *to, float *from, int n) "
            "{ cudaMemcpy(to, from, n, K); }",
        ),
    }


def sizes(size):
    use = host("SETUP cudaMemcpy(h, a, USED, cudaMemcpyDeviceToHost);")
    return routed(use, "size_t", size)


def links(buffer):
    copy, launch = f"cudaMemcpy(a, h, n, {UP});", f"k@<<<1, n>>>({buffer});"
    upload = f"cudaMemcpy(to, from, n, {UP});"
    params = "float *to, float *from, int n"
    return routed(host(f"{copy} SETUP k@<<<1, n>>>(USED);", KERNEL), "float *", buffer) | {
        "nested wrappers": host(
            f"outer@(a, h, n); {launch}", KERNEL + nested(params, "to, from, n", upload)
        ),
        "long method": host(
            f"Mirror@ m; m.at = a; m.push(h, n); {launch}",
            KERNEL + "struct Mirror@ { float *at; void push(float *from, int n) {\n"
            f"{LONG} cudaMemcpy(at, from, n, {UP}); }} }};",
        ),
        "copy in a lambda": host(
            f"auto up = [&](float *to) {{ cudaMemcpy(to, h, n, {UP}); }}; up(a); {launch}", KERNEL
        ),
        "structured binding": host(
            f"Two@ two{{{buffer}, b}}; auto [in, out] = two; {copy} k@<<<1, n>>>(in);",
            KERNEL + "struct Two@ { float *in, *out; };",
        ),
        "loop over buffers": host(
            f"for (float *to : {{a, h}}) cudaMemcpy(to, h, n, {UP}); {launch}", KERNEL
        ),
    }


def pageables(wait):
    def sent(buffer, setup, before="", then=""):
        copy = f"cudaMemcpyAsync(a, {buffer}, 64, {UP}, s);"
        return host(f"{setup} {copy} {wait} {then}", before)

    use = host(f"float local[16]; SETUP cudaMemcpyAsync(a, USED, 64, {UP}, s); {wait}")
    return routed(use, "float *", "local") | {
        "typedef of a vector": sent("v.data()", "Row@ v(16);", "using Row@ = std::vector<float>;"),
        "typedef of an array": sent("v", "Row@ v;", "typedef float Row@[16];"),
        "allocated by a helper": sent(
            "p", "float *p = make@(n);", "float *make@(int n) { return new float[n]; }", "free(p);"
        ),
        "allocated by a macro": sent(
            "p", "float *p = NEW@(n);", "#define NEW@(n) (float *)malloc(n)", "free(p);"
        ),
        "allocated through a parameter": sent(
            "p",
            "float *p; make@(&p);",
            "void make@(float **p) { *p = (float *)malloc(64); }",
            "free(p);",
        ),
        "struct on the stack": sent("&v", "Pair@ v = {1, 2};", "struct Pair@ { float x, y; };"),
        "array in a struct": sent("v.x", "Row@ v;", "struct Row@ { float x[16]; };"),
    }


def waits(call):
    def sent(wait, before=""):
        copy = f"cudaMemcpyAsync(a, local, 64, {UP}, s);"
        return host(f"float local[16]; {copy} {wait} local[0] = 1;", before)

    return {
        "direct": sent(f"{call}(s);"),
        "nested helpers": sent("outer@(s);", nested("cudaStream_t s", "s", f"{call}(s);")),
        "macro": sent("FINISH@(s);", f"#define FINISH@(s) {call}(s)"),
        "method": sent(
            "Queue@ q{s}; q.finish();",
            f"struct Queue@ {{ cudaStream_t s; void finish() {{ {call}(s); }} }};",
        ),
        "lambda defined earlier": host(
            f"auto finish = [&] {{ {call}(s); }}; float local[16];\n"
            f"cudaMemcpyAsync(a, local, 64, {UP}, s); finish(); local[0] = 1;"
        ),
    }


def mappings(flag):
    return routed(host("SETUP cudaHostAlloc(&h, n, USED);"), "unsigned", flag)


def accumulations(clear):
    def fresh(device, before="", launch="k@<<<1, n>>>(bins);", make="cudaMalloc(&bins, 64);"):
        kernel = f"{before}\n__global__ void k@(int *bins) {{ {device} }}\n"
        return host(f"int *bins; {make} {clear} {launch}", kernel)

    add = "atomicAdd(&bins[threadIdx.x], 1);"
    return {
        "direct": fresh(add),
        "offset": fresh("atomicAdd(bins + threadIdx.x, 1);"),
        "pointer in the kernel": fresh("int *mine = bins + threadIdx.x; atomicAdd(mine, 1);"),
        "reference in the kernel": fresh("int &mine = bins[threadIdx.x]; mine += 1;"),
        "device helper": fresh("bump@(bins);", f"__device__ void bump@(int *bins) {{ {add} }}"),
        "nested device helpers": fresh(
            "outer@(bins);", nested("int *bins", "bins", add, "__device__")
        ),
        "device macro": fresh("BUMP@(bins);", "#define BUMP@(p) atomicAdd(&p[threadIdx.x], 1)"),
        "spelled out": fresh("bins[threadIdx.x] = bins[threadIdx.x] + 1;"),
        "alias on the host": fresh(add, launch="int *same = bins; k@<<<1, n>>>(same);"),
        "checked allocation": fresh(
            add, "#define OK@(e) if (e) abort()", make="OK@(cudaMalloc((void **)&bins, 64));"
        ),
        "launch in a loop": fresh(add, launch="for (int i = 0; i < n; i++) k@<<<1, n>>>(bins);"),
        "launch in a helper": fresh(add, launch="go@(bins);").replace(
            "void run@", "void go@(int *p) { k@<<<1, 64>>>(p); }\nvoid run@"
        ),
    }


def transforms(read):
    def after(then, before=""):
        return host(f"cufftExecR2C(n, a, (cufftComplex *)b); {then}", before)

    def back(source):
        return f"cudaMemcpy(h, {source}, n, cudaMemcpyDeviceToHost);"

    reader = "__global__ void k@(const float *v, float *to) { *to = *v; }"
    return {
        "direct": after(back(read)),
        "offset": after(back(f"{read} + 4")),
        "alias": after(f"float *same = {read}; {back('same')}"),
        "alias as the input": host(
            f"float *same = a; cufftExecR2C(n, same, (cufftComplex *)b); {back(read)}"
        ),
        "earlier alias": host(
            f"float *same = {read}; cufftExecR2C(n, a, (cufftComplex *)b); {back('same')}"
        ),
        "helper": after(
            f"get@(h, {read}, n);", f"void get@(float *h, float *p, int n) {{ {back('p')} }}"
        ),
        "macro": after(f"GET@({read});", f"#define GET@(p) {back('p')}"),
        "kernel": after(f"k@<<<1, 1>>>({read}, h);", reader),
    }


def callbacks(call):
    def enqueued(given, before, setup=""):
        return host(f"{setup} cudaLaunchHostFunc(s, {given}, h);", before)

    done = f"void done@(void *p) {{ {call}(p); }}\n"
    use = host("SETUP cudaLaunchHostFunc(s, USED, h);", done)
    return routed(use, "cudaHostFn_t", "done@") | {
        "deep call": enqueued("outer@", nested("void *p", "p", f"{call}(p);")),
        "call in a macro": enqueued(
            "done@", f"#define DROP@(p) {call}(p)\nvoid done@(void *p) {{ DROP@(p); }}"
        ),
        "inline lambda": enqueued(f"[](void *p) {{ {call}(p); }}", ""),
        "given to a wrapper": host(
            "later@(s, done@, h);",
            done + "void later@(cudaStream_t s, cudaHostFn_t f, void *p) "
            "{ cudaLaunchHostFunc(s, f, p); }",
        ),
    }


FAULTS = {
    "copy's kind": (
        {"staged-copy direction=to-device"},
        kinds(UP),
        kinds("cudaMemcpyDeviceToDevice"),
    ),
    "copy's size": ({"staged-copy scalar=True"}, sizes("sizeof(int)"), sizes("n * sizeof(int)")),
    "linked copy": ({"staged-copy linked=True"}, links("a"), links("b")),
    "pageable copy": (
        {"async-pageable-copy"},
        pageables(""),
        pageables("cudaStreamSynchronize(s);"),
    ),
    "wait": ({"async-pageable-copy"}, waits("cudaStreamDestroy"), waits("cudaStreamSynchronize")),
    "mapping": (
        {"mapped-memory"},
        mappings("cudaHostAllocMapped"),
        mappings("cudaHostAllocDefault"),
    ),
    "fresh memory": (
        {"uncleared-allocation"},
        accumulations(""),
        accumulations("cudaMemset(bins, 0, 64);"),
    ),
    "FFT's input": ({"fft-input-reused"}, transforms("a"), transforms("b")),
    "callback": ({"runtime-call-in-callback"}, callbacks("cudaFreeHost"), callbacks("free")),
}
