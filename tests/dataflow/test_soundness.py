"""What the interpreter knows of random integer programs holds when every thread runs them.

Each program is written twice, in CUDA and in Python. Its stores to `out` are the values checked.
"""

import random
from collections import defaultdict

import pytest

from cudascope.analysis.dataflow.domains.uniformity import Uniformity
from cudascope.analysis.dataflow.events import Access
from cudascope.analysis.launches.instances import evaluate
from cudascope.model import arithmetic
from cudascope.model.settings import Settings
from cudascope.pipeline.run import linked

BLOCKS, THREADS, WARP = 2, 64, 32
VARIABLES = ("a", "b", "c", "s.m", "e[0]", "e[1]")
PROGRAMS = 30
SIMPLE = ("set", "set", "store", "store", "jump", "out")
COMPOUND = ("if", "if", "loop", "loop", "while", "switch")


class Writer:
    """An expression is a pair of texts, and a statement a pair of lists of lines."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.stores = 0

    def expression(self, names, depth=2):
        pick = self.random.choice
        if not depth or self.random.random() < 0.2:
            leaf = pick(names) if self.random.random() < 0.7 else str(pick([0, 1, 2, 5, 32]))
            return leaf, leaf
        (x, px), (y, py), (z, pz) = (self.expression(names, depth - 1) for _ in range(3))
        op, size = pick(["+", "-", "<", "<=", "==", "!=", "&", "|", "^"]), pick([2, 3, 32, 64])
        by = pick(["/", "%", "*", "<", ">=", "&"])
        forms = [
            (f"({x} {op} {y})", f"c_({op!r}, {px}, {py})"),
            (f"({x} {by} {size})", f"c_({by!r}, {px}, {size})"),
        ] * 3 + [
            (f"({x} >> 5)", f"({px} >> 5)"),
            (f"({x} & 31)", f"({px} & 31)"),
            (f"({x} & -32)", f"({px} & -32)"),
            (f"({x} ? {y} : {z})", f"({py} if {px} else {pz})"),
            (f"({x} && !{y})", f"int(bool({px}) and not {py})"),
            (f"min({x}, {y})", f"min({px}, {py})"),
        ]
        if "n" in names:
            forms += [(f"helper@({x}, {y})", f"helper({px}, {py})")] * 2
        return pick(forms)

    def block(self, names, depth, turns, may_leave=True):
        """`turns` names the counters of the loops around it."""
        cuda, python = [], []
        for _ in range(self.random.randint(1, 3)):
            one, other = self.statement(names, depth, turns, may_leave)
            cuda += one
            python += [f" {line}" for line in other]
        return cuda, python

    def statement(self, names, depth, turns, may_leave):
        kind = self.random.choice([*SIMPLE, *COMPOUND] if depth else SIMPLE)
        value, p_value = self.expression(names)
        if kind == "if":
            (then, p_then), (other, p_other) = (self.block(names, depth - 1, turns) for _ in "ab")
            cuda = [f"if ({value}) {{", *then, "} else {", *other, "}"]
            return cuda, [f"if {p_value}:", *p_then, "else:", *p_other]
        if kind == "loop":
            return self.loop(names, depth, turns)
        if kind == "while":
            return self.counted_down(names, depth, turns)
        if kind == "switch":
            (one, p_one), (two, p_two), (rest, p_rest) = (
                self.block(names, 0, turns, False) for _ in "abc"
            )
            cuda = [
                f"switch ({value}) {{ case 0:",
                *one,
                "case 1:",
                *two,
                "break; default:",
                *rest,
                "}",
            ]
            tests = [f"label = {p_value}", "if label == 0:", *p_one, "if label in (0, 1):", *p_two]
            return cuda, [*tests, "else:", *p_rest]
        if kind == "out":
            call = self.random.choice(["by_reference@(b, {});", "by_pointer@(&b, {});"])
            return [call.format(value)], [f"b = {p_value} if b > 1 else b"]
        if kind == "jump" and turns and may_leave:
            jump = self.random.choice(["break", "continue"])
            return [f"if ({value}) {jump};"], [f"if {p_value}: {jump}"]
        if kind == "jump" and "n" not in names:
            return [f"if ({value}) return a;"], [f"if {p_value}: return a"]
        if kind == "store" and "n" in names:
            return self.store(value, p_value, turns)
        name = self.random.choice([each for each in VARIABLES if each in names])
        op = self.random.choice(["=", "=", "+="])
        return [f"{name} {op} {value};"], [f"{name} {op} {p_value}"]

    def loop(self, names, depth, turns):
        i, turn = f"i{depth}", f"turn{depth}"
        bound, p_bound = self.expression(names, 1)
        head, values = self.random.choice(
            [
                (f"{i} = 0; {i} < last{depth}; {i}++", f"range({p_bound} & 3)"),
                (f"{i} = t; {i} < 96; {i} += 32", "range(t, 96, 32)"),
                (f"{i} = 1; {i} <= 6; {i} += 2", "(1, 3, 5)"),
                (f"{i} = 4; {i} > 0; {i} /= 2", "(4, 2, 1)"),
                (f"{i} = 1; {i} < 7; {i} <<= 1", "(1, 2, 4)"),
            ]
        )
        body, p_body = self.block((*names, i), depth - 1, (*turns, turn))
        cuda = [f"{{ int last{depth} = {bound} & 3;", f"for (int {head}) {{", *body, "} }"]
        return cuda, [f"for {turn}, {i} in enumerate({values}):", *p_body]

    def counted_down(self, names, depth, turns):
        i, turn = f"i{depth}", f"turn{depth}"
        start, p_start = self.expression(names, 1)
        body, p_body = self.block((*names, i), depth - 1, (*turns, turn))
        if self.random.random() < 0.5:
            cuda = [f"while ({i} > 0) {{ {i}--;", *body, "}"]
            values = f"range(({p_start} & 3) - 1, -1, -1)"
        else:
            cuda = ["do {", *body, f"}} while (--{i} > 0);"]
            values = f"range({p_start} & 3, 0, -1) or [0]"
        python = [f"for {turn}, {i} in enumerate({values}):", *p_body]
        return [f"{{ int {i} = {start} & 3;", *cuda, "}"], python

    def store(self, value, p_value, turns=()):
        self.stores += 1
        note = f"note({self.stores}, [{', '.join(turns)}], {p_value})"
        return [f"out[{self.stores}] = {value};"], [note]

    def program(self):
        helper, p_helper = self.block(("a", "b", "t"), 1, ())
        names = (*VARIABLES, "t", "g", "n")
        parts = [self.block(names, 2, ()) for _ in range(2)]
        parts += [(one, [f" {two}"]) for one, (two,) in (self.store(v, v) for v in VARIABLES)]
        cuda = [
            "struct S@ { int m = 1; };",
            "__device__ void by_reference@(int &x, int y) { if (x > 1) x = y; }",
            "__device__ void by_pointer@(int *x, int y) { if (*x <= 1) return; *x = y; }",
            "__device__ int helper@(int a, int b) { const int t = threadIdx.x;",
            *helper,
            "return a - b; }",
            "__global__ void k@(int *out, int n) {",
            "const int t = threadIdx.x, g = blockIdx.x;",
            "int a = t, b = g, c = 3, e[2] = {0, 7}; S@ s;",
            *(line for lines, _ in parts for line in lines),
            "}",
            f"void run@(int *out, int n) {{ k@<<<{BLOCKS}, {THREADS}>>>(out, n); }}",
        ]
        python = [
            "def helper(a, b):",
            *p_helper,
            " return a - b",
            "class S: m = 1",
            "def kernel():",
            " a, b, c, e, s = t, g, 3, [0, 7], S()",
            *(line for _, lines in parts for line in lines),
        ]
        return "\n".join(cuda), "\n".join(python)


def run_threads(python):
    """For each store: the block, the thread, the turns of its loops and the value, each time."""
    seen = defaultdict(list)

    def note(store, turns, value):
        seen[store].append((scope["g"], scope["t"], tuple(turns), value))

    scope = {"c_": lambda *parts: int(arithmetic.binary(*parts)), "note": note, "n": -5}
    exec(python, scope)
    for scope["g"] in range(BLOCKS):
        for scope["t"] in range(THREADS):
            scope["kernel"]()
    return seen


def check(store, seen):
    value = store.value
    assert not store.path.dead
    groups = defaultdict(set)
    for block, thread, turns, number in seen:
        assert value.low <= number <= value.high
        assert value.constant in (None, number)
        place = (block, thread // WARP, thread)[: value.uniformity]
        groups[place, turns].add(number)
    assert all(len(numbers) == 1 for numbers in groups.values()), value.uniformity


@pytest.mark.parametrize("batch", range(3))
def test_each_thread_stores_what_the_interpreter_allows(tmp_path, batch):
    programs = [Writer(batch * PROGRAMS + n).program() for n in range(PROGRAMS)]
    for n, (cuda, _) in enumerate(programs):
        (tmp_path / f"{n}.cu").write_text(cuda.replace("@", str(n)))
    context = linked(tmp_path, Settings(jobs=1))
    assert len(context.program.kernels) == PROGRAMS
    known = []
    for kernel in context.program.kernels:
        cuda, python = programs[int(kernel.symbol.name[1:])]
        (run,) = evaluate(context, kernel.symbol).evaluations
        stores = {e.place.path[-1].constant: e for e in run.all(Access) if e.is_write}
        for number, seen in run_threads(python).items():
            try:
                check(stores[number], seen)
            except (AssertionError, KeyError) as error:
                pytest.fail(f"out[{number}]: {error!r} in\n{cuda}")
            known.append(stores[number].value)
    # Knowing nothing would be sound too.
    assert sum(each.high - each.low < 100 for each in known) > len(known) / 4
    assert {each.uniformity for each in known} >= set(Uniformity) - {Uniformity.WARP}
