"""Members that CUDA's classes have, and their counterparts lack."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.semantics.built_in_types import GROUP_MAKERS
from cudascope.model import ir
from cudascope.model.grammars import grammar
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.program.files import Symbol
from cudascope.rules.framework.check import check
from cudascope.rules.framework.repeats import fold_by_cause

_INDEX = "__global__ void mark(int *x) { *x = cooperative_groups::this_grid().MEMBER(); }\n"
MISSING_MEMBER = Rule(
    id="missing-member",
    category="dialect",
    title="Member that the target's class lacks",
    explanation=(
        "A translator maps a type's name, and not its members. HIP's groups lack the newer ways to "
        "ask for their size and place, and some of its structs lack a field."
    ),
    confidence=Confidence.HIGH,
    fires=(Example(_INDEX.replace("MEMBER", "block_rank")),),
    quiet=(Example(_INDEX.replace("MEMBER", "thread_rank")),),
)

_MEMBERS: dict[str, list[str]] = grammar("dialect")["missing_members"]
_WORDS = frozenset(member for members in _MEMBERS.values() for member in members)


def _users(context: Context) -> list[Symbol]:
    """Names such as `num_blocks` are common, so only their uses as members are read."""
    mentions = context.program.mentions
    spelled = (f".{word}{end}" for word in sorted(_WORDS) for end in ("", "("))
    files = sum({symbol.file.bit for symbol in mentions.among([*_MEMBERS, *GROUP_MAKERS])})
    users = (user for each in spelled for user in mentions.exactly(each)) if files else ()
    return [user for user in dict.fromkeys(users) if files & user.file.bit and user.file.counted]


@check(MISSING_MEMBER, over=_users, merge=fold_by_cause)
def missing_members(context: Context, symbol: Symbol) -> Iterator[Hazard]:
    frame = context.resolver.frame(symbol)
    for member in (each for each in frame.body.all(ir.Member) if each.field in _WORDS):
        types = context.types.of(member.base, frame, merge_callers=True)
        owner = types[0].name.rpartition("::")[2] if types and not types[0].symbol else ""
        if member.field in _MEMBERS.get(owner, ()):
            name = f"{owner}::{member.field}"
            yield context.hazard(
                MISSING_MEMBER, frame, member, f"`{name}` is a member that only CUDA has.",
                subject=name, cause=name, facts={"owner": owner, "member": member.field},
            )  # fmt: skip
