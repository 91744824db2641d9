"""Reports a launch, whether it is written with chevrons or as a call of the runtime."""

import re
from collections.abc import Sequence
from itertools import takewhile

from msgspec.structs import replace

from cudascope.analysis.dataflow.builtins import threads
from cudascope.analysis.dataflow.domains.clamps import clamped, on_path
from cudascope.analysis.dataflow.domains.uniformity import INPUT
from cudascope.analysis.dataflow.domains.values import (
    EXACT_ELEMENTS,
    UNTYPED,
    VOID,
    ZERO,
    Cell,
    Place,
    Record,
    Site,
    Value,
    local,
    unknown,
)
from cudascope.analysis.dataflow.events import ExternalCall, Launch
from cudascope.analysis.dataflow.objects import memory
from cudascope.analysis.dataflow.objects.conversions import as_dim3
from cudascope.analysis.dataflow.state.machine import Machine
from cudascope.model.grammars import grammar

_DATA = grammar("cuda")
APIS: dict[str, dict[str, str]] = _DATA["launch_apis"] | _DATA["functors"]["calls"]
OPT_IN: dict[str, list[str]] = _DATA["shared_opt_in"]
#: Matches the name of a call that stops the program unless its first argument holds.
is_assertion = re.compile(grammar("guards")["calls"]["assertions"], re.IGNORECASE).search


def report(
    m: Machine, site: Site, kernel: Value, config: Sequence[Value], arguments: Sequence[Value]
) -> Value:
    """`config` is the grid, the block and the bytes of shared memory, as far as they are given."""
    grid, block, shared = (*config, *(unknown(UNTYPED, INPUT),) * (2 - len(config)), ZERO)[:3]
    kernels = kernel.content if isinstance(kernel.content, tuple) else ()
    shapes = _extents(m, grid, site), _extents(m, block, site)
    given = tuple([on_path(each, m.path) for each in arguments])
    shared = clamped(on_path(shared, m.path), m.path)
    m.events.append(Launch(site, m.path, kernels, *shapes, shared, given))
    return VOID


def report_call(m: Machine, site: Site, api: dict[str, str], values: Sequence[Value]) -> Value:
    def at(key: str) -> Value:
        number, _, field = api.get(key, "").partition(".")
        if not number or not -len(values) <= int(number) < len(values):
            return unknown(UNTYPED, INPUT)
        value = values[int(number)]
        owner = value.content if isinstance(value.content, Place) else local(value)
        return memory.load(m, memory.field(m, owner, field), site) if field else value

    listed = api.get("arguments", "")
    is_inline = listed.endswith("...")
    arguments = values[int(listed[:-3]) :] if is_inline else _pointed_at(m, at("arguments"), site)
    shared = at("shared") if "shared" in api else ZERO
    return report(m, site, at("kernel"), (at("grid"), at("block"), shared), arguments)


def note_macro(m: Machine, first: int, use: Site) -> None:
    """Marks the launches and opt-ins from event `first` on as made by this use of a macro."""
    for position, event in enumerate(m.events[first:], first):
        if type(event) is Launch or (
            type(event) is ExternalCall and event.name in OPT_IN["setters"]
        ):
            m.events[position] = replace(event, macros=(*event.macros, use))


def _pointed_at(m: Machine, pointers: Value, site: Site) -> list[Value]:
    """The arguments behind a local array of pointers, as far as each pointer is known."""
    first = pointers.content
    if not isinstance(first, Place) or not isinstance(first.root, Cell):
        return []
    array = memory.held(m, Place(first.root, UNTYPED, first.path[:-1])).content
    fields = array.fields if isinstance(array, Record) else {}
    known = takewhile(fields.__contains__, EXACT_ELEMENTS.values())
    return [memory.load(m, memory.pointee(fields[name]), site) for name in known]


def _extents(m: Machine, size: Value, site: Site) -> tuple[Value, ...]:
    place = local(as_dim3(size))
    extents = (memory.load(m, memory.field(m, place, axis), site) for axis in threads.AXES)
    return tuple(clamped(on_path(each, m.path), m.path) for each in extents)
