"""A backward slice of a host function: the statements that its launches can depend on."""

from collections.abc import Container, Iterable, Iterator, Mapping

from cudascope.analysis.dataflow.builtins.launches import APIS, OPT_IN, is_assertion
from cudascope.analysis.kernel_context import KernelContext
from cudascope.analysis.semantics.jitify import JITIFY
from cudascope.incremental.query import query, table_query
from cudascope.model import ir, limits
from cudascope.model.index import FUNCTION, MACRO, VARIABLE
from cudascope.program.body import is_fatal, root_name
from cudascope.program.files import HOST, Symbol

#: A statement with one of these numbers may use the warp's width, whatever it goes on to.
_WIDTHS = (31, 32)


@table_query()
def launching(context: KernelContext) -> Mapping[str, None]:
    """The names of what may lead to a launch or an opt-in, and those of the kernel templates."""
    program = context.program
    configured = (each.name.rpartition("::")[2] for each in program.settings.launch_wrappers)
    found = level = {*context.launches.host_names, *APIS, *configured, *OPT_IN["setters"]}
    for _ in range(limits.CALLER_LEVELS + 1):
        users = (each for each in program.mentions.among(level) if each.kind in (FUNCTION, MACRO))
        level = {each.name for each in users if program.specifiers.space(each) == HOST} - found
        found = found | level
    templates = (each.symbol.name for each in program.kernels if each.symbol.definition.template)
    return dict.fromkeys(sorted({*found, *templates, JITIFY["configure"]}))


@query
def outside_slice(context: KernelContext, function: Symbol) -> frozenset[ir.Node]:
    """The statements that can be skipped. It goes by names, so it may keep too many."""
    if function.kind is not FUNCTION:
        return frozenset()
    body, goals = context.program.body(function).code.body, launching(context)
    statements = list(_statements(body, ()))
    words = {node: _words(context, function, node) for node, _ in statements}
    # Calling a local lambda that launches is as good as launching.
    for node, _ in statements:
        match node:
            case ir.Decl(name=name, value=ir.Lambda()) if _is_goal(words[node], goals):
                for other in (each for each in words.values() if name in each):
                    other.add("<<<")
    needed: set[str] = set()
    # A store through a reference or a pointer sets what that was bound to.
    aliases = [pair for node, _ in statements if (pair := _alias_in(node))]
    members = context.program.names.view(function)
    settable = {n.name for n, _ in statements if isinstance(n, ir.Decl) and _is_settable(n)}
    kept: set[ir.Node] = set()
    # In a loop a later statement can feed an earlier one, hence the second pass.
    for node, around in statements[::-1] * 2:
        if node in kept or not (_is_goal(words[node], goals) or _sets(node, needed, settable)):
            continue
        needed |= words[node]
        if any(each.kind is VARIABLE for w in words[node] for each in members.get(w, ())[:1]):
            # Another method may set that member.
            needed.update(n for n in members for s in members[n][:1] if s.kind is not VARIABLE)
        if isinstance(node, ir.Decl) and type(node.value) is ir.Lambda:
            needed.add(node.name)
        needed.update([alias for alias, target in aliases if target in needed])
        for outer in (each for each in around if each not in kept):
            heads = (getattr(outer, part, None) for part in ("start", "test", "step"))
            needed.update(n.id for n in ir.walk(*heads) if type(n) is ir.Name)
        kept.update((node, *around))
    # A jump decides what runs, but gives no reason to run the branch that it is in.
    jumps: set[ir.Node] = {
        n for n, _ in statements if isinstance(n, ir.Jump | ir.Case) or is_fatal(n)
    }
    jumps.update(a for node, around in statements if node in jumps for a in around if _is_static(a))
    # A test of the sizes themselves may keep some of them from the launch.
    for node, around in statements:
        tests = [each.test for each in around if isinstance(each, ir.If)] if node in jumps else []
        if tests and all(_is_about(test, needed) for test in tests):
            kept.update(around)
    kept.update(n for n, _ in statements if _asserts_a_multiple(n) and words[n] & needed)
    every = {each for node, around in statements for each in (node, *around)}
    return frozenset(every - kept - jumps)


