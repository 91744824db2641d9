"""The names of the operations that act on a whole warp, from grammars/warp.toml."""

import re
from functools import cache

from cudascope.model.grammars import grammar
from cudascope.program.word_index import plain

_DATA = grammar("warp")


def _ops(table: str) -> dict[str, str]:
    return {name: op for op, names in _DATA[table].items() for name in names}


INTRINSICS = _ops("intrinsics") | {f"{name}_sync": op for name, op in _ops("intrinsics").items()}
WRAPPERS = _ops("wrappers")
CUB_CLASSES: dict[str, int] = _DATA["cub_classes"]
CUB_FUNCTIONS = _ops("cub_functions")
TILES = frozenset(_DATA["collectives"]["tiles"])
TILE_METHODS = _ops("tile_methods")
COLLECTIVES = frozenset(_DATA["collectives"]["cooperative_groups"])
STEMS: list[str] = _DATA["stems"]
NAME_KINDS = {kind: re.compile(pattern) for kind, pattern in _DATA["names"].items()}
_ABOUT, _MATRIX = (re.compile(_DATA["texts"][k], re.IGNORECASE) for k in ("about", "matrix"))
_PTX = _ops("ptx")
_PTX_OPCODE = re.compile(rf"(?<![\w.%])({'|'.join(_PTX)})\.[\w.]+")
_PTX_STARTS = [f"{opcode}." for opcode in _PTX]


@cache
def is_named(name: str, *kinds: str) -> bool:
    """Whether an identifier reads as one of the `NAME_KINDS`, such as a lane or a width."""
    return any(NAME_KINDS[kind].search(plain(name)) for kind in kinds)


def is_about_warps(prose: str) -> bool:
    return bool(_ABOUT.search(prose))


def is_matrix_code(names: str) -> bool:
    return bool(_MATRIX.search(names))


def is_matrix_instruction(text: str) -> bool:
    return "mma." in text or "ldmatrix" in text


def ptx_operation(text: str) -> tuple[str, str] | None:
    """The first warp instruction in some assembly, and its `op`."""
    # The pattern has no fixed start, which makes it slow on the thousands that have none.
    found = _PTX_OPCODE.search(text) if any(map(text.__contains__, _PTX_STARTS)) else None
    return (found[0], _PTX[found[1]]) if found else None
