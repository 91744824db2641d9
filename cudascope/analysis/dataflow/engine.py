"""Runs the interpreter over a function, once for each group of configurations that agree."""

from collections.abc import Container, Iterable, Iterator, Sequence
from math import inf
from typing import NamedTuple

from cudascope.analysis.dataflow.builtins import threads
from cudascope.analysis.dataflow.calls import calls, constructors, functions, special_members
from cudascope.analysis.dataflow.calls.functions import Argument
from cudascope.analysis.dataflow.domains.uniformity import INPUT, PARAMETER
from cudascope.analysis.dataflow.domains.values import VOID, Function, Site, Value, local, unknown
from cudascope.analysis.dataflow.events import Evaluation, TemplateUse
from cudascope.analysis.dataflow.objects import classes, local_classes, memory, types
from cudascope.analysis.dataflow.state.definitions import definitions
from cudascope.analysis.dataflow.state.machine import Handlers, Machine
from cudascope.analysis.dataflow.syntax import (
    assignments,
    casts,
    declarations,
    expressions,
    loops,
    names,
    statements,
    subscripts,
    switches,
)
from cudascope.analysis.semantics.context import SemanticContext
from cudascope.model import ir, limits
from cudascope.model.index import FUNCTION, MACRO
from cudascope.program.files import Symbol, is_instantiation

HANDLERS = Handlers(
    {
        ir.Name: expressions.name,
        ir.Type: types.evaluate_type,
        ir.Number: expressions.number,
        ir.Text: expressions.text,
        ir.Member: expressions.member,
        ir.Index: subscripts.index,
        ir.Call: calls.call,
        ir.Launch: calls.launch,
        ir.Unary: expressions.unary,
        ir.Binary: expressions.binary,
        ir.Assign: assignments.assign,
        ir.Choice: expressions.choice,
        ir.Cast: casts.cast,
        ir.Items: expressions.items,
        ir.Lambda: expressions.closure,
        ir.Asm: calls.assembly,
        ir.Decl: declarations.declare,
        ir.Alias: statements.alias,
        ir.Class: local_classes.declare,
        ir.Block: statements.block,
        ir.If: statements.branch,
        ir.Case: switches.case,
        ir.Loop: loops.loop,
        ir.Jump: statements.jump,
    },
    {
        ir.Name: names.resolve,
        ir.Member: expressions.locate_member,
        ir.Index: subscripts.locate_index,
        ir.Call: calls.locate_call,
        ir.Unary: expressions.locate_unary,
        ir.Cast: casts.locate_cast,
    },
    statements.run,
    constructors.initialise,
    special_members.call,
    special_members.implicit_object,
)


class Inputs(NamedTuple):
    """What a caller or a launch gives a function. What is left out is unknown."""

    function: Function | None = None
    arguments: Sequence[Value] = ()
    block: tuple[Value, ...] | None = None


class Engine:
    """Its runs share their summaries."""

    def __init__(
        self,
        context: SemanticContext,
        *,
        skipped: Container[ir.Node] = (),
        active: Container[Symbol] = (),
    ) -> None:
        """Statements in `skipped` aren't run.

        A template that isn't `active` is entered only if it is given something that is tracked.
        """
        self.machine = Machine(definitions(context), HANDLERS, skipped, active)

    def run(self, root: Symbol, configs: int, inputs: Inputs = Inputs()) -> Iterator[Evaluation]:  # noqa: B008
        """Evaluations that together cover those of the configurations that compile the root."""
        m = self.machine
        configs &= m.program.branch_mask(root)
        is_instance = inputs.block is not None or not classes.is_generic(root)
        is_deep = is_instance and not configs & m.program.conditions.host
        m.template_steps = limits.INTERPRETER_STEPS // 2 if is_deep else limits.TEMPLATE_STEPS
        while configs:
            m.start(configs & -configs)
            m.block = inputs.block or threads.any_block(m)
            m.block_key = tuple([extent.form for extent in m.block])
            m.scope = classes.scope_of(root, None)
            result = _call(m, root, inputs) if root.kind is FUNCTION else _use(m, root)
            bound = _launch_bound(m, root, inputs) if root in m.program.kernel_of else inf
            covered = m.configs & configs | m.config
            configs &= ~covered
            given = (*(inputs.function.arguments if inputs.function else ()), *inputs.arguments)
            yield Evaluation(
                root, covered, given, m.block, m.events, result, m.unresolved, m.entered,
                m.is_exhausted, m.steps, root in m.program.kernel_of, bound,
            )  # fmt: skip


def steps_of(runs: Iterable[Evaluation]) -> int:
    return sum(each.steps for each in runs)


def may_go_on(runs: Iterable[Evaluation]) -> bool:
    """Whether the instances that were evaluated leave budget for one more."""
    return steps_of(runs) <= limits.INTERPRETER_STEPS // 4


def are_complete(runs: Iterable[Evaluation]) -> bool:
    return not any(each.is_exhausted for each in runs)


def _call(m: Machine, root: Symbol, inputs: Inputs) -> Value:
    site = Site(root, m.code(root).body)
    function = inputs.function or Function(root.name)
    of_class = function.of_class or classes.holder(m, root, None)
    scope = classes.scope_of(root, of_class)
    if function.this:
        scope.this = local(memory.held(m, function.this))
    elif of_class:
        scope.this = local(unknown(classes.as_type(of_class), PARAMETER | INPUT, name="this"))
    m.within(scope, classes.bind, m, m.code(root).template, function.arguments)
    given = [Argument(site, each) for each in inputs.arguments]
    return functions.enter(m, scope, given, site, is_root=True)


def _launch_bound(m: Machine, kernel: Symbol, inputs: Inputs) -> float:
    code, events = m.code(kernel), len(m.events)
    for call in code.attributes:
        if call.name == "__launch_bounds__" and call.args:
            m.scope = classes.scope_of(kernel, None)
            classes.bind(m, code.template, inputs.function.arguments if inputs.function else ())
            classes.bind_defaults(m, code.template, is_root=True)
            bound = m.evaluate(call.args[0])
            m.retract(events)
            return bound.constant if bound.constant and not bound.flags & PARAMETER else inf
    return inf


def _instantiate(m: Machine, root: Symbol) -> Value:
    match m.code(root).body.items:
        case (ir.Name() as name,):
            methods = Function("", (), (), m.evaluate(name).type.of_class)
            m.events.append(TemplateUse(m.site(name), m.path, methods))
            return VOID
    return _call(m, root, Inputs())


def _use(m: Machine, root: Symbol) -> Value:
    """Evaluates a macro, a constant or an alias that nothing was seen to use."""
    if is_instantiation(root):
        return _instantiate(m, root)
    m.entered.add(root)
    code = m.code(root)
    m.scope = classes.scope_of(root, classes.holder(m, root, None))
    for param in code.params if root.kind is MACRO else ():
        m.scope.variables[param.name] = local(
            unknown(VOID.type, PARAMETER | INPUT, name=param.name)
        )
    return functions.run_body(m, code.body, None)
