"""Atomics, by their operand's type and its memory."""

from faults.routes import nested, routed

WIDE = "unsigned long long"


def kernel(body, before="", params="void *v, int n"):
    return f"{before}\n__global__ void k@({params}) {{\n{body}\n}}\n"


def operands(type):
    add = "atomicAdd(p, 1);"
    generic = f"template <class T> __global__ void k@(T *p) {{ {add} }}\n"
    others = ("int", "unsigned", "float", "__half", "__half2", "float2", "float4")
    launches = "".join(f"k@<{each}><<<1, 64>>>(({each} *)v);\n" for each in (*others, type))
    chosen = (
        "template <int N> struct Word@ { using type = unsigned short; };\n"
        f"template <> struct Word@<8> {{ using type = {type}; }};\n"
        f"template <> struct Word@<9> {{ using type = {WIDE}; }};"
    )
    use = kernel("SETUP atomicAdd(USED, 1);", params=f"{type} *v, int n")
    return routed(use, f"{type} *", "v", "__device__") | {
        "traits": kernel(
            f"auto *p = (Count@::type *)v; {add}", f"struct Count@ {{ using type = {type}; }};"
        ),
        "template traits": kernel(
            f"auto *p = (typename Same@<{type}>::type *)v; {add}",
            "template <class T> struct Same@ { using type = T; };",
        ),
        "specialised traits": kernel(f"auto *p = (typename Word@<8>::type *)v; {add}", chosen),
        "partly specialised traits": kernel(
            f"auto *p = (Word@<int, false>::type *)v; {add}",
            f"template <class T, bool Big> struct Word@ {{ using type = {type}; }};\n"
            f"template <class T> struct Word@<T, true> {{ using type = {WIDE}; }};",
        ),
        "conditional": kernel(
            f"auto *p = (std::conditional_t<sizeof(int) == 4, {type}, {WIDE}> *)v; {add}"
        ),
        "field of a template": kernel(
            "atomicAdd(b.p, 1);", "template <class T> struct Box@ { T *p; };", f"Box@<{type}> b"
        ),
        "method of a template": kernel(
            "b.bump();",
            f"template <class T> struct Box@ {{ T *p; __device__ void bump() {{ {add} }} }};",
            f"Box@<{type}> b",
        ),
        "deduced at the launch": generic + f"void run@({type} *v) {{ k@<<<1, 64>>>(v); }}",
        "eighth launch": generic + f"void run@(void *v) {{ {launches} }}",
        "nested templates": kernel(
            f"outer@(({type} *)v);", nested("T *p", "p", add, "template <class T> __device__")
        ),
        "generic lambda": kernel(f"auto bump = [](auto *p) {{ {add} }}; bump(({type} *)v);"),
        "alias of atomic_ref": kernel(
            f"Ref@ r(*({type} *)v); r.fetch_add(1);", f"using Ref@ = cuda::atomic_ref<{type}>;"
        ),
        "atomic as a field": kernel(
            "((Box@ *)v)->count.fetch_add(1);", f"struct Box@ {{ cuda::atomic<{type}> count; }};"
        ),
    }


def host_pointers(allocate):
    top = "atomicMax(top, 1);"
    largest = kernel(top, params="int *top")

    def run(body, before=largest):
        return f"{before}\nvoid run@(int n) {{ int *p; {body} }}\n"

    made, launch = f"{allocate}(&p, 4);", "k@<<<1, 64>>>(p);"
    return routed(run(f"{made} SETUP k@<<<1, 64>>>(USED);"), "int *", "p") | {
        "allocated by a helper": run(
            f"make@(&p); {launch}", largest + f"void make@(int **to) {{ {allocate}(to, 4); }}"
        ),
        "returned by a helper": run(
            f"p = make@(); {launch}", largest + f"int *make@() {{ int *p; {made} return p; }}"
        ),
        "nested launchers": run(f"{made} outer@(p);", largest + nested("int *p", "p", launch)),
        "nested device helpers": run(
            made + launch,
            kernel("outer@(top);", nested("int *top", "top", top, "__device__"), "int *top"),
        ),
        "late launch": run(
            "".join(f"int *q{n}; k@<<<1, 64>>>(q{n});\n" for n in range(20)) + made + launch
        ),
        "struct of arguments": run(
            f"{made} Args@ a; a.top = p; k@<<<1, 64>>>(a);",
            kernel("atomicMax(a.top, 1);", "struct Args@ { int *top; };", "Args@ a"),
        ),
    }


FAULTS = {
    "atomic's type": ({"atomic-operation type=int64"}, operands(WIDE), operands("unsigned")),
    "atomic's memory": (
        {"atomic-on-host-memory"},
        host_pointers("cudaMallocHost"),
        host_pointers("cudaMalloc"),
    ),
}
