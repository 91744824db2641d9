"""What the rules of this package share: their items, and hazards at directives."""

from collections.abc import Sequence

from msgspec.structs import replace

from cudascope.analysis.context import Context
from cudascope.analysis.dialect.translators import is_gpu_source
from cudascope.model.hazard import Facts, Hazard, Rule
from cudascope.program.files import File, Symbol
from cudascope.rules.framework.check import Items


def counted_files(context: Context) -> Sequence[File]:
    return [file for file in context.program.files if file.counted]


def gpu_files(context: Context) -> Sequence[File]:
    """The counted files that nvcc compiles."""
    return [file for file in counted_files(context) if is_gpu_source(context, file)]


def gpu_definitions(*words: str) -> Items[Symbol]:
    """The analysed definitions and declarations that nvcc compiles and that mention a word."""
    return lambda context: [
        symbol
        for symbol in context.program.mentions.of(words)
        if context.is_analysed(symbol) and is_gpu_source(context, symbol.file)
    ]


def in_directive(
    context: Context, rule: Rule, file: File, at: int, end: int, message: str, subject: str,
    facts: Facts,
) -> Hazard:  # fmt: skip
    """A hazard at a directive, for the targets that read it. One fix serves its `subject`."""
    conditions = context.conditions
    # An `#if` stands outside its own branch.
    inside = at - 1 if any(branch.at == at for branch in file.unit.branches) else at
    targets = conditions.targets(conditions.at(file, inside))
    hazard = context.hazard_in_file(
        rule, file, at, end, message, targets=targets, subject=subject, cause=subject, facts=facts
    )
    option = context.program.options.at(file, inside)
    return replace(hazard, condition=conditions.text(file, inside), option=option)
