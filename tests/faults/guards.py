"""Tests of the architecture, at run time and in the preprocessor."""

from faults.routes import nested, routed

KERNEL = "__global__ void k@(int *v) { v[0] = 1; }\n"
LAUNCH = "k@<<<1, 64>>>(v);"


def host(body, before=""):
    query = "cudaDeviceProp p; cudaGetDeviceProperties(&p, 0);"
    return f"{KERNEL}{before}\nvoid run@(int *v, int n) {{\n{query}\n{body}\n}}\n"


def capabilities(field):
    return routed(host(f"SETUP if (USED >= 8) {LAUNCH}"), "int", f"p.{field}") | {
        "copied properties": host(
            f"auto a = p; auto &b = a; auto *c = &b; auto d = c; if (d->{field} >= 8) {LAUNCH}"
        ),
        "typedef of the properties": host(
            f"Props@ q = p; if (q.{field} >= 8) {LAUNCH}", "typedef cudaDeviceProp Props@;"
        ),
        "properties in a vector": host(
            f"Info@ i; if (i.all[n].{field} >= 8) {LAUNCH}",
            "struct Info@ { std::vector<cudaDeviceProp> all; };",
        ),
    }


def dispatches(action):
    return routed(host(f"SETUP if (USED) {action}"), "bool", "(p.major >= 8)") | {
        "deep launch": host("if (p.major >= 8) outer@(v);", nested("int *v", "v", action)),
        "launch in a lambda": host(f"auto go = [&] {{ {action} }}; if (p.major >= 8) go();"),
        "compared with true": host(f"bool is = p.major >= 8; if (is == true) {action}"),
    }


def flags(otherwise):
    def guarded(levels):
        first = "#if __CUDA_ARCH__ >= 700\n#define HAS0_@\n#endif\n"
        chain = "".join(f"#ifdef HAS{n}_@\n#define HAS{n + 1}_@\n#endif\n" for n in range(levels))
        body = f"#ifdef HAS{levels}_@\nv[0] = 1;\n{otherwise}\n#endif"
        return f"{first}{chain}__global__ void k@(int *v) {{\n{body}\n}}\n"

    return {f"{levels} flags between": guarded(levels) for levels in (0, 1, 2, 6)}


FAULTS = {
    "capability": ({"capability-test"}, capabilities("major"), capabilities("warpSize")),
    "dispatch": ({"capability-test picks=kernels"}, dispatches(LAUNCH), dispatches("v[0] = 1;")),
    "lost branch": ({"cuda-arch-guard outcome=lost"}, flags(""), flags("#else\nv[0] = 2;")),
}
