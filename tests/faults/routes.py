"""Everyday ways for a value of any type to get to its use, in host or device code."""

BOX = "struct Box@ { int n; TYPE w; };"
LONG = "assert(n == n);\n" * 40
CHAIN = "FN TYPE f0_@(TYPE x) { return x; }\n" + "".join(
    f"FN TYPE f{n + 1}_@(TYPE x) {{ return f{n}_@(x); }}\n" for n in range(10)
)
COPIES = "TYPE w0 = VALUE;" + "".join(f" TYPE w{n + 1} = w{n};" for n in range(10))

#: The definitions before the function, the statements before the use, and the expression there.
ROUTES = {
    "direct": ("", "", "VALUE"),
    "split declaration": ("", "TYPE w; w = VALUE;", "w"),
    "braces": ("", "TYPE w{VALUE};", "w"),
    "many copies": ("", COPIES, "w10"),
    "typedef": ("typedef TYPE word@;", "word@ w = static_cast<word@>(VALUE);", "w"),
    "ternary": ("", "TYPE w = n > 4 ? VALUE : VALUE;", "w"),
    "both branches": ("", "TYPE w; if (n) w = VALUE; else w = VALUE;", "w"),
    "reference": ("", "TYPE w; TYPE &r = w; r = VALUE;", "w"),
    "array": ("", "TYPE w[2] = {VALUE, VALUE};", "w[n & 1]"),
    "out pointer": ("FN void set@(TYPE *to, TYPE x) { *to = x; }", "TYPE w; set@(&w, VALUE);", "w"),
    "out reference": (
        "FN void set@(TYPE &to, TYPE x) { to = x; }",
        "TYPE w; set@(w, VALUE);",
        "w",
    ),
    "long helper": (f"FN TYPE same@(TYPE x, int n) {{ {LONG} return x; }}", "", "same@(VALUE, n)"),
    "nested helpers": (CHAIN, "", "f10_@(VALUE)"),
    "template helper": ("template <class T> FN T same@(T x) { return x; }", "", "same@(VALUE)"),
    "macro": ("#define SAME@(x) (x)", "", "SAME@(VALUE)"),
    "lambda": ("", "auto get = [&] { return VALUE; };", "get()"),
    "member": (BOX, "Box@ b; b.w = VALUE;", "b.w"),
    "aggregate": (BOX, "Box@ b = {1, VALUE};", "b.w"),
    "constructor": (
        "struct Box@ { TYPE w; FN Box@(TYPE x) : w(x) {} };",
        "Box@ b(VALUE);",
        "b.w",
    ),
    "setter and getter": (
        "class Box@ { TYPE w; public: FN void set(TYPE x) { w = x; }\n"
        "FN TYPE get() const { return w; } };",
        "Box@ b; b.set(VALUE);",
        "b.get()",
    ),
}


def routed(frame, type, value, space=""):
    """For each route, the frame with the value for `USED`. `SETUP` marks where the route starts."""
    found = {}
    for name, (before, setup, used) in ROUTES.items():
        code = f"{before}\n{frame.replace('SETUP', setup).replace('USED', used)}\n"
        found[name] = code.replace("TYPE", type).replace("VALUE", value).replace("FN", space)
    return found


def nested(params, arguments, body, space=""):
    """Ten functions that only pass their arguments on to a `body`. The outermost is `outer@`."""
    names = [*(f"inner{n}_@" for n in range(9)), "outer@"]
    bodies = [body, *(f"{name}({arguments});" for name in names)]
    pairs = zip(names, bodies, strict=False)
    return "".join(f"{space} void {name}({params}) {{ {inner} }}\n" for name, inner in pairs)
