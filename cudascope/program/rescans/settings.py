"""Digests of what any piece of work may rest on without recording it."""

from collections import defaultdict

from cudascope.incremental.snapshot import digest
from cudascope.program.files import File
from cudascope.program.preprocessor.conditions import LENIENT, STRICT
from cudascope.program.program import Program


def of_program(program: Program) -> bytes:
    conditions, builds = program.conditions, program.builds
    macros = builds.hip_macros, builds.always, conditions.switches, sorted(conditions.absent)
    return digest(macros)


def of_files(program: Program) -> list[bytes]:
    """For each file, what the rest of the project decides about it."""
    names, truth, specifiers = program.names, program.conditions.truth, program.specifiers
    facts: dict[File, list[object]] = defaultdict(list)
    for use, definitions, expansion in program.written:
        written = None if definitions is None else [(d.scope, d.start, d.text) for d in definitions]
        origins = [origin.file.id for origin in expansion.origins]
        facts[use.file].append((use.untracked_definition.text, written, expansion.starts, origins))
    for revision in program.revisions:
        facts[revision.symbol.file].append((revision.symbol.id, revision.basis))
    for symbol in sorted(specifiers.declarations, key=lambda each: each.id):
        facts[symbol.file].append((symbol.id, specifiers.space(symbol)))
    # The classes whose members it defines outside them.
    free = {(s.file, s.scope): s for named in names.free.values() for s in named if s.scope}
    for symbol in sorted(filter(names.is_member, free.values()), key=lambda each: each.scope):
        facts[symbol.file].append((symbol.scope, [each.file.id for each in names.owners(symbol)]))
    for file in program.files:
        scope = file.scope, file.counted, file.has_cuda, file in program.unbuilt
        compiled = *truth(file, -1, STRICT), *truth(file, -1, LENIENT)
        facts[file] += scope, compiled, program.options.of_file(file), names.opened_for(file)
    return [digest(facts[file]) for file in program.files]
