"""What a scan counted, what it left out, and what it couldn't see."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter

from cudascope.analysis.context import Context
from cudascope.analysis.launches.template_arguments import passed_to, unresolved_call
from cudascope.assess.frameworks import FRAMEWORKS, framework_notes
from cudascope.model.assessment import BlindSpot, Coverage, LeftOut
from cudascope.program.files import File, Symbol
from cudascope.program.word_index import BY_PLACE
from cudascope.sources.kinds import GENERATED, OUTSIDE
from cudascope.sources.tree import Tree
from cudascope.targets import library_of_header

#: An unparsed stretch of host code this short is recovered whole, unless it mentions CUDA.
_HARMLESS_CHARS = 200


def coverage(context: Context, tree: Tree) -> Coverage:
    program = context.program
    counted = [file for file in program.files if file.counted]
    files = Counter(
        f.scope for f in program.files if not f.counted and f.scope != OUTSIDE and f.has_cuda
    )
    files += Counter({GENERATED: len(tree.build_output)})
    kernels = Counter(kernel.symbol.file.scope for kernel in program.left_out)
    reads = list(context.runner.memo.all_reads())
    spots = {
        *program.blind_spots,
        *context.launches.unresolved,
        *_gaps(counted),
        *_unparsed(context, _analysed(context, (each.damaged for each in reads))),
        *_cut_short(_analysed(context, (each.cut_short for each in reads))),
        *_absent_includes(context),
        *_template_calls(context),
    }
    return Coverage(
        files=len(counted),
        lines=sum(len(file.line_starts) - 1 for file in counted),
        scope=program.scope,
        gpu_files=sum(file.has_cuda for file in counted),
        gpu_lines=sum(len(file.line_starts) - 1 for file in counted if file.has_cuda),
        left_out=tuple(
            LeftOut(scope, files[scope], kernels[scope]) for scope in sorted(files | kernels)
        ),
        blind_spots=tuple(sorted(spots)),
        notes=(*program.notes, *framework_notes(context)),
    )


def _template_calls(context: Context) -> Iterator[BlindSpot]:
    kernels = context.program.kernels
    for kernel, passed in zip(kernels, passed_to.map(context, kernels), strict=True):
        if spot := unresolved_call(context.resolver, kernel, passed):
            yield spot


def _gaps(files: list[File]) -> Iterator[BlindSpot]:
    for file in files:
        for note in file.unit.notes:
            hides_rest = "rest of the file" in note.value
            if note.kind == "gap" and (file.has_cuda or hides_rest):
                yield BlindSpot("unparsed", file.path, file.line(note.at), note.value)


def _analysed(context: Context, ids: Iterable[Iterable[int]]) -> list[Symbol]:
    symbols = map(context.program.symbol, set[int]().union(*ids))
    return sorted(filter(context.is_analysed, symbols), key=BY_PLACE)


def _cut_short(symbols: list[Symbol]) -> Iterator[BlindSpot]:
    """One blind spot for each file, since a template library has many such definitions in a row."""
    for _, group in groupby(symbols, key=attrgetter("file")):
        first, *others = group
        more = f" and in {len(others)} more of this file's definitions" if others else ""
        reason = f"a value in `{first.title}`{more} has too many sources or uses to follow"
        yield BlindSpot("value", first.location.file, first.location.line, reason)


def _unparsed(context: Context, damaged: list[Symbol]) -> Iterator[BlindSpot]:
    program = context.program
    for symbol in damaged:
        for at, end in program.body(symbol).code.unparsed:
            where = symbol.locate(at, end)
            file = symbol.place(at).file
            has_cuda = file.count_cuda_lines(where.line, where.end_line) > 0
            is_long = end - at > _HARMLESS_CHARS and file.cuda_lines
            if has_cuda or is_long or context.is_device(symbol):
                reason = f"part of {symbol.name} didn't parse, so hazards there may be missed"
                yield BlindSpot("unparsed", where.file, where.line, reason)
                break


def _absent_includes(context: Context) -> Iterator[BlindSpot]:
    """A blind spot for each missing header. `<name>` is taken as installed, unless a `.cuh`."""
    seen = set()
    conditions = context.conditions
    compiled = {file for file in context.program.files if file.unit.language == "cuda"}
    compiled.update(
        s.file for s in context.program.mentions.of(["__device__", "__global__", "<<<"])
    )
    for file, include in context.program.includes.missing:
        path = include.path
        is_wanted = file.counted and (
            (include.quoted and file in compiled) or path.endswith(".cuh")
        )
        is_known = library_of_header(path) or path.startswith(tuple(FRAMEWORKS))
        if (
            is_wanted
            and not is_known
            and path not in seen
            and conditions.at(file, include.at) & conditions.cuda
        ):
            seen.add(path)
            reason = f"{path} is not in the repository, so what it defines is unknown"
            yield BlindSpot("include", file.path, file.line(include.at), reason)
