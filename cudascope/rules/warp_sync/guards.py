"""The tests that a piece of code runs under."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.semantics.resolver import Frame
from cudascope.analysis.semantics.thread_dependence import Varies
from cudascope.model import ir
from cudascope.program.body import Body

_MAX_CALLERS = 12


def tests_around(body: Body, node: ir.Node) -> Iterator[tuple[ir.Node, bool]]:
    """Each test that decides whether it runs, innermost first, and the result that it needs."""
    for parent in body.ancestors(node):
        if isinstance(parent, ir.If | ir.Choice) and node is not parent.test:
            yield from _parts(parent.test, node is parent.then)
        elif isinstance(parent, ir.Binary) and parent.op == "&&" and node is parent.right:
            yield from _parts(parent.left, True)
        node = parent


def _parts(test: ir.Node, result: bool) -> Iterator[tuple[ir.Node, bool]]:
    if isinstance(test, ir.Binary) and test.op == ("&&" if result else "||"):
        yield from _parts(test.left, result)
        yield from _parts(test.right, result)
    elif isinstance(test, ir.Unary) and test.op == "!":
        yield from _parts(test.operand, not result)
    else:
        yield test, result


def picks_one_lane(context: Context, test: ir.Node, result: bool, frame: Frame) -> bool:
    """As `lane == 0` does, or `!threadIdx.x`, or a flag that was set to either."""
    sources = list(context.resolver.definitions(test, frame)) if isinstance(test, ir.Name) else []
    if len(sources) == 1 and getattr(sources[0].node, "op", "") in ("!", "==", "!=", "&&"):
        value, scope = sources[0]
        parts = (each for each in _parts(value, result) if not isinstance(each[0], ir.Name))
        return any(picks_one_lane(context, *each, scope) for each in parts)
    if isinstance(test, ir.Binary) and test.op in ("==", "!="):
        is_equal = result == (test.op == "==")
        return is_equal and any(_is_index(context, side, frame) for side in (test.left, test.right))
    is_comparison = isinstance(test, ir.Binary) and test.op in ("<", "<=", ">", ">=", "&&", "||")
    return not result and not is_comparison and _is_index(context, test, frame)


def _is_index(context: Context, node: ir.Node, frame: Frame) -> bool:
    varies = context.threads.of(node, frame, merge_callers=True)
    return bool(varies & Varies.THREAD) and not varies & Varies.DATA


def runs_on_one_lane(context: Context, node: ir.Node, frame: Frame, depth: int = 0) -> bool:
    """Whether a test here, an earlier return, or every caller leaves it to one lane of a warp."""
    body = frame.body
    if any(picks_one_lane(context, *each, frame) for each in tests_around(body, node)):
        return True
    for jump in body.all(ir.Jump):
        if jump.keyword == "return" and jump.end <= node.at:
            tests = list(tests_around(body, jump))
            if len(tests) == 1 and picks_one_lane(context, tests[0][0], not tests[0][1], frame):
                return True
    is_kernel = frame.symbol in context.program.kernel_numbers
    callers = (
        context.resolver.callers(frame.symbol)[:_MAX_CALLERS] if depth < 3 and not is_kernel else []
    )
    return bool(callers) and all(
        each.site and each.caller and runs_on_one_lane(context, each.site, each.caller, depth + 1)
        for each in callers
    )
