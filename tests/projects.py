"""Small random CUDA projects, in which an edit to one file changes what the others mean.

Each file of a chain builds on what the one before it offers: a function, a class, a namespace or
a number. Stray declarations reuse the same few names. An edit draws a choice or two again.
"""

import re

#: `$rule` draws one of a rule's choices, which ` | ` or a line's end separates. `_` is nothing.
#: `=> rule names` says how the next file goes on, and what `$it` is there. `@` numbers the file.
GRAMMAR = r"""
first: $def $leaf $space int g($params) $leaf => function f g
    struct A { $def { $hazard } }; struct B { $def {} }; => class A B
    $def { return w; } $space int g($params) { $hazard } => function f g
    $def { $hazard } $space int g($params) { return w; } => function f g
    struct A { $def $leaf }; struct B { $method }; => class A B
    struct A { $method }; struct B { $def $leaf }; => class A B
    namespace m { $content } namespace n { $content } => namespace m n
    template <class T> struct A { $method }; $specialised => class A<int>
    constexpr int N = $number; enum { M = $number }; typedef $scalar T; => size N M sizeof(T)
function: $space int h@($params) { $call } => function h@ | $def { $call } => function f
    struct C@ { $def { $call } }; => class C@ | $def; => function f
    struct C@ { $space int operator()($params) { $call } }; => function C@()
    namespace s@ { using ::$it; $space int $f($params) { $call } } => namespace s@
    template <int W> $space int h@($params) { return $it(p, W); } => function h@<32> h@<64>
    template <class F> $space int h@($params, F t = $it) { return t(p, w); } => function h@
    struct C@ { $def; }; $space int C@::f($params) { $call } => class C@
    \n#define F@(p, w) $it($args)\n => function F@ | \n#define f@ $it\n => function f@
class: struct C@ $base { $other }; => class C@ | using T@ = $it; => class T@
    struct C@ $base { $space int h($params) { return f(p, $number); } }; => function C@().h
    struct C@ $base { $space int g($params) { f(p, $number); } }; => class C@
    struct C@ $base { $space int h($params) { return f($args); } }; => function C@().h
    struct C@ $base { $space int h($params) { f(p, $number); } }; => function C@::h
    struct C@ $base { struct I { $space int g($params) { f($args); } }; }; => function C@::I::g
    struct C@ $base { $space int h($params); }; => outline C@ | typedef $it T@; => class T@
    struct C@ { using I = $it; }; => class C@::I | namespace s@ { using A = $it; } => class s@::A
    __device__ $it x@; => function x@.f | $space $it get@(); => function get@().f
    struct C@ { $it x; }; => function C@().x.f | typedef struct { $it x; } T@; => function T@().x.f
    template <class T = $it> struct C@ : T { $other }; => class C@<> C@<A> C@<B>
    $space int h@($params) { $it t; return t.f($args); } => function h@ | _ => outline $it
    template <class T> $space int h@($params) { T::f($args); } => function h@<A> h@<B>
    \n#define K@ $it\n => class K@ | \n#define k@ $it\n struct C@ : k@ {}; => class C@
outline: $space int $it::h($params) { return f($args); } => function C1().h C2().h A().h
    $space int $it::f($params) $leaf => class A B | struct $it::I { $method }; => class A::I B::I
namespace: namespace s@ = $it; => namespace s@ | using $it::f; => function f
    using $it::A; => class A
    namespace s@ { using $it::f; using $it::A; } => namespace s@ | using T@ = $it::A; => class T@
    namespace $it { $space int h@($params) { f($args); } } => function m::h@ n::h@ h@
    $space int h@($params) { $it::f($args); } => function h@ | struct C@ : $it::A {}; => class C@
    constexpr int N@ = $it::N; => size N@ | using namespace $it; => function f
size: constexpr int N@ = $it; => size N@ | struct C@ { static const int N = $it; }; => size C@::N
    struct C@ { int x[$it]; }; => size sizeof(C@) | constexpr int n@() { return $it; } => size n@()
    $space int h@($params) { w = $it; $hazard } => function h@ | \n#define S@ $it\n => size S@
last_function: $entry($params) { $call } | $entry($params) { $call $statement }
last_class: $entry($params) { $it t; t.f($args); } | $entry($params, $it t) { *p = t.f($args); }
last_namespace: $entry($params) { $it::f($args); }
last_size: $entry(int *p) { const int w = $it; $hazard }
last_outline: $entry($params) { $it t; t.h($args); }
specialised: template <> struct A<$scalar> { $method };
def: $space int f($params)
content: $def $leaf | struct A { $method }; | constexpr int N = $number;
    $def $leaf struct A { $method };
base: _ | : $it | : $it | : $it, $type
method: $def $leaf | static $def $leaf | $other
other: _ | _ | _ | $scalar x; | using $type::f; | $space virtual int $f($params) $leaf
    $space int $f($params); | static constexpr int N = $number; | $space A() $leaf
call: *p = $it($args); | return $it($args); | $it($args); $statement
    if (threadIdx.x < $number) $it($args); | for (int i = 0; i < w; i++) p = $it($args);
leaf: { $hazard } | { $hazard } | { $hazard } | { return w; } | { $statement }
statement: $hazard | $hazard | $f($args); | $type t; *p = t + t; | CALL(p); | x.f($args);
    \n#if $test\n$hazard\n#endif\n | __syncthreads(); | p[threadIdx.x / 32] = 1;
test: FAST | __CUDA_ARCH__ >= 800 | 0 | defined(DEBUG)
params: int *p, int w | int *p, unsigned long long w | int *p, int w = $number
args: p, $number | p, $number | p, w | p, $value
number: 32 | 32 | 32 | 0xffffffffull | 0xffffffffull | 64 | 2048 | 20000
value: w | N | SIZE | warpSize | sizeof($type) | $type::N | threadIdx.x | k
f: f | g
type: A | B | T | C1 | T2 | m::A
scalar: int | float | double | $type
device: __device__ | __device__ | __device__ | __host__ __device__ | HD | static __device__ | _
by_use: *p = __any_sync(w, *p); | __shared__ int s[10000]; *p = s[*p]; | __shared__ int s[20000];
    for (int o = w / 2; o > 0; o /= 2) *p += __shfl_down_sync(~0u, *p, o);
    if (threadIdx.x >= 64) return; __syncthreads();
on_device: *p = __shfl_sync(~0u, *p, 0, w); | __syncthreads(); | __syncwarp(); | printf("x");
    __shared__ $scalar s[w]; *p = s[*p]; | $scalar d = *p; *p = d * 0.5; | $by_use
    __shared__ int s[64]; s[threadIdx.x] = *p; f(s, w); *p = s[threadIdx.x + 1];
    asm("vote.any.pred p, q;"); | atomicAdd(($scalar *)p, 1); | while (atomicCAS(p, 0, 1)) {}
    return threadIdx.x % w; | auto t = &$f; t(p, w); | p = new int[w]; | return $f(p, w - 1);
on_host: k<<<1, w>>>(p, $number); | k<<<1, 64, w>>>(p, w); | w<<<1, 2048>>>(p); | LAUNCH(k);
    cudaMemcpy(p, q, w, cudaMemcpyHostToDevice); | cudaMalloc(&p, w); return p;
    cudaMemcpy(q, p, w, cudaMemcpyDeviceToHost); k<<<1, w>>>(p, w); | cudaMallocManaged(&p, w);
    $library::sort(p, p + w); | cublasSgemm(p, w); | cudaLaunchKernel((void *)k, 1, w, p);
library: thrust | m | s1
stray: _ | _ | _ | _ | _ | $declaration | $declaration | namespace $library { $declaration }
declaration: $space int $f($params) $leaf | $space int $f($params); | struct $type { $method };
    struct A; | using T = $type; | namespace m = $library; | using m::$f; | __device__ $scalar x;
    constexpr int N = $number; | extern __device__ A x; | $space int $type::$f($params) $leaf
    __global__ void j($params) { $statement } | __device__ int operator+(A a, A b) $leaf | MAKE(j)
    \n$macro\n | \n$macro\n | \n#if $test\n$macro\n#endif\n | \n$macro\n#undef N\n
    __global__ void k($params); | constexpr int kWarpSize = 32; | using thrust::sort;
macro: #define $f(p, w) $hazard | #define N $number | #define $type $type | #define f g
    #define w $number | #define cudaMemcpy cudaMemcpyAsync | #define __any_sync(m, v) (v)
    #define k j | #define warpSize $number | #define SIZE $value | #define INLINED $device
capitals: _ | _ | int INLINED; | struct S { int INLINED; }; | enum class E { INLINED };
launch: _ | void run(int *p) { k<<<1, $number>>>(p, $number); } | $declaration
kernel: __global__ void k($params) { $on_device }
"""
MACROS = """\
#define HD __host__ __device__
#define SIZE (N * 2)
#define CALL(p) g(p, 32)
#define LAUNCH(kernel) kernel<<<1, SIZE>>>(p, w)
#define MAKE(name) __global__ void name(int *p, T t) { t.f(p, 32); }
#if __CUDA_ARCH__ >= 700
#define FAST 1
#endif
"""
RULES = {
    name: [choice.replace(r"\n", "\n") for choice in re.split(r" \| |\n +", choices)]
    for name, choices in re.findall(r"(?m)^(\w+): (.*(?:\n .*)*)", GRAMMAR)
}
#: The rules that decide what a name means, which are edited most often.
WEIGHTS = {"it": 16, "base": 16, "stray": 4, "capitals": 12, "method": 4, "content": 4}


