"""Gathers the places that stand for the warp width, and reports each number behind them once."""

from collections.abc import Iterable, Iterator

from cudascope.analysis.apis import native_mask
from cudascope.analysis.blocks import is_single_warp
from cudascope.analysis.context import Context, step
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Hazard
from cudascope.model.index import Kind
from cudascope.program.files import HOST, Symbol
from cudascope.program.flow import Frame, is_value
from cudascope.rules.places import one_per_line
from cudascope.rules.warp_size import rules
from cudascope.rules.warp_size.counts import count_slots
from cudascope.rules.warp_size.launches import launch_slots
from cudascope.rules.warp_size.naming import counts_threads, is_about_warps, promised_values
from cudascope.rules.warp_size.origins import Origin, definition_origin, holds_number, origins
from cudascope.rules.warp_size.slots import Slot, Slots
from cudascope.rules.warp_size.surroundings import HardwareWidth, Surroundings

_NUMBERS = ("32", "32u", "32U", "31", "31u", "31U", "0x1f", "0x1F", "0x1fu", "0x1FU", "0x20", "5")


def check(context: Context) -> Iterator[Hazard]:
    surroundings = Surroundings(context)
    found: dict[tuple[Symbol, int], tuple[Origin, list[Slot]]] = {}

    def add(origin: Origin, slots: Iterable[Slot]) -> None:
        found.setdefault((origin.frame.symbol, origin.node.at), (origin, []))[1].extend(slots)

    candidates = _candidates(context)
    slots = [slot for frame in candidates for slot in Slots(context, surroundings, frame).find()]
    with_slots = {slot.frame.symbol for slot in slots}
    with_32 = set(context.program.mentions.of(_NUMBERS))
    for frame in candidates:
        symbol = frame.symbol
        if symbol in with_32 and (symbol in with_slots or surroundings.is_aware(symbol)):
            slots += count_slots(context, frame)
    slots += launch_slots(context, surroundings, with_slots)
    for slot in dict.fromkeys(slots):
        for origin in origins(context, slot.node, slot.frame, slot.value):
            add(origin, [slot])
    for origin in _named_widths(context, candidates):
        add(origin, [])
    for origin, uses in found.values():
        yield from _hazards(context, surroundings, origin, uses)
    yield from _constant_uses(context)
    yield from _cub_defaults(context, {slot.frame.symbol for slot in slots if not slot.is_safe})


def _candidates(context: Context) -> list[Frame]:
    """Code that handles thread indices or warps, or that has both a 32 and a warp's name."""
    mentions = context.program.mentions
    named = set(mentions.of(mentions.words(is_about_warps)))
    threaded = mentions.of(["threadIdx", "thread_rank", "__shared__"])
    numbered = _with_numbers(context)
    kernels = context.program.kernel_numbers
    symbols = {s for s in threaded if s in numbered or s in kernels} | set(context.warps.candidates)
    # Host code is full of types such as `WarpShape<32, 32>`, which hold no width.
    variables = set(mentions.of(mentions.words(_is_warp_variable)))
    symbols.update(
        s
        for s in named.intersection(mentions.of(_NUMBERS))
        if s in variables or s.kind is not Kind.FUNCTION or context.is_device(s)
    )
    kinds = (Kind.FUNCTION, Kind.MACRO, Kind.CONSTANT)
    wanted = (s for s in symbols if s.kind in kinds or s in context.warps.candidates)
    return [
        context.flow.frame(symbol)
        for symbol in sorted(wanted, key=lambda s: s.id)
        if context.is_analysed(symbol) and context.is_gpu_code(symbol)
    ]


def _is_warp_variable(word: str) -> bool:
    is_type = word[:1].isupper() and not word.isupper()
    return is_about_warps(word) and (bool(promised_values(word)) or not (is_type or word == "warp"))


def _with_numbers(context: Context) -> set[Symbol]:
    """The definitions that hold a number of the width, or name a constant that comes from one."""
    mentions = context.program.mentions
    found = level = set(mentions.of([*_NUMBERS, *mentions.words(promised_values)]))
    for _ in range(2):
        level = set(mentions.of({s.name for s in level if is_value(s)})) - found
        found = found | level
    return found


