"""Pairs HIP's names with CUDA's, in both directions."""

from functools import cache

from cudascope.model.grammars import grammar
from cudascope.targets.catalog import lookup
from cudascope.targets.replacements import support_table

#: How HIP's own names start, as a regular expression.
HIP_PREFIX = "(?:hip|HIP|__hip_|make_hip|miopen)"


def cuda_name(name: str) -> str | None:
    """The CUDA name that one of HIP's stands for, or None for any other word."""
    return _to_cuda().get(name)


def cuda_header(path: str) -> str | None:
    headers: dict[str, str] = grammar("ports")["spellings"]["headers"]
    if path.startswith("hipcub/") and path.count("/") > 1:
        return path.removeprefix("hip").removesuffix(".hpp") + ".cuh"
    folder, _, name = path.rpartition("/")
    is_own_folder = bool(folder) and name.startswith(folder)
    return headers.get(path) or (headers.get(name) if is_own_folder else None)


def hip_name(name: str) -> str:
    """What a translator makes of a word. Several of CUDA's names may share one of HIP's."""
    return _to_hip().get(name, name)


@cache
def _to_hip() -> dict[str, str]:
    rows, renames = support_table("hip")
    found = {}
    for old, (group, new) in rows.items():
        if group.status == "available" and old.isidentifier():
            new = new or _swapped(old, renames)
            if new.isidentifier() and new != old:
                found[old] = new
    return found


@cache
def _to_cuda() -> dict[str, str]:
    renames = support_table("hip")[1]

    def unlikeness(pair: tuple[str, str]) -> tuple[bool, bool, int, str]:
        # HIP merges the runtime's names with the driver's, and follows the runtime's signatures.
        old, new = pair
        is_driver = (api := lookup(old)) is not None and api.library == "driver"
        return is_driver, _swapped(old, renames) != new, len(old), old

    found = {new: old for old, new in sorted(_to_hip().items(), key=unlikeness, reverse=True)}
    return found | dict(grammar("ports")["spellings"]["names"])


def _swapped(name: str, renames: dict[str, str]) -> str:
    prefix = next(filter(name.startswith, renames), None)
    return renames[prefix] + name.removeprefix(prefix) if prefix else name