def _statements(
    node: ir.Node | None, around: tuple[ir.Node, ...]
) -> Iterator[tuple[ir.Node, tuple[ir.Node, ...]]]:
    """Each simple statement, with the compound ones around it."""
    parts: tuple[ir.Node | None, ...]
    if isinstance(node, ir.Block):
        parts = node.items
    elif isinstance(node, ir.If):
        parts = (node.test, node.then, node.otherwise)
    elif isinstance(node, ir.Loop):
        parts = (node.step, node.body)
    else:
        yield from [(node, around)] if node else ()
        return
    for part in parts:
        yield from _statements(part, (*around, node))


def _words(context: KernelContext, function: Symbol, node: ir.Node) -> set[str]:
    """The names in a statement, and in the macros that it uses. A launch counts as `<<<`."""
    found = set()
    for each in ir.walk(node):
        if type(each) is ir.Name:
            found.add(each.id)
        elif type(each) is ir.Member:
            found.add(each.field)
        elif type(each) is ir.Launch or (type(each) is ir.Number and each.value in _WIDTHS):
            found.add("<<<")
    pending = list(found)
    for word in pending:
        for macro in context.program.names.macros(word, function.file):
            pending += (new := set(macro.definition.mentions.replace("(", "").split()) - found)
            found |= new
    return found


def _alias_in(node: ir.Node) -> tuple[str, str] | None:
    """A reference or a pointer that a statement binds, and the variable that it is bound to."""
    if type(node) is ir.Decl and node.value and "const" not in node.type.words:
        name, value, is_reference = node.name, node.value, "&" in node.type.words
    elif type(node) is ir.Assign and type(node.target) is ir.Name:
        name, value, is_reference = node.target.id, node.value, False
    else:
        return None
    root = root_name(value) if is_reference or getattr(value, "op", "") == "&" else None
    return (name, root.id) if root else None


def _is_goal(words: set[str], goals: Container[str]) -> bool:
    return "<<<" in words or any(word in goals for word in sorted(words))


def _is_settable(local: ir.Decl) -> bool:
    """Whether it is a lambda, or starts with a value that a callee may be meant to replace."""
    value = local.value.operand if isinstance(local.value, ir.Unary) else local.value
    is_first = value is None or isinstance(value, ir.Number | ir.Items | ir.Lambda)
    is_object = not local.type.pointers and not local.dims
    return is_first and is_object and {"const", "constexpr"}.isdisjoint(local.type.words)


def _sets(node: ir.Node, needed: set[str], settable: set[str]) -> bool:
    """Whether a statement may declare or change a variable that is needed."""
    if isinstance(node, ir.Decl | ir.Alias | ir.Class) and node.name in needed:
        return True
    for each in ir.walk(node):
        targets: Iterable[ir.Node] = ()
        if type(each) is ir.Assign:
            targets = (each.target,)
        elif type(each) is ir.Binary and each.op == ">>":
            targets = (each.right,)
        elif type(each) is ir.Call:
            # A call that stands alone may change its object or any argument.
            given = (*each.args, each.callee)
            targets = given if each is node else _lent(given, settable)
        elif type(each) is ir.Decl and type(each.value) is ir.Items:
            targets = _lent(each.value.items, settable)
        if any((root := root_name(target)) and root.id in needed for target in targets):
            return True
    return False


def _lent(given: Iterable[ir.Node], settable: set[str]) -> Iterator[ir.Node]:
    """What a call whose result is used may change: a settable local, or one by its address."""
    for each in given:
        named = each.base if type(each) is ir.Member else each
        is_address = type(each) is ir.Unary and each.op == "&"
        if is_address or (type(named) is ir.Name and named.id in settable):
            yield each


def _asserts_a_multiple(node: ir.Node) -> bool:
    if type(node) is not ir.Call or not is_assertion(node.name):
        return False
    return any(type(each) is ir.Binary and each.op == "%" for each in ir.walk(*node.args[:1]))


def _is_static(node: ir.Node) -> bool:
    return isinstance(node, ir.Block) or (isinstance(node, ir.If) and node.keyword == "constexpr")


def _is_about(test: ir.Node, needed: set[str]) -> bool:
    nodes = list(ir.walk(test))
    is_plain = not any(type(each) is ir.Call for each in nodes)
    return is_plain and any(type(each) is ir.Name and each.id in needed for each in nodes)
