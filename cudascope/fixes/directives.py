"""Fixes that are made with the preprocessor: includes, tests of macros, and guards for HIP."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from cudascope.analysis.conditionals import conditionals_of
from cudascope.analysis.gpu.warp_names import INTRINSICS
from cudascope.fixes.header import AMD
from cudascope.fixes.source import NoFixError, Source
from cudascope.fixes.warps.causes import fix_calls_in
from cudascope.fixes.workbench import Draft, Fixer, Workbench
from cudascope.model.fix import Edit
from cudascope.model.grammars import grammar
from cudascope.model.hazard import Hazard
from cudascope.model.index import Branch

_DATA = grammar("compat")
_NOT_AMD = "!defined(__HIP_PLATFORM_AMD__) && !defined(__HIP__)"
_DEVICE_PASS = "defined(__HIP_DEVICE_COMPILE__)"
_PLATFORM = "defined(__HIP_PLATFORM_AMD__)"
_ARCH = "__CUDA_ARCH__"
_DIRECTIVE = re.compile(r"[ \t]*#[ \t]*(ifdef|ifndef|if|elif)\b[ \t\r]*")
_ENDS_OPERAND = re.compile(r"[\s)]*(?:&&|\|\||$)")
_ASSEMBLY = re.compile(r"\b(?:asm|__asm__|__asm)\b")
#: `__CUDA_ARCH__` is above this on every GPU that a supported toolkit builds for.
_ANY_GPU = 300
#: Likewise `CUDA_VERSION`. Tests for CUDA 9 choose between intrinsics, of which HIP has both kinds.
_ANY_TOOLKIT = range(1000, 9000)


def unmapped_header(bench: Workbench, hazard: Hazard, draft: Draft) -> None:
    source, name = bench.place(hazard), str(hazard.facts["header"])
    other = next((new for old, new in _DATA["headers"].items() if fnmatchcase(name, old)), None)
    if other is None:
        raise NoFixError
    start, end = source.line_start(hazard.span.start), source.line_end(hazard.span.start)
    includes = [f"#include <{each}>" for each in other.split()]
    opening = [f"#if {AMD}", *includes, "#else"] if other else [f"#if {_NOT_AMD}"]
    line = source.written(start, end).removesuffix("\n")
    draft.edits += source.replace_lines(start, end, [*opening, line, "#endif"])
    names = " and ".join(f"`{each}`" for each in other.split())
    draft.title = f"Include {names} on AMD" if other else "Leave the include out on AMD"


def macro_guard(bench: Workbench, hazard: Hazard, draft: Draft) -> None:
    """Lets HIP pass a test of `__CUDA_ARCH__` or of the toolkit's version, as a new GPU does."""
    source = bench.place(hazard)
    group = conditionals_of(bench.context, source.file).starting_at(hazard.span.start)
    is_arch = hazard.rule == "cuda-arch-guard"
    macros = [_ARCH] if is_arch else list(grammar("guards")["toolkit"])
    tests = [each for branch in group.branches for each in _tests(source, branch, macros)]
    numbers = [int(each["number"] or 0) for each in tests]
    if is_arch:
        is_versioned = any(number > _ANY_GPU for number in numbers)
    else:
        compared = [number for number in numbers if number]
        is_versioned = not compared or any(number not in _ANY_TOOLKIT for number in compared)
    if is_arch and is_versioned and hazard.facts["outcome"] == "fallback":
        # The branch for older GPUs builds, and is often the better one for AMD.
        raise NoFixError
    if _ASSEMBLY.search(source.code, group.at, group.end):
        raise NoFixError("the branch holds assembly")
    for branch in group.branches:
        draft.edits += _also_for(source, branch, macros, _DEVICE_PASS if is_arch else _PLATFORM)
    draft.title = f"Take NVIDIA's branch in HIP's {'device pass' if is_arch else 'build'} too"
    if is_versioned:
        draft.reviews.append(
            "HIP now compiles the branch that was written for a recent "
            f"{'NVIDIA GPU' if is_arch else 'CUDA toolkit'}. Check that AMD has what it uses."
        )
    # The branch's own masks would be new faults, so they are part of this fix.
    inside = (s for each in group.branches for s in group.conditionals.symbols_in(each))
    if not INTRINSICS.keys().isdisjoint(re.findall(r"\w+", source.code[group.at : group.end])):
        for symbol in [group.function] if group.function else inside:
            fix_calls_in(bench, symbol, draft)