def _named_widths(context: Context, frames: list[Frame]) -> Iterator[Origin]:
    """Constants whose name and value both say that they are the width."""
    program = context.program
    for name in program.mentions.words(promised_values):
        for symbol in program.names.by_name.get(name, ()):
            if is_value(symbol) and context.is_analysed(symbol):
                frame = context.flow.frame(symbol)
                if holds_number(frame.body.value, promised_values(name)) and _users(
                    context, symbol
                ):
                    yield definition_origin(frame)
    for name in program.mentions.words(counts_threads):
        for symbol in program.names.by_name.get(name, ()):
            # As `kThreads = 32`, in a class that stands for the work of one warp.
            is_in_warp = "warp" in symbol.scope.lower().split("::")
            if symbol.kind is Kind.CONSTANT and is_in_warp and context.is_analysed(symbol):
                frame = context.flow.frame(symbol)
                if holds_number(frame.body.value, frozenset({32})):
                    yield definition_origin(frame)
    for frame in frames:
        for decl in frame.body.all(ir.Decl) if frame.symbol.kind is Kind.FUNCTION else ():
            if holds_number(decl.value, promised_values(decl.name)) and frame.body.uses(decl):
                yield Origin(decl, frame, decl.name)
        yield from _assigned_widths(frame)


def _assigned_widths(frame: Frame) -> Iterator[Origin]:
    """As in `info.warp_size = 32`."""
    for store in frame.body.all(ir.Assign):
        name = getattr(store.target, "id", None) or getattr(store.target, "field", "")
        if store.op == "=" and holds_number(store.value, promised_values(name)):
            yield Origin(store.value, frame, name)


def _users(context: Context, constant: Symbol) -> list[Symbol]:
    """The GPU code that uses a constant."""
    names = context.program.names
    return [
        user
        for user in context.symbols([constant.name])
        if user is not constant
        and context.is_gpu_code(user)
        and (constant in names.lookup(constant.name, user) or constant in context.reach.uses(user))
    ]


def _hazards(
    context: Context, surroundings: Surroundings, origin: Origin, uses: list[Slot]
) -> Iterator[Hazard]:
    program, symbol = context.program, origin.frame.symbol
    defined = program.branch_mask(symbol, origin.node.at)
    is_constant = symbol.kind is not Kind.FUNCTION and origin.name == symbol.name
    used = 0 if uses else program.compiled(symbol, origin.node.at)
    for slot in uses:
        used |= program.compiled(slot.frame.symbol, slot.node.at)
    if is_constant and (split := _split_passes(context, origin, defined)):
        yield split
        defined &= ~sum(context.conditions.of_target(name) for name in split.targets)
    clashes = [
        (slot, wide, mask)
        for slot in uses
        if not slot.is_safe
        for wide in _clashes(context, surroundings, slot)
        if (mask := wide.mask & defined & program.compiled(slot.frame.symbol, slot.node.at))
    ]
    # What decides is the code that a wide target compiles, if it compiles this at all.
    decisive = context.wide if defined & used & context.wide else context.conditions.cuda
    clashes = [each for each in clashes if each[2] & decisive]
    holders = [slot.frame.symbol for slot in uses]
    related = [step(s.frame, s.node, s.role) for s in uses if s.node is not origin.node]
    what = f"`{origin.name}`" if origin.name else f"This {_spelling(origin.node)}"
    if clashes:
        slot, wide, _ = clashes[0]
        clash = f"{wide.label} spans the hardware's warp"
        where = f" in `{slot.frame.symbol.name}`" if slot.frame.symbol is not symbol else ""
        message = f"{what} fixes {slot.role}{where} for 32 lanes, but {clash}."
        related.insert(0, step(wide.frame, wide.node, clash))
    elif origin.name:
        message = f"{what} fixes the warp width at 32."
    else:
        message = f"{what} fixes {uses[0].role} for 32 lanes."
    is_own = not origin.name or symbol.kind is Kind.FUNCTION
    hazard = context.hazard(
        rules.MIXED if clashes else rules.FIXED,
        origin.frame,
        origin.node,
        message,
        mask=defined & context.conditions.both_passes(used)
        if is_own
        else context.conditions.both_passes(defined & used),
        subject="" if is_own else origin.name,
        related=one_per_line(related, symbol.locate(origin.node.at, origin.node.end)),
        holders=holders,
    )
    # A constant that merely serves as the width somewhere concerns only the kernels that use it so.
    is_incidental = is_constant and not promised_values(origin.name) and holders
    yield context.held_by(hazard, holders) if is_incidental else hazard


