"""A fixed 32 that stands for the warp's width: alone, or at odds with the hardware's."""

from collections.abc import Iterator

from msgspec.structs import replace

from cudascope.analysis.context import Context
from cudascope.analysis.dataflow.domains.values import Site
from cudascope.analysis.dataflow.events import Collective, Evaluation
from cudascope.analysis.unused_code import UnusedCode
from cudascope.analysis.widths import hints
from cudascope.analysis.widths.conflicts import Conflicts
from cudascope.analysis.widths.counts import VOTES
from cudascope.analysis.widths.device_uses import TREE, DeviceUses
from cudascope.analysis.widths.launch_uses import launch_uses
from cudascope.analysis.widths.layouts import layout_uses
from cudascope.analysis.widths.partial_warps import partial_warp_uses
from cudascope.analysis.widths.use import Use
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Example, Facts, Hazard, Rule
from cudascope.model.index import FUNCTION
from cudascope.model.location import RelatedLocation
from cudascope.program.files import Symbol
from cudascope.rules.framework import merging
from cudascope.rules.framework.check import check, instance_check
from cudascope.rules.framework.sites import hazard_at, in_order, named, related, subject_of

_BITSET = Example(
    "__global__ void test(const unsigned *bits, int *out) {\n"
    "  const int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "  out[i] = (bits[i >> 5] >> (i & 31)) & 1;\n"
    "}\n"
)


def total(span: str, width: str, lanes: str) -> Example:
    return Example(
        "__global__ void total(const float *in, float *out) {\n"
        "  float v = in[threadIdx.x];\n"
        f"  for (int d = {span}; d > 0; d /= 2)\n"
        f"    v += __shfl_xor_sync(__activemask(), v, d{width});\n"
        f"  if (threadIdx.x % {lanes} == 0) atomicAdd(out, v);\n"
        "}\n"
    )


_CONSISTENT = total("16", ", 32", "32")
PORTABLE = total("warpSize / 2", "", "warpSize")

MIXED = Rule(
    id="warp-size-mixed",
    category="warp-size",
    title="A fixed 32 is mixed with the hardware's warp width",
    explanation=(
        "Part of the code takes a warp to be 32 lanes, while another part follows the hardware: "
        "`warpSize`, a vote, or a shuffle from a numbered lane with no width. On NVIDIA the two "
        "agree. On 64 lanes they don't, so the code builds and then sums, counts or broadcasts "
        "over the wrong threads."
    ),
    confidence=Confidence.HIGH,
    fires=(
        total("16", "", "warpSize"),
        Example(
            "constexpr int kCrew = 32;\n"
            "__global__ void take(int *next, int *out) {\n"
            "  int job = threadIdx.x % kCrew == 0 ? atomicAdd(next, 1) : 0;\n"
            "  out[threadIdx.x] = __shfl_sync(__activemask(), job, 0);\n"
            "}\n"
        ),
    ),
    quiet=(_CONSISTENT, PORTABLE, _BITSET),
)

FIXED = Rule(
    id="warp-size-fixed",
    category="warp-size",
    title="The warp width is fixed at 32",
    explanation=(
        "A 32, or a 31, 16 or shift by 5 that comes from it, stands for the warp's width. Nothing "
        "near it follows the hardware's width, so on 64 lanes it most likely stays correct, as two "
        "half-warps, and loses speed. It turns wrong as soon as a port widens only part of it."
    ),
    confidence=Confidence.HIGH,
    fires=(
        _CONSISTENT,
        Example(
            "#define WARP_SIZE 32\n"
            "__global__ void rows(int *out) {\n"
            "  if (threadIdx.x % WARP_SIZE == 0) out[threadIdx.x / WARP_SIZE] = 1;\n"
            "}\n"
        ),
    ),
    quiet=(
        PORTABLE,
        _BITSET,
        Example("__global__ void tiles(int *out) { out[blockIdx.x * 32 + threadIdx.x] = 0; }\n"),
    ),
)


def _one_rule_a_place(context: Context, hazards: list[Hazard]) -> Iterator[Hazard]:
    """The code that a wide target compiles decides whether a number is mixed, if there is any."""
    wide = context.conditions.targets(context.wide)
    statements: dict[object, list[Hazard]] = {}
    for hazard in hazards:
        # The literals of one statement take one edit.
        statement = (hazard.location.file, hazard.facts["statement"], hazard.cause)
        statements.setdefault(statement, []).append(hazard)
    for every in statements.values():
        group = [each for each in every if "cleared" not in each.facts]
        if len(group) < len(every) and all("named" in each.facts for each in group):
            continue
        decisive = [each for each in group if each.targets & wide] or group
        if len({each.rule for each in decisive}) > 1:
            # A mix in code that nothing runs is no fault of the live code that shares the number.
            live = [each for each in decisive if not _is_unused(context, each)]
            decisive = live if any("named" not in each.facts for each in live) else decisive
        first = min(decisive, key=_doubt)
        others = (RelatedLocation(each.location, "the same width") for each in group)
        whole = merging.joined([first, *group])
        places = merging.one_per_line((*whole.related, *others), first.location)
        yield replace(whole, related=places, facts={})


def _doubt(hazard: Hazard) -> tuple[bool, ...]:
    return hazard.rule != MIXED.id, "named" in hazard.facts, hazard.confidence is not None


