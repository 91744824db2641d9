"""Links a project, and prints one function's IR and evaluations."""

from collections.abc import Iterator
from pathlib import Path

from cudascope.analysis.context import Context
from cudascope.analysis.dataflow import printing
from cudascope.analysis.dataflow.engine import Engine
from cudascope.analysis.launches.instances import evaluate
from cudascope.model.errors import CudascopeError
from cudascope.model.index import FUNCTION
from cudascope.model.settings import Settings
from cudascope.model.suggestions import suggest
from cudascope.pipeline.run import linked
from cudascope.pipeline.runtime import analysis_runtime
from cudascope.program.files import HOST, Symbol


def inspection(path: Path, settings: Settings, name: str) -> list[str]:
    with analysis_runtime():
        context = linked(path, settings)
        functions = [
            s for file in context.program.files for s in file.symbols if s.kind is FUNCTION
        ]
        found = [each for each in functions if name in (each.name, each.qualified)]
        if not found:
            names = sorted({each.name for each in functions})
            raise CudascopeError(f"no function is named {name}", suggest(name, names))
        return [line for symbol in found for line in _lines(context, symbol)]


def _lines(context: Context, symbol: Symbol) -> Iterator[str]:
    yield f"== IR of {symbol.qualified} at {symbol.location}"
    for root in context.program.body(symbol).code.roots():
        yield from printing.tree(root)
    if context.program.specifiers.space(symbol) == HOST:
        runs = list(Engine(context).run(symbol, context.conditions.host))
    else:
        runs = evaluate(context, symbol).evaluations
    for run in runs:
        yield f"== Evaluation for {', '.join(sorted(context.conditions.targets(run.configs)))}"
        yield from (f"launch: {launch.site.location}" for launch, _ in run.launches)
        yield from (f"input: {printing.described(each)}" for each in run.inputs)
        if run.is_kernel:
            yield f"block: {'; '.join(map(printing.described, run.block))}"
        yield from printing.events(run)
        yield f"result: {printing.described(run.result)}"
