"""The kernels in Triton and other languages, which are named apart from the kernel count."""

from cudascope.model.assessment import OtherKernel
from cudascope.program.program import Program


def other_kernels(program: Program) -> tuple[OtherKernel, ...]:
    found = []
    for file in program.files:
        for note in file.unit.notes if file.counted else ():
            if note.kind == "kernel":
                language, _, name = note.value.partition(":")
                found.append(OtherKernel(language, name, file.locate(note.at, note.end)))
    return tuple(sorted(found, key=lambda kernel: kernel.location))