def _clashes(context: Context, surroundings: Surroundings, slot: Slot) -> list[HardwareWidth]:
    symbol = slot.frame.symbol
    if not context.is_device(symbol) and not context.on_device(slot.node, slot.frame):
        return []
    found = surroundings.hardware_widths(symbol)
    # A vote or a shuffle can't reach past a block that is one warp.
    is_small = bool(found) and is_single_warp(context, symbol)
    return [each for each in found if not is_small or isinstance(each.node, ir.Name)]


def _split_passes(context: Context, origin: Origin, defined: int) -> Hazard | None:
    """A width that a target's host pass sees and its device pass doesn't, if host code uses it."""
    symbol, host = origin.frame.symbol, context.conditions.host
    split = defined & host & ~(defined >> 1) & ~context.conditions.cuda
    if not split or len(context.program.names.lookup(symbol.name, symbol)) < 2:
        return None
    space = context.program.specifiers.space
    hosts = [s for s in _users(context, symbol) if s.kind is Kind.FUNCTION and space(s) == HOST]
    frames = [context.flow.frame(each) for each in hosts if each not in context.reach.masks]
    related = [
        step(f, name, "used on the host") for f in frames for name in f.body.named(symbol.name)
    ]
    if not related:
        return None
    message = f"`{symbol.name}` is 32 in host code, while device code sees another definition."
    return context.hazard(
        rules.HOST_DEVICE,
        origin.frame,
        origin.node,
        message,
        mask=split,
        related=one_per_line(related, symbol.locate(origin.node.at, origin.node.end)),
    )


def _constant_uses(context: Context) -> Iterator[Hazard]:
    for frame in context.frames(["warpSize"]):
        body = frame.body
        for name in body.named("warpSize"):
            mask = native_mask(context.flow, name, frame)
            if mask and _needs_constant(context, name, frame, 0):
                message = "`warpSize` is used where a compile-time constant is needed."
                yield context.hazard(rules.CONSTEXPR, frame, name, message, mask=mask)


def _needs_constant(context: Context, node: ir.Node, frame: Frame, depth: int) -> bool:
    child = node
    for parent in frame.body.ancestors(node):
        if isinstance(parent, ir.Decl):
            return child in parent.dims or "constexpr" in parent.type.words
        if isinstance(parent, ir.Name) or parent in frame.body.code.attributes:
            return True
        if isinstance(parent, ir.If):
            return parent.keyword == "constexpr" and child is parent.test
        if not isinstance(parent, ir.Binary | ir.Unary | ir.Cast | ir.Choice | ir.Call):
            break
        child = parent
    symbol = frame.symbol
    if symbol.kind is not Kind.MACRO or symbol.definition.header or depth > 2:
        return False
    users = (context.flow.frame(user) for user in _users(context, symbol))
    return any(
        _needs_constant(context, n, f, depth + 1) for f in users for n in f.body.named(symbol.name)
    )


def _cub_defaults(context: Context, with_slots: set[Symbol]) -> Iterator[Hazard]:
    reached = context.reach.mask(with_slots)
    for symbol in filter(context.is_analysed, context.warps.candidates):
        for found in context.warps.of(symbol):
            if found.source == "cub" and found.op == "collective" and found.width is None:
                is_near_32 = symbol in with_slots or context.reach.mask([symbol]) & reached
                if not is_near_32 and context.program.body(symbol).named("warpSize"):
                    # The code around it follows the hardware's width too.
                    continue
                yield context.hazard(
                    rules.CUB_DEFAULT,
                    context.flow.frame(symbol),
                    found.node,
                    f"`{found.name}` is given no width, so it spans the hardware's warp.",
                    facts={"name": found.name},
                    confidence=None if is_near_32 else Confidence.LOW,
                )


def _spelling(node: ir.Node) -> str:
    return node.text if isinstance(node, ir.Number) else "constant"
