"""What each item is called."""

import posixpath
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from cudascope.estimate.credit import Credit
from cudascope.estimate.notes import listed
from cudascope.estimate.plan.items import Item
from cudascope.estimate.plan.tasks import KindName
from cudascope.model.assessment import Kernel
from cudascope.targets import LIBRARIES

#: A list of names gives way to a count beyond this many characters.
_WIDTH = 56
#: For an item that holds all the work of its kind, and for one that holds some.
_TITLES: dict[KindName, tuple[str, str]] = {
    "setup": ("Set up the toolchain, the build and CI", ""),
    "ported": ("Build and test the port that exists", ""),
    "shared": (
        "Port the shared helpers, and fix the root causes that kernels share",
        "Port the shared code of {}",
    ),
    "trial": ("Port and tune {} as a trial", ""),
    "host": ("Port the host code: memory, streams and errors", "Port the host code of {}"),
    "libraries": ("Replace {}", "Replace {}"),
    "kernels": ("Port {}", "Port {}"),
    "debug": ("Test the whole against CUDA's results", "Test {} against CUDA's results"),
    "tune": ("Profile and tune", "Tune {}"),
    "tune-libraries": ("Tune what replaces {}", "Tune what replaces {}"),
    "option": ("Optional: the code behind `{option}`", "Optional, behind `{option}`: {}"),
}


def titles(items: Sequence[Item], credit: Credit) -> dict[Item, str]:
    """No two are the same, so that a record or a tracker can go by them."""
    found = {item: _title(item, credit) for item in items}
    uses = Counter(found.values())
    return {item: text + f" (`{item.id}`)" * (uses[text] > 1) for item, text in found.items()}


def _title(item: Item, credit: Credit) -> str:
    kernels = [kernel for task in item.tasks for kernel in (*task.kernels, *task.tunes)]
    form = _TITLES[item.kind.name][not item.is_whole_kind] or _TITLES[item.kind.name][0]
    if item.kind.name == "kernels" and all(credit.is_ported(kernel.id) for kernel in kernels):
        form = "Finish the port of {}"
    text = form.format(_subject(item, kernels), option=item.kind.subject)
    return text + f" (part {item.part.number} of {item.part.of})" * (item.part.of > 1)


def _subject(item: Item, kernels: Sequence[Kernel]) -> str:
    places = [task.place for task in item.tasks if task.place]
    if not kernels:
        libraries = [LIBRARIES[place[0]] for place in places if len(place) == 1]
        files = ["/".join(place[:-1]) for place in places if len(place) > 1]
        named = (libraries and _some(libraries, "library", "libraries"), files and _files(files))
        return ", with ".join(text for text in named if text)
    names = listed([f"`{kernel.name}`" for kernel in kernels])
    if item.kind.name == "trial":
        return names
    if len(kernels) > 1 and len(names) > _WIDTH:
        is_whole_files = "::" not in item.base.removeprefix(item.kind.id)
        more = f"`{kernels[0].name}` and {len(kernels) - 1:,} more"
        names = f"{len(kernels):,} kernels" if is_whole_files else more
    return f"{names} in {_files([kernel.location.file for kernel in kernels])}"


def _files(paths: Sequence[str]) -> str:
    """By their names alone, which the item's list of files spells out."""
    names = [f"`{posixpath.basename(path)}`" for path in dict.fromkeys(paths)]
    return _some(names, "file", "files")


def _some(names: Sequence[str], noun: str, plural: str) -> str:
    shown = max(1, sum(width <= _WIDTH for width in accumulate(len(name) + 2 for name in names)))
    rest = len(names) - shown
    more = [f"{rest:,} more {noun if rest == 1 else plural}"] if rest > 0 else []
    return listed([*names[:shown], *more])
