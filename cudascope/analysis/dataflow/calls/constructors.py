"""Runs a constructor's initialisers, which name members and bases rather than variables."""

from cudascope.analysis.dataflow.calls import calls
from cudascope.analysis.dataflow.domains.values import Function, Place
from cudascope.analysis.dataflow.objects import classes, memory, references
from cudascope.analysis.dataflow.objects.conversions import convert
from cudascope.analysis.dataflow.state.machine import Machine
from cudascope.model import ir


def initialise(m: Machine, node: ir.Node) -> None:
    name, values = _parts(node)
    this, site = m.scope.this, m.site(node)
    if this is None or not isinstance(name, ir.Name):
        m.evaluate(node)
        return
    given = calls.arguments(m, values)
    member = memory.field(m, this, name.id)
    if member.declared_at is None:
        # It names a base, or another constructor of the same class.
        named = m.evaluate(name)
        if isinstance(named.content, tuple) and named.content[0].symbols:
            calls.invoke(m, named.content[0], given, site)
        elif (base := named.type.of_class) and (symbols := classes.constructors(m, base)):
            calls.run_constructor(m, Function(name.id, symbols, (), base, this), given, site)
    elif (
        given and isinstance(target := given[0].item, Place) and references.binds(m, member, target)
    ):
        memory.store(m, member, memory.reference_to(target), site)
    elif len(given) == 1 and not member.type.is_defined:
        memory.store(
            m, member, convert(m, given[0].value(m), member.type, member.declared_at), site
        )
    else:
        memory.store(m, member, calls.construct(m, member.type, given, site), site)


def _parts(node: ir.Node) -> tuple[ir.Node | None, tuple[ir.Node, ...]]:
    """What an initialiser names, and its arguments."""
    if isinstance(node, ir.Assign):
        return node.target, (node.value,)
    return (node.callee, node.args) if isinstance(node, ir.Call) else (None, ())