def _is_unused(context: Context, hazard: Hazard) -> bool:
    holders = map(context.program.symbol, hazard.holders)
    return any(map(context.analysis(UnusedCode).has, holders))


@instance_check(MIXED, FIXED, merge=_one_rule_a_place)
def fixed_widths(context: Context, run: Evaluation) -> Iterator[Hazard]:
    device = DeviceUses(context, run)
    every = [*device.uses, *layout_uses(run), *launch_uses(run, device)]
    every += partial_warp_uses(context, run)
    conflicts = Conflicts(context, run, every)
    found: dict[Site, list[Use]] = {}
    for use in every:
        # One of a series of sizes is no width, unless it meets the whole warp.
        wide = conflicts.of(use)
        is_sure = wide and not wide.literals
        literals = use.literals if is_sure else use.literals - run.swept
        for site in in_order(literal.site for literal in literals):
            found.setdefault(site, []).append(use)
    sure = {
        site
        for site, uses in found.items()
        if any(not use.is_weak or conflicts.of(use) for use in uses)
    }
    has_width = bool(sure) or any(c.width and c.width.constant == 64 for c in run.all(Collective))
    others = context.analysis(hints.OtherNumbers)
    for site, uses in found.items():
        _, name = named(context, site)
        is_other = name and site not in sure and hints.is_another_constant(name, has_width)
        if not any(use.role == TREE or conflicts.of(use) for use in uses):
            is_other = is_other or others.is_in_series(site)
        if not any(use.role == VOTES for use in uses):
            is_other = is_other or others.counts_bits(site)
        if not is_other:
            yield _hazard(context, run, site, uses, conflicts)
    for site in in_order(device.others):
        # This is never reported. It overrules what `named_widths` makes of the same statement.
        facts: Facts = {"cleared": True, "statement": _statement(context, site)}
        yield hazard_at(context, run, FIXED, site, "", facts=facts)


def _hazard(
    context: Context,
    run: Evaluation,
    literal: Site,
    uses: list[Use],
    conflicts: Conflicts,
) -> Hazard:
    site, name = named(context, literal)
    what = _title(site, name)
    places = [related(use.site, use.role) for use in uses]
    message = f"{what} fixes " + (
        "the warp width at 32." if name else f"{uses[0].role} for 32 lanes."
    )
    use, wide = next(((use, wide) for use in uses if (wide := conflicts.of(use))), (None, None))
    if use and wide:
        clash = f"{f'`{wide.name}`' if wide.name else 'a width of 64'} spans the hardware's warp"
        where = f" in `{use.site.symbol.name}`" if use.site.symbol is not site.symbol else ""
        message = f"{what} fixes {use.role}{where} for 32 lanes, but {clash}."
        places.insert(0, related(wide.site, clash))
    holders = [_holder(context, run, use.site.symbol, site, name) for use in uses]
    if wide and not run.launches:
        # Whether anything runs this mix then depends on the root, too.
        holders.append(run.root)
    elif use and any(use.site == launch.site for launch, _ in run.launches):
        # A block's width is at odds with the kernel, which is where a fix settles it.
        holders.append(run.root)
    hazard = hazard_at(
        context, run, MIXED if wide else FIXED, site, message,
        subject=subject_of(site, name), related=places, holders=holders,
        facts={"statement": _statement(context, site)},
    )  # fmt: skip
    # A constant that serves as the width here concerns only the kernels that use it so.
    return hazard if site.symbol.kind is FUNCTION else context.held_by(hazard, holders)


def _holder(context: Context, run: Evaluation, user: Symbol, site: Site, name: str) -> Symbol:
    """A helper that is only handed the 32 holds no hazard: other callers may give it any width."""
    if user is site.symbol:
        return user
    if site.symbol.kind is FUNCTION:
        return site.symbol if site.symbol in run.entered else run.root
    body = context.program.body(user)
    is_named_there = any(not body.binding(each) for each in body.named(name or site.symbol.name))
    return user if is_named_there else run.root


def _title(site: Site, name: str) -> str:
    return f"`{name}`" if name else f"This {getattr(site.node, 'text', 'constant')}"


def _statement(context: Context, site: Site) -> int:
    """The offset of the statement, or the head of one, that a site is in."""
    node = site.node
    for parent in context.program.body(site.symbol).ancestors(node):
        if isinstance(parent, ir.Block | ir.If | ir.Loop):
            break
        node = parent
    is_whole = site.symbol.kind is not FUNCTION
    return site.symbol.place(site.symbol.definition.at if is_whole else node.at).at


@check(FIXED, over=hints.candidates, merge=_one_rule_a_place)
def named_widths(context: Context, symbol: Symbol) -> Iterator[Hazard]:
    """Adds the widths that values don't show, such as the host's. These prove no fault."""
    for literal, is_plain in hints.likely_widths(context, symbol):
        site, name = named(context, literal)
        message = f"{_title(site, name)} fixes the warp width at 32."
        subject = subject_of(site, name)
        mask = context.conditions.both_passes(context.program.compiled(symbol, site.node.at))
        facts: Facts = {"named": True, "statement": _statement(context, site)}
        uses = hints.host_uses(context, symbol) if name == symbol.name else ()
        yield context.hazard(
            FIXED, symbol, site.node, message, mask=mask, subject=subject, facts=facts,
            related=[related(use, "used on the host") for use in uses],
            confidence=None if is_plain else Confidence.MEDIUM,
        )  # fmt: skip
