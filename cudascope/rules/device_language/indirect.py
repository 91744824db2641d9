"""Calls whose callee is chosen at run time: through pointers and virtual functions."""

import re
from collections import defaultdict
from collections.abc import Iterator

from cudascope.analysis.context import Context, related_at
from cudascope.analysis.gpu.device_code import is_run_on_device
from cudascope.analysis.semantics.provenance import spelled
from cudascope.analysis.semantics.resolver import Frame
from cudascope.analysis.steps import Search
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Hazard
from cudascope.model.index import Kind
from cudascope.model.location import RelatedLocation
from cudascope.program.files import HOST, HOST_DEVICE, Symbol
from cudascope.rules.device_language.rules import FUNCTION_POINTER, VIRTUAL
from cudascope.rules.framework.repeats import fold

#: The index doesn't record declarators, so this picks the definitions that are worth reading.
_POINTER_DECLARATOR = re.compile(r"\*[\w\s\[\]]*+\)\s*+\(")
_DATA = (Kind.ALIAS, Kind.VARIABLE, Kind.CONSTANT)
_MAX_STEPS = 4
_MAX_RELATED = 12


class PointerSpellers(Search):
    def is_wanted(self, symbol: Symbol) -> object:
        text = symbol.declared.text
        # Searching for one character is many times quicker than for several.
        if "*" in text and _POINTER_DECLARATOR.search(text):
            return "(*" in text or "( *" in text or "::*" in text or "nvstd::" in text
        return "nvstd::" in symbol.declared.mentions


def function_pointers(context: Context, spelling: list[Symbol]) -> Iterator[Hazard]:
    program = context.program
    # The aliases of a function pointer, and the globals and fields that hold one.
    pointers = {symbol for symbol in spelling if symbol.kind in _DATA}
    for _ in range(2):
        aliases = {symbol.name for symbol in pointers if symbol.kind is Kind.ALIAS}
        declared = (s for s in program.mentions.of(aliases) if s.kind in _DATA)
        pointers |= {s for s in declared if _is_pointer_type(context, s, pointers)}
    users = (*spelling, *program.mentions.of({symbol.name for symbol in pointers}))
    hazards = []
    for symbol in sorted(set(users), key=lambda each: each.id):
        if context.is_analysed(symbol) and is_run_on_device(context, symbol):
            frame = context.resolver.frame(symbol)
            for call in frame.body.all(ir.Call):
                if pointer := _pointer(context, call.callee, frame, pointers, 0):
                    message = f"`{spelled(call.callee)}` is called through a function pointer."
                    hazards.append(
                        context.hazard(
                            FUNCTION_POINTER, frame, call, message,
                            mask=context.conditions.device, related=[pointer],
                        )
                    )  # fmt: skip
    return fold(context, hazards)


def _is_pointer_type(context: Context, symbol: Symbol, pointers: set[Symbol]) -> bool:
    frame = context.resolver.frame(symbol)
    declared = (i for i in frame.body.code.body.items if isinstance(i, ir.Decl | ir.Alias))
    return any(_is_pointer(context, each.type, frame, pointers) for each in declared)


def _is_pointer(context: Context, written: ir.Type, frame: Frame, pointers: set[Symbol]) -> bool:
    if "()" in written.words or written.name.qualified == "nvstd::function":
        return True
    meaning = context.resolver.resolve(written.name, frame)
    is_local = any(isinstance(a, ir.Alias) and "()" in a.type.words for a in meaning.locals)
    return is_local or not pointers.isdisjoint(meaning.symbols)