def header_guard(bench: Workbench, hazard: Hazard, draft: Draft) -> None:
    source, macro = bench.place(hazard), str(hazard.facts["macro"])
    own = _DATA["guard_macros"].get(grammar("dialect")["guard_macros"][macro])
    if own is None:
        raise NoFixError
    group = conditionals_of(bench.context, source.file).starting_at(hazard.span.start)
    draft.edits += _also_for(source, group.branches[0], [macro], f"defined({own})")
    draft.title = "Test the guard macro of HIP's header too"


def _tests(source: Source, branch: Branch, macros: list[str]) -> list[re.Match[str]]:
    """Each `defined(MACRO)`, `MACRO >= 700` or bare `MACRO` in a branch's directive."""
    names = "|".join(macros)
    pattern = re.compile(
        rf"\bdefined\s*(?:\(\s*(?:{names})\s*\)|\s(?:{names})\b)"
        rf"|(?:\(\s*(?:{names})\s*\)|\b(?:{names})\b)(?:\s*(?P<op>[<>]=?)\s*(?P<number>\d+)\b)?"
    )
    return list(pattern.finditer(source.code, branch.at, source.line_end(branch.at)))


def _also_for(source: Source, branch: Branch, macros: list[str], hip: str) -> Iterator[Edit]:
    """Makes each test of the macros come out, where `hip` holds, as for their highest value."""
    code, tests = source.code, _tests(source, branch, macros)
    directive = _DIRECTIVE.match(code, source.line_start(branch.at))
    if not tests or not directive:
        return
    if directive[1] in ("ifdef", "ifndef"):
        own = f"defined({tests[0][0]})"
        test = f"{own} || {hip}" if directive[1] == "ifdef" else f"!{own} && !{hip}"
        yield source.replace(directive.start(1), tests[0].end(), f"if {test}")
        return
    line_end = source.line_end(branch.at)
    for each in tests:
        before = code[directive.end() : each.start()].rstrip()
        after = code[each.end() : line_end].strip()
        # `!X > 1`, `(X) / 100` and `AT_LEAST(X)` test something else than the macro.
        opens = ("(", "&&", "||") if each["op"] else ("(", "&&", "||", "!")
        is_after_operator = not before or before.endswith(opens)
        is_whole = is_after_operator and _ENDS_OPERAND.match(after)
        if not is_whole or re.search(r"\w\s*\(?$", before):
            raise NoFixError("the test computes with the macro")
        other = f" && !{hip}" if (each["op"] or "").startswith("<") else f" || {hip}"
        if (not before and not after) or (before.endswith("(") and after.startswith(")")):
            yield source.insert(each.end(), other)
        else:
            yield from source.wrap(each.start(), each.end(), "(", f"{other})")


def own_definition(bench: Workbench, hazard: Hazard, draft: Draft) -> None:
    """Leaves out a function that HIP's headers define too."""
    source = bench.place(hazard)
    symbol = bench.symbol_at(source.file, hazard.span.start)
    if symbol is None or symbol.owner:
        raise NoFixError
    code, first, last = source.code, symbol.definition.start, symbol.definition.end
    start, end = source.line_start(first), source.line_end(last - 1)
    crosses = (
        (start <= each.at < end) != (start <= each.end < end) for each in source.file.unit.branches
    )
    if code[start:first].strip() or code[last:end].strip(" \t\n;") or any(crosses):
        raise NoFixError("the definition shares its lines with other code")
    draft.edits += source.add_lines(start, [f"#if {_NOT_AMD}"])
    draft.edits += source.add_lines(end, ["#endif"], closes=True)
    draft.title = "Use HIP's definition on AMD"
    if hazard.rule == "vector-operator":
        draft.reviews.append(
            "HIP's operator works on each component. Check that this one does too."
        )
    elif hazard.facts.get("operand") == "type":
        draft.reviews.append("Check that HIP's type has the members that the code uses.")
    elif hazard.rule == "merged-types":
        draft.title = "Keep the runtime's overload alone on AMD"
        draft.reviews.append("Check that the runtime's overload serves the driver's calls too.")


FIXERS: dict[str, Fixer] = {
    "unmapped-header": unmapped_header,
    "cuda-arch-guard": macro_guard,
    "toolkit-version-guard": macro_guard,
    "header-guard-macro": header_guard,
    "overload-collision": own_definition,
    "vector-operator": own_definition,
    "merged-types": own_definition,
}
