"""What a build asks of NVIDIA's compiler and linker."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.model.hazard import Confidence, Example, Facts, Hazard, Rule
from cudascope.model.index import Note
from cudascope.rules.framework.check import check
from cudascope.targets import LIBRARIES, library_of_link_name

NVCC_FLAG = Rule(
    id="nvcc-flag",
    category="build",
    title="An option that only nvcc takes",
    explanation=(
        "Other compilers refuse nvcc's own options, and no translator rewrites a build: PyTorch "
        "hands an extension's `nvcc` options to hipcc as they are. Some, such as fast math, also "
        "change results, so they need a counterpart and can't just be dropped."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example("NVCCFLAGS = -O3 --use_fast_math\n", "Makefile"),
        Example(
            "from torch.utils.cpp_extension import CUDAExtension\n\n"
            'ops = CUDAExtension("ops", ["ops.cu"], extra_compile_args={"nvcc": ["-Xptxas=-v"]})\n',
            "setup.py",
        ),
    ),
    quiet=(Example("NVCCFLAGS = -O3 -std=c++17  # not --use_fast_math\n", "Makefile"),),
)
ARCHITECTURES = Rule(
    id="cuda-architectures",
    category="build",
    title="A list of NVIDIA architectures",
    explanation=(
        "The build names the NVIDIA generations to compile for. Another vendor has names of its "
        "own, or compiles for the device at run time and needs no list."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example("set(CMAKE_CUDA_ARCHITECTURES 80 90)\n", "CMakeLists.txt"),
        Example("NVCCFLAGS = -gencode arch=compute_80,code=sm_80\n", "Makefile"),
    ),
    quiet=(Example("CUDA_HOST_FLAGS = -arch x86_64 -march=native\n", "Makefile"),),
)
TOOLCHAIN = Rule(
    id="cuda-toolchain",
    category="build",
    title="The build needs the CUDA toolkit",
    explanation=(
        "The build calls nvcc, enables CMake's CUDA language or looks for the toolkit, so it "
        "stops on a machine without one. It needs a branch for the target's compiler."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example("project(solver LANGUAGES CXX CUDA)\n", "CMakeLists.txt"),
        Example("solver: solver.cu\n\tnvcc -o $@ $<\n", "Makefile"),
    ),
    quiet=(Example('project(solver CXX)\nmessage("nvcc and CUDA are off")\n', "CMakeLists.txt"),),
)
LINK = Rule(
    id="cuda-link",
    category="build",
    title="Link against an NVIDIA library",
    explanation=(
        "The build links the CUDA runtime, the driver or one of NVIDIA's libraries. The link "
        "changes to the target's counterpart, or goes once the calls are replaced."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example("target_link_libraries(solver PRIVATE CUDA::cublas)\n", "CMakeLists.txt"),
        Example("LDLIBS = -lcufft\n", "Makefile"),
    ),
    quiet=(Example("LDLIBS = -lcurl -lcurses\n", "Makefile"),),
)


@check(NVCC_FLAG, ARCHITECTURES, TOOLCHAIN, LINK)
def build_options(context: Context) -> Iterator[Hazard]:
    seen = set()
    for file, note, targets in context.builds.notes("flag", "architectures", "toolchain", "link"):
        if not (found := _describe(note)):
            continue
        rule, message, subject, facts = found
        location = file.locate(note.at, note.end)
        key = (file, location.line, rule.id, *facts.values())
        if key not in seen:
            seen.add(key)
            # However many files repeat it, a build is changed in one go.
            cause = str(facts.get("library", "build"))
            yield context.hazard_in_file(
                rule, file, note.at, note.end, message,
                targets=targets, subject=subject, cause=cause, facts=facts,
            )  # fmt: skip


def _describe(note: Note) -> tuple[Rule, str, str, Facts] | None:
    if note.kind == "flag":
        message = f"`{note.value}` is an option of nvcc alone."
        return NVCC_FLAG, message, "nvcc's options", {"flag": note.value}
    if note.kind == "architectures":
        message = f"`{note.value}` chooses NVIDIA architectures."
        return ARCHITECTURES, message, "the architecture list", {}
    if note.kind == "toolchain":
        return TOOLCHAIN, f"`{note.value}` needs the CUDA toolkit.", "the CUDA toolchain", {}
    library = library_of_link_name(note.value)
    if library is None:
        return None
    title = LIBRARIES[library]
    return LINK, f"The build links {title}.", title, {"library": library}
