"""Runs the interpreter over a function, once for each group of configurations that agree."""

from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from cudascope.analysis.dataflow import (
    calls,
    classes,
    constructors,
    declarations,
    expressions,
    externals,
    functions,
    loops,
    memory,
    names,
    special_members,
    statements,
    threads,
    types,
)
from cudascope.analysis.dataflow.events import Evaluation
from cudascope.analysis.dataflow.functions import Argument
from cudascope.analysis.dataflow.machine import Handlers, Machine
from cudascope.analysis.dataflow.uniformity import INPUT, PARAMETER
from cudascope.analysis.dataflow.values import VOID, Function, Site, Value, local, unknown
from cudascope.model import ir, limits
from cudascope.model.index import FUNCTION, MACRO
from cudascope.program.files import Symbol
from cudascope.program.program import Program

HANDLERS = Handlers(
    {
        ir.Name: expressions.name,
        ir.Type: types.evaluate_type,
        ir.Number: expressions.number,
        ir.Text: expressions.text,
        ir.Member: expressions.stored,
        ir.Index: expressions.stored,
        ir.Call: calls.call,
        ir.Launch: calls.launch,
        ir.Unary: expressions.unary,
        ir.Binary: expressions.binary,
        ir.Assign: expressions.assign,
        ir.Choice: expressions.choice,
        ir.Cast: expressions.cast,
        ir.Items: expressions.items,
        ir.Lambda: expressions.closure,
        ir.Asm: externals.assembly,
        ir.Decl: declarations.declare,
        ir.Alias: statements.alias,
        ir.Block: statements.block,
        ir.If: statements.branch,
        ir.Case: statements.case,
        ir.Loop: loops.loop,
        ir.Jump: statements.jump,
    },
    {
        ir.Name: names.resolve,
        ir.Member: expressions.locate_member,
        ir.Index: calls.locate_index,
        ir.Call: calls.locate_call,
        ir.Unary: expressions.locate_unary,
    },
    statements.run,
    constructors.initialise,
    special_members.call,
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
        program: Program,
        wide: int,
        *,
        skipped: Container[ir.Node] = (),
        active: Container[Symbol] = (),
    ) -> None:
        """`wide` holds the configurations with 64 lanes. Statements in `skipped` aren't run.

        A template that isn't `active` is entered only if it is given something that is tracked.
        """
        self.machine = Machine(program, wide, HANDLERS, skipped, active)
        self.steps = 0
        self.is_spent = False

    @property
    def is_exhausted(self) -> bool:
        """Whether some call wasn't followed, or some loop not settled, for want of budget."""
        return self.machine.is_exhausted

    def may_go_on(self) -> bool:
        """Whether there is budget left for one more instance. If not, the engine is spent."""
        self.is_spent = self.steps > limits.INTERPRETER_STEPS // 4
        return not self.is_spent

    @property
    def entered(self) -> set[Symbol]:
        """The definitions whose bodies the runs have covered."""
        return self.machine.entered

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
            m.scope = classes.scope_of(root, None)
            result = _call(m, root, inputs) if root.kind is FUNCTION else _use(m, root)
            covered = m.configs & configs | m.config
            configs &= ~covered
            self.steps += m.steps
            given = (*(inputs.function.arguments if inputs.function else ()), *inputs.arguments)
            is_kernel = root in m.program.kernel_of
            yield Evaluation(
                root, covered, given, m.block, m.events, result, m.unresolved, is_kernel
            )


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


def _use(m: Machine, root: Symbol) -> Value:
    """Evaluates a macro, a constant or an alias that nothing was seen to use."""
    m.entered.add(root)
    code = m.code(root)
    m.scope = classes.scope_of(root, classes.holder(m, root, None))
    for param in code.params if root.kind is MACRO else ():
        m.scope.variables[param.name] = local(
            unknown(VOID.type, PARAMETER | INPUT, name=param.name)
        )
    return functions.run_body(m, code.body, None)
