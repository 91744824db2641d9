"""Each fault is found however it is spelled, and its correct twin isn't."""

import pytest
from faults import (
    atomics,
    guards,
    idiom_barriers,
    idiom_exchanges,
    idiom_masks,
    idiom_objects,
    idiom_sizes,
    idiom_widths,
    instances,
    launches,
    lifetimes,
    port_counts,
    port_halves,
    port_hosts,
    port_reductions,
    port_rows,
    precision,
    transfers,
    warp_lanes,
    warp_masks,
    warp_sync,
    warp_trees,
    warp_values,
)
from spellings import labelled

IDIOMS = (idiom_barriers, idiom_exchanges, idiom_masks, idiom_objects, idiom_sizes, idiom_widths)
PROGRAMS = (lifetimes, port_hosts, port_reductions, port_counts, port_halves, port_rows)
WARPS = (warp_lanes, warp_masks, warp_sync, warp_trees, warp_values)
FAULTS = {
    name: fault
    for subject in (
        atomics,
        guards,
        instances,
        launches,
        precision,
        transfers,
        *IDIOMS,
        *PROGRAMS,
        *WARPS,
    )
    for name, fault in subject.FAULTS.items()
}
#: The spellings that docs/accuracy.md lists as unseen.
UNSEEN = {
    "pageable copy": {"typedef of an array"},
    "wait for a block": {"template helper"},
}


@pytest.mark.parametrize("name", [name for name, fault in FAULTS.items() if fault[1]])
def test_the_fault_is_found(scan, name):
    labels, faults, _ = FAULTS[name]
    assert set(faults) - set(labelled(scan, labels, faults)) == UNSEEN.get(name, set())


@pytest.mark.parametrize("name", [name for name, fault in FAULTS.items() if fault[2]])
def test_the_twin_is_not(scan, name):
    labels, _, twins = FAULTS[name]
    assert labelled(scan, labels, twins) == []
