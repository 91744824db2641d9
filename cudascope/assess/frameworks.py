"""Says which kernels get their data from a framework, which then owns their transfers."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.model.index import FUNCTION, MACRO
from cudascope.program.files import File, Symbol
from cudascope.program.program import Program
from cudascope.program.word_index import words_in

FRAMEWORKS = {
    "torch/": "PyTorch", "ATen/": "PyTorch", "c10/": "PyTorch", "tensorflow/": "TensorFlow",
    "paddle/": "PaddlePaddle", "xla/": "JAX", "mxnet/": "MXNet",
}  # fmt: skip
#: Calls from a binding down to a launch. A library of its own lies deeper.
_MAX_CALLS = 4
#: A name with more definitions than this says little about which is called.
_MAX_NAMESAKES = 4


def framework_notes(context: Context) -> Iterator[str]:
    program = context.program
    users: dict[File, set[str]] = {}
    for file in program.files:
        paths = [include.path for include in file.unit.includes] if file.counted else []
        used = {name for start, name in FRAMEWORKS.items() for p in paths if p.startswith(start)}
        # A Python generator's templates name headers too.
        if used and (
            file.unit.language != "python" or any(s in program.kernel_of for s in file.symbols)
        ):
            users[file] = used
    if not users:
        return
    mask = sum(file.bit for file in users)
    bindings = {f for f in program.files if f.counted and program.includes.below[f] & mask}
    called = _called_from(program, bindings)
    served = sum(
        all(copy.scalar for copy in context.transfers.linked.get(kernel, {}).values())
        and (
            any(launch.frame.symbol in called for launch in context.launches.of(kernel))
            or not called.isdisjoint(kernel.symbols)
        )
        for kernel in program.kernels
    )
    names, total = " and ".join(sorted(set().union(*users.values()))), len(program.kernels)
    if served == total or 2 * served > total:
        part = f" for {served:,} of {total:,} kernels" * (served < total)
        yield (
            f"{names} owns the transfers of an extension's tensors{part}, "
            "so they are not in the share."
        )
    elif served:
        yield f"Only {served:,} of {total:,} kernels are seen to work on tensors from {names}."


def _called_from(program: Program, files: set[File]) -> set[Symbol]:
    """The functions of some files, and those that they call within a few steps, by name."""
    found = {symbol for file in files for symbol in file.symbols if symbol.kind is FUNCTION}
    level, seen = set(found), set[str]()
    for _ in range(_MAX_CALLS):
        mentions = {mention for symbol in level for mention in symbol.definition.mentions.split()}
        names = {words_in(mention)[-1] for mention in mentions} - seen
        seen |= names
        groups = ([s for s in program.named(n) if s.kind in (FUNCTION, MACRO)] for n in names)
        level = {s for group in groups if len(group) <= _MAX_NAMESAKES for s in group} - found
        found |= level
    return found