def _pointer(
    context: Context, callee: ir.Node, frame: Frame, pointers: set[Symbol], depth: int
) -> RelatedLocation | None:
    """The declaration of the function pointer that an expression reads, if it reads one."""
    resolver, label = context.resolver, "the pointer"
    symbols: list[Symbol] = []
    match callee:
        case ir.Unary(op="*", operand=inner) | ir.Index(base=inner):
            return _pointer(context, inner, frame, pointers, depth)
        case ir.Cast():
            is_pointer = _is_pointer(context, callee.type, frame, pointers)
            return related_at(frame, callee.type, label) if is_pointer else None
        case ir.Member(field=field):
            owners = resolver.classes_of_value(callee.base, frame)
            symbols = [m for kind in owners for m in context.program.names.members(kind, field)]
        case ir.Name():
            meaning = resolver.resolve(callee, frame)
            symbols = list(meaning.symbols)
            for local in meaning.locals:
                is_fixed = (
                    local in meaning.frame.body.code.template or "constexpr" in local.type.words
                )
                if isinstance(local, ir.Decl) and not is_fixed:
                    if _is_pointer(context, local.type, meaning.frame, pointers):
                        return related_at(meaning.frame, local, label)
                    if local.type.name.id == "auto" and local.value and depth < _MAX_STEPS:
                        return _pointer(context, local.value, meaning.frame, pointers, depth + 1)
    held = (s for s in symbols if s in pointers and s.kind is not Kind.ALIAS)
    return next(
        (
            RelatedLocation(s.location, label)
            for s in held
            if "constexpr" not in s.definition.header
        ),
        None,
    )


def virtuals(context: Context) -> Iterator[Hazard]:
    """One hazard for a hierarchy, at the first virtual function of its base class."""
    program = context.program
    hierarchies: dict[Symbol, list[tuple[int, Symbol]]] = defaultdict(list)
    for method in program.mentions.of(["virtual", "override"]):
        words = method.definition.header.split()
        is_virtual = "virtual" in words or "override" in words
        if is_virtual and program.specifiers.space(method) != HOST and context.is_analysed(method):
            for owner in program.names.owners(method)[:1]:
                lineage = program.names.lineage(owner)
                hierarchies[lineage[-1]].append((len(lineage), method))
    for base, found in hierarchies.items():
        found.sort(key=lambda each: (each[0], each[1].name.startswith("~"), each[1].id))
        methods = [method for _, method in found]
        calls = list(_virtual_calls(context, base, {method.name for method in methods}))
        # Pure functions alone are a way to keep a template from being instantiated.
        if calls or any(method.kind is Kind.FUNCTION for method in methods):
            yield _hierarchy(context, base, methods, calls)


def _hierarchy(
    context: Context, base: Symbol, methods: list[Symbol], calls: list[tuple[ir.Call, Frame]]
) -> Hazard:
    first, *others = methods
    related = [related_at(frame, call, "a virtual call") for call, frame in calls[:_MAX_RELATED]]
    related += [
        RelatedLocation(each.location, f"`{each.qualified}`") for each in others[:_MAX_RELATED]
    ]
    is_host_too = all(context.program.specifiers.space(m) == HOST_DEVICE for m in methods)
    at = first.definition.at
    return context.hazard(
        VIRTUAL,
        first,
        ir.Name(at, at + len(first.name), first.name),
        f"`{first.qualified}` is a virtual function on the device.",
        mask=context.conditions.device,
        subject=base.name,
        related=related,
        holders=[base, *methods, *(frame.symbol for _, frame in calls)],
        confidence=Confidence.LOW if is_host_too and not calls else None,
    )


def _virtual_calls(
    context: Context, base: Symbol, names: set[str]
) -> Iterator[tuple[ir.Call, Frame]]:
    program = context.program
    near = program.includes.around[base.file] | program.includes.below[base.file]
    for symbol in context.symbols(names):
        if near >> symbol.file.id & 1 and is_run_on_device(context, symbol):
            frame = context.resolver.frame(symbol)
            for call in frame.body.all(ir.Call):
                if call.name in names and isinstance(call.callee, ir.Member):
                    classes = context.resolver.classes_of_value(call.callee.base, frame)
                    if any(base in program.names.lineage(kind) for kind in classes):
                        yield call, frame
