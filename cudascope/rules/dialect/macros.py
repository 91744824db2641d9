"""Macros that only NVIDIA's compiler and headers define, outside the tests of a version."""

from collections.abc import Iterator

from msgspec.structs import replace

from cudascope.analysis.conditionals import IfGroup, conditionals_of
from cudascope.analysis.context import Context
from cudascope.analysis.dialect.helper_headers import code_needing
from cudascope.analysis.dialect.macro_values import expanded_in, is_only_spelled
from cudascope.analysis.dialect.translators import translator_of
from cudascope.model.grammars import grammar
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.model.index import PROTOTYPE
from cudascope.model.location import RelatedLocation
from cudascope.program.files import File, Symbol
from cudascope.program.scc import bits
from cudascope.rules.dialect.common import counted_files, in_directive
from cudascope.rules.framework.check import check, definitions
from cudascope.rules.framework.repeats import fold_by_cause
from cudascope.targets import library_of_header

GUARD_MACRO = Rule(
    id="header-guard-macro",
    category="dialect",
    title="Code behind the guard macro of an NVIDIA header",
    explanation=(
        "Helper headers test a macro such as `__DRIVER_TYPES_H__` to learn whether one of NVIDIA's "
        "headers was included. No other toolkit defines it, so the definitions under the test "
        "vanish, and the code that uses them doesn't build."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example(
            "#ifdef __CUDA_RUNTIME_H__\n"
            "inline void wait() { cudaDeviceSynchronize(); }\n"
            "#endif\n"
            "void finish() { wait(); }\n"
        ),
    ),
    quiet=(
        Example(
            "#if defined(__CUDA_RUNTIME_H__) || defined(__HIP_PLATFORM_AMD__)\n"
            "inline void wait() { cudaDeviceSynchronize(); }\n"
            "#endif\n"
            "void finish() { wait(); }\n"
        ),
    ),
)
MACRO_IN_CODE = Rule(
    id="toolkit-macro-in-code",
    category="dialect",
    title="Toolkit macro used as a value",
    explanation=(
        "In an `#if`, a macro that isn't defined counts as 0. In ordinary code, such as a line "
        "that prints `CUDART_VERSION`, it is an undeclared name."
    ),
    confidence=Confidence.HIGH,
    fires=(Example("int major() { return CUDART_VERSION / 1000; }\n"),),
    quiet=(
        Example("#ifdef CUDART_VERSION\nint major() { return CUDART_VERSION / 1000; }\n#endif\n"),
    ),
)

_GUARDS: dict[str, str] = grammar("dialect")["guard_macros"]
_VALUES: list[str] = grammar("dialect")["value_macros"]
_VERSION_HEADERS = {"CUDA_VERSION": "cuda.h", "CUDART_VERSION": "cuda_runtime_api.h"}
_MAX_RELATED = 4


@check(GUARD_MACRO, over=counted_files)
def guard_macros(context: Context, file: File) -> Iterator[Hazard]:
    conditionals = conditionals_of(context, file)
    guarded = {group: mask for group in conditionals.groups if (mask := _lost_in(context, group))}
    lost = {s for group in guarded for s in conditionals.symbols_in(group.branches[0])}
    for group, mask in guarded.items():
        first = group.branches[0]
        # A definition elsewhere, such as in the `#else`, takes the place of a lost one.
        inside = (s for s in conditionals.symbols_in(first) if s.name and not s.owner)
        sole = [s for s in inside if _is_sole(context, s, lost)]
        macro = next(name for name in group.names if name in _GUARDS)
        needing = code_needing(context, sole, library_of_header(_GUARDS[macro]) or "runtime")
        users = [u for u in needing if u not in lost and context.is_analysed(u)]
        users = [user for user in users if context.program.compiled(user) & mask]
        if users:
            message = f"Only NVIDIA's `{_GUARDS[macro]}` defines `{macro}`, which this code needs."
            facts = {"macro": macro}
            hazard = in_directive(
                context, GUARD_MACRO, file, first.at, first.body, message, macro, facts
            )
            related = [RelatedLocation(u.location, "it uses what is defined there") for u in users]
            targets = hazard.targets & context.conditions.targets(mask)
            yield replace(hazard, targets=targets, related=tuple(related[:_MAX_RELATED]))


def _lost_in(context: Context, group: IfGroup) -> int:
    """The configurations that take a group's first branch only if a guard macro is defined."""
    first, conditions = group.branches[0], context.conditions
    guards = [name for name in group.names if name in _GUARDS]
    # A port may define the macro itself.
    if not guards or any(map(context.program.named, guards)):
        return 0
    defined = dict.fromkeys(guards, 1)
    undefined: dict[str, None] = dict.fromkeys(guards)
    return sum(
        config
        for config in (1 << bit for bit in bits(conditions.everywhere))
        if conditions.passes(group.file, first, config, undefined) == 0
        and conditions.passes(group.file, first, config, defined) != 0
    )


def _is_sole(context: Context, symbol: Symbol, lost: set[Symbol]) -> bool:
    around = context.program.includes.around[symbol.file]
    rivals = (s for s in context.program.named(symbol.name) if around & s.file.bit)
    return all(rival in lost or rival.kind is PROTOTYPE for rival in rivals)


@check(MACRO_IN_CODE, over=definitions(*_VALUES), merge=fold_by_cause)
def macros_in_code(context: Context, symbol: Symbol) -> Iterator[Hazard]:
    frame, conditions = context.resolver.frame(symbol), context.conditions
    used = expanded_in(context, symbol)
    for name in (name for macro in _VALUES for name in frame.body.named(macro)):
        if frame.body.binding(name) or is_only_spelled(context, name, symbol):
            continue
        file, at = symbol.place(name.at)
        # nvcc's host pass lacks `__CUDA_ARCH__` too, so only the device pass reaches such a use.
        configs = (1 << bit for bit in bits(used & conditions.device))
        mask = sum(each for each in configs if conditions.is_undefined(name.id, file, at, each))
        facts = {"macro": name.id, "translator": translator_of(context, file)}
        # A port that builds at all sets CUDA's macros itself, in a way that wasn't seen.
        may_be_set = facts["translator"] == "own" and "CUDA" in name.id
        yield context.hazard(
            MACRO_IN_CODE,
            frame,
            name,
            f"`{name.id}` is used as a value, and not every compiler defines it.",
            mask=conditions.both_passes(mask),
            subject=name.id,
            cause=name.id,
            facts=facts,
            related=_defining_includes(file, name.id),
            confidence=Confidence.LOW if may_be_set else None,
        )


def _defining_includes(file: File, macro: str) -> list[RelatedLocation]:
    """A file often includes a header for its version alone, and a port then swaps both."""
    return [
        RelatedLocation(file.locate(each.at, each.at + len("#include")), f"it defines `{macro}`")
        for each in file.unit.includes
        if each.path == _VERSION_HEADERS.get(macro)
    ]
