"""Makes code that was written for 32 lanes do on any wavefront just what it does on NVIDIA.

A wavefront of 64 lanes then runs as two warps. Each shuffle and vote keeps to its own half, and a
ballot has the 32 bits of that half, so types, counts and shifts stay as they are.
"""

from collections.abc import Callable
from functools import cache, partial

from cudascope.analysis.gpu.warp_names import CUB_CLASSES
from cudascope.fixes.source import NoFixError, Source
from cudascope.fixes.warps.calls import (
    BIT_SETS,
    EXCHANGES,
    WarpCall,
    has_open_arguments,
    is_call_of,
    is_for_hip,
    use_active_lanes,
    warp_calls,
    wrap,
)
from cudascope.fixes.warps.widths import Family
from cudascope.fixes.workbench import Draft, Workbench
from cudascope.model import ir
from cudascope.program.files import Symbol

_MASK, _BITS, _WIDTH = "COMPAT_WARP32_MASK", "COMPAT_WARP32_BITS", "COMPAT_WARP32"


def keep_to_32_lanes(bench: Workbench, symbol: Symbol, draft: Draft) -> None:
    draft.add(bench.shared(_drafts)(symbol))


def _drafts(bench: Workbench) -> Callable[[Symbol], Draft]:
    """Many root causes may want the edits of one helper."""
    return cache(partial(_draft, bench))


def _draft(bench: Workbench, symbol: Symbol) -> Draft:
    draft = Draft()
    body = bench.program.peek(symbol)
    calls = list(warp_calls(bench, symbol))
    # These already are the lanes that a shuffle wants.
    own_masks = {call.mask for call in calls if call.op in EXCHANGES}
    for call in calls:
        source = bench.source_of(symbol)
        if call.op in EXCHANGES:
            if call.mask:
                use_active_lanes(bench, symbol, call.mask, draft)
            _give_width(bench, source, call, draft)
            continue
        if call.node.name in ("__any", "__all", "__ballot"):
            callee = call.node.callee
            draft.swap(source, callee.at, callee.end, f"compat_warp32{call.node.name[1:]}")
            continue
        if call.mask and not is_call_of(call.mask, _MASK):
            if has_open_arguments(call.node) and len(call.node.args) == 1:
                raise NoFixError(f"a macro passes the arguments of `{call.node.name}` as a list")
            wrap(source, call.mask, _MASK, draft, outer=True)
        elif not call.mask and call.op not in BIT_SETS:
            raise NoFixError(f"`{call.node.name}` takes no mask")
        is_done = is_call_of(body.parents.get(call.node), _BITS) or (
            call.op == "activemask" and call.node in own_masks
        )
        if call.op in BIT_SETS and not is_done:
            wrap(source, call.node, _BITS, draft)
    for name in (name for word in CUB_CLASSES for name in body.named(word)):
        is_cubs = name.owner is not None or not bench.program.named(name.id)
        if is_cubs and name.args and is_for_hip(bench, symbol, name.at):
            _give_cub_width(bench, symbol, name, draft)
    return draft


def _give_width(bench: Workbench, source: Source, call: WarpCall, draft: Draft) -> None:
    """An exchange by `xor` never leaves its 32 lanes, so it needs no width."""
    node = call.node
    if call.op != "shuffle" or "xor" in node.name:
        return
    if has_open_arguments(node):
        raise NoFixError(f"a macro passes the arguments of `{node.name}` as a list")
    if len(node.args) - bool(call.mask) == 2:
        # With a width, nvcc would no longer pick an overload that the project adds.
        if own := [each for each in bench.program.named(node.name) if _is_for_nvcc(bench, each)]:
            raise NoFixError(f"{own[0].file.path} has an overload of `{node.name}`")
        _append(source, node.end - 1, ")", draft)


def _is_for_nvcc(bench: Workbench, symbol: Symbol) -> bool:
    return bool(bench.program.branch_mask(symbol) & bench.context.conditions.cuda)


def _give_cub_width(bench: Workbench, symbol: Symbol, name: ir.Name, draft: Draft) -> None:
    if len(name.args) > CUB_CLASSES[name.id] or (name.owner and name.owner.id != "cub"):
        return
    if len(name.args) < CUB_CLASSES[name.id]:
        raise NoFixError(f"`cub::{name.id}` has another default before its width")
    if bench.is_in_macro_call(symbol, name):
        raise NoFixError(f"`cub::{name.id}` is in a macro's argument, which a comma would split")
    _append(bench.source_of(symbol), name.end - 1, ">", draft)


def _append(source: Source, at: int, bracket: str, draft: Draft) -> None:
    if source.code[at] != bracket:
        raise NoFixError
    end = len(source.code[:at].rstrip(" \t"))
    at = end if source.text[end:at].isspace() else at
    draft.edits.append(source.insert(at, f", {draft.need(source, at, _WIDTH)}"))


def narrow(bench: Workbench, family: Family, draft: Draft) -> None:
    """Settles a mix of widths in favour of 32, the one width that the code is known to work on."""
    draft.title = "Make the warp width a constant 32, and run 64 lanes as two warps"
    draft.reviews.append(
        "`warpSize` becomes a constant 32 in all the code that these kernels share. Check any "
        "host code that sizes their launches or buffers by the device's `warpSize`."
    )
    draft.shared.append(bench.shared(_family_drafts)(family, True))


def keep_family_to_32_lanes(bench: Workbench, family: Family, draft: Draft) -> None:
    draft.shared.append(bench.shared(_family_drafts)(family, False))


def _family_drafts(bench: Workbench) -> Callable[[Family, bool], Draft]:
    """Each root cause in a family wants all of its edits."""
    return cache(partial(_family_draft, bench))


def _family_draft(bench: Workbench, family: Family, narrows: bool) -> Draft:
    draft = Draft()
    for symbol in family.members:
        # A library that isn't counted is replaced by AMD's own, or has findings of its own.
        if narrows or symbol.file.counted:
            keep_to_32_lanes(bench, symbol, draft)
    for symbol in family.readers if narrows else ():
        body, source = bench.program.peek(symbol), bench.source_of(symbol)
        names = [name for name in body.named("warpSize") if not body.binding(name)]
        if not names or body.named("__lane_id"):
            raise NoFixError(f"`{symbol.title}` has been given AMD's width")
        for name in names:
            draft.swap(source, name.at, name.end, _WIDTH)
    return draft
