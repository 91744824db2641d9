"""Python packages that need an NVIDIA GPU."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from cudascope.analysis.context import Context
from cudascope.analysis.packages import PackageUse, package_uses
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.model.location import RelatedLocation
from cudascope.rules.framework.check import check

PACKAGE = Rule(
    id="nvidia-package",
    category="library",
    title="A Python package for NVIDIA's GPUs",
    explanation=(
        "The project imports or requires a package that runs only on CUDA, or a build of one that "
        "does. It needs the same package built for the target, or another that does the job. "
        "A project may need this work and have no kernel of its own."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example("import tensorrt as trt\n", "serve.py"),
        Example("numpy>=2\ncupy-cuda12x==13.3\n", "requirements.txt"),
    ),
    quiet=(Example("torch>=2.4\ncupy-rocm-5-0\n# tensorrt\n", "requirements.txt"),),
)


@check(PACKAGE)
def python_packages(context: Context) -> Iterator[Hazard]:
    """One hazard for each package in each file, and one root cause for each package."""
    groups: dict[object, list[PackageUse]] = defaultdict(list)
    for use in package_uses(context.program, context.builds, context.targets):
        groups[use.file, use.note.value, use.targets, use.is_optional, use.extra].append(use)
    for first, *others in groups.values():
        file, note = first.file, first.note
        verb = "may use" if first.is_optional else "needs"
        hazard = context.hazard_in_file(
            PACKAGE, file, note.at, note.end, f"The project {verb} {first.title}.",
            targets=first.targets, subject=first.title, cause=note.value,
            facts={"package": note.value, "optional": first.is_optional},
        )  # fmt: skip
        places = (file.locate(each.note.at, each.note.end) for each in others)
        related = tuple(RelatedLocation(place, "also here") for place in places)
        yield replace(hazard, related=related, option=first.extra)