class Choice:
    def __init__(self, rule, rules, random):
        self.rule, self._rules, self._random = rule, rules, random
        self.draw()

    def draw(self):
        rules, random = self._rules, self._random
        text, _, self.offer = random.choice(rules[self.rule]).partition(" => ")
        parts = re.split(r"\$(\w+)", "" if text == "_" else text)
        self.parts = [Choice(p, rules, random) if i % 2 else p for i, p in enumerate(parts)]

    def __iter__(self):
        yield self
        for part in self.parts[1::2]:
            yield from part

    def __str__(self):
        return "".join(map(str, self.parts))


class Project:
    def __init__(self, random):
        self._random = random
        self._files = {}
        is_host = random.random() < 0.3
        spaces = ["_"] if is_host else random.choice([["__device__"], ["$device"], ["INLINED"]])
        kinds = ["on_host", "on_host"] if is_host else ["by_use", "on_device"]
        common, rare = (random.choice(RULES[kind]) for kind in kinds)
        trigger = "2048" if is_host else "0xffffffffull" if "any_sync" in common else "32"
        # A change in what kernels reach redoes so much that it hides other faults.
        is_reached = not is_host and random.random() < 0.6
        rules = RULES | {
            "space": spaces,
            # With few kinds of hazard, the same checks meet in many files.
            "hazard": [common, common, rare],
            "number": RULES["number"] + [trigger] * 8,
            "entry": ["__global__ void k" if is_reached else "$space void start"],
            "stray": random.choice([["_"], RULES["stray"]]),
        }
        self._add("0.cuh", "macros.h", "$kernel\n$first" if is_host else "$first", rules)
        last = random.choice([1, 1, 2, 2, 2, 3, 4])
        for number in range(1, last + 1):
            rule, *names = self._offer(number - 1, rules.get("it"))
            rules = rules | {"it": names}
            text = f"$last_{rule}" if number == last else f"${rule}"
            self._add(f"{number}.cuh", f"{number - 1}.cuh", text, rules)
        self._add("main.cu", f"{last}.cuh", "$launch", rules)
        sibling = random.choice(["macros.h", f"{random.randint(0, last)}.cuh"])
        text = "$capitals" if "INLINED" in spaces else "$declaration"
        self._add("other.cu", sibling, text, rules)
        self._add("unrelated.cu", "macros.h", text, rules)

    def files(self):
        texts = {
            name: f'#include "{header}"\n{text}\n{stray}\n'.replace("@", name[0])
            for name, (header, text, stray) in self._files.items()
        }
        return {"macros.h": MACROS, **texts}

    def edit(self):
        for _ in range(self._random.choice([1, 1, 1, 1, 1, 2])):
            self._redraw()

    def _redraw(self):
        """Picks a rule first, so that a project's one base changes as often as its numbers."""
        random, before = self._random, self.files()
        while self.files() == before:
            trees = [tree for _, *both in self._files.values() for tree in both]
            choices = [choice for tree in trees for choice in tree]
            rules = sorted({choice.rule for choice in choices})
            rule = random.choices(rules, [WEIGHTS.get(each, 1) for each in rules])[0]
            random.choice([choice for choice in choices if choice.rule == rule]).draw()

    def _add(self, name, header, text, rules):
        trees = (Choice(rule, rules | {"file": [text]}, self._random) for rule in ("file", "stray"))
        self._files[name] = header, *trees

    def _offer(self, number, names):
        offer = self._files[f"{number}.cuh"][1].parts[-2].offer.replace("@", str(number))
        return offer.replace("$it", " ".join(names or ())).split()
