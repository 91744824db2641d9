"""What stands beside an estimate, worded the same way in the terminal and in the report."""

import posixpath
from collections import defaultdict
from collections.abc import Sequence

from cudascope.model.assessment import Assessment, Summary
from cudascope.model.estimate import Estimate, Folder, MeasuredPort
from cudascope.render import words

#: Stands for the files of the scanned folder itself.
_TOP = "(top level)"


def definitions(summary: Summary) -> str:
    """What follows the kernel count: ` from 33 definitions`, where macros stamp kernels out."""
    is_stamped = 0 < summary.definition_count < summary.kernel_count
    return f" from {words.count(summary.definition_count, 'definition')}" * is_stamped


def nearest_heading(estimate: Estimate) -> str:
    size = words.count(estimate.gpu_lines, "GPU line")
    return f"Measured ports nearest to this code's {size}, with their weeks to run correctly:"


def measured(port: MeasuredPort, family: str) -> str:
    """`Caffe (1,957 GPU lines, 2.8 weeks)`, with the port's target if that is another."""
    to = "" if port.target == family.partition(":")[0] else f" to {port.target}"
    if port.weeks is not None:
        took = f"{words.weeks(port.weeks)} weeks"
    else:
        took = f"{port.changed_lines:,} lines changed"
    return f"{port.name}{to} ({port.gpu_lines:,} GPU lines, {took})"


def folder_groups(assessment: Assessment, most: int) -> list[dict[str, Folder]]:
    """At most so many parts of the code, each with its figures per target, the largest first.

    The largest part is split into its subfolders with kernels, while the parts stay few enough.
    """
    estimates = assessment.estimates
    every = [each for estimate in estimates.values() for each in estimate.folders]
    sizes: dict[str, float] = defaultdict(float)
    for each in (each for each in every if each.kernels):
        sizes[each.folder] += each.weeks
    groups = [sorted(sizes)] if sizes else []
    while True:
        groups.sort(key=lambda group: (-round(sum(map(sizes.__getitem__, group)), 6), group))
        splits = ((group, _split(group)) for group in groups if len(group) > 1)
        # The top level is split however many parts that makes.
        fitting = (s for s in splits if len(groups) == 1 or len(groups) + len(s[1]) <= most)
        if not (chosen := next(fitting, None)):
            break
        groups.remove(chosen[0])
        groups += chosen[1]
    named: dict[str, set[str]] = {_common(g) or ".": set(g) for g in groups[: most - 1]}
    others = {folder for group in groups[most - 1 :] for folder in group}
    for folder in {each.folder for each in every} - sizes.keys():
        homes = [name for name in named if folder.startswith(f"{name}/")]
        (named[max(homes, key=len)] if homes else others).add(folder)
    if others:
        named[min(others) if len(others) == 1 else f"{len(others):,} other folders"] = others
    return [
        {
            key: _sum(_TOP if name == "." else name, [f for f in e.folders if f.folder in group])
            for key, e in estimates.items()
        }
        for name, group in named.items()
    ]


def _common(folders: Sequence[str]) -> str:
    return posixpath.commonpath(folders)


def _split(folders: Sequence[str]) -> list[list[str]]:
    start = len(common) + 1 if (common := _common(folders)) else 0
    parts: dict[str, list[str]] = defaultdict(list)
    for folder in folders:
        parts[folder[start:].partition("/")[0]].append(folder)
    return list(parts.values())


def _sum(name: str, folders: Sequence[Folder]) -> Folder:
    quantities: dict[str, float] = defaultdict(float)
    for each in folders:
        for key, quantity in each.quantities.items():
            quantities[key] += quantity
    kernels, weeks = sum(each.kernels for each in folders), sum(each.weeks for each in folders)
    return Folder(folder=name, kernels=kernels, weeks=weeks, quantities=quantities)
