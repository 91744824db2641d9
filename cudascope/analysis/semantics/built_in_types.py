"""The types that C++ and CUDA have built in: their spellings and sizes."""

import re
from functools import cache

from cudascope.model import ir
from cudascope.model.grammars import grammar

_DATA = grammar("types")
INTEGERS: dict[str, int] = {
    n: int(size) for size, names in _DATA["integers"].items() for n in names
}
FLOATS: dict[str, int] = {n: int(size) for size, names in _DATA["floats"].items() for n in names}
_VECTOR = re.compile(r"u?(char|short|int|long|longlong|float|double)([1-4])(?:_\d+a)?")
BUILT_IN_INDICES = frozenset({"threadIdx", "blockIdx", "blockDim", "gridDim"})
#: The class of the cooperative group that each function returns.
GROUP_MAKERS: dict[str, str] = grammar("dialect")["group_makers"]


@cache
def plain_spelling(name: str) -> str:
    """`unsigned long` for `long unsigned int`, and `size_t` for `std::size_t`."""
    words = name.rpartition("::")[2].split()
    if not set(words) <= {"unsigned", "signed", "long", "short", "int", "char", "double"}:
        return (
            words[0] if len(words) == 1 and (words[0] in INTEGERS or words[0] in FLOATS) else name
        )
    rest = [word for word in words if word not in ("unsigned", "signed", "int")]
    return " ".join(["unsigned"] * ("unsigned" in words) + rest) or ("int" if words else "")


def vector_of(name: str) -> tuple[str, int] | None:
    """The element and the count of a built-in vector type."""
    if found := _VECTOR.fullmatch(name):
        return found[1].replace("longlong", "long long"), int(found[2])
    listed = _DATA["vectors"].get(name)
    return (listed[0], listed[1]) if listed else None


def built_in_size(name: str) -> int | None:
    element, count = vector_of(name) or (name, 1)
    size = INTEGERS.get(element) or FLOATS.get(element)
    return size * count if size else None


def literal_type(number: ir.Number) -> str:
    text = number.text.lower()
    if isinstance(number.value, float):
        return "float" if "f" in text else "double"
    is_wide = "l" in text[-3:] or (number.value or 0) >= 1 << 32
    is_unsigned = "u" in text[-3:] or (text.startswith("0x") and (number.value or 0) >= 1 << 31)
    if is_wide:
        return "unsigned long long" if is_unsigned else "long long"
    return "unsigned" if is_unsigned else "int"
