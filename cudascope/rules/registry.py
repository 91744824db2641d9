"""The checks that a scan runs. A new one is imported here, and added to `CHECKS`."""

from cudascope.model.hazard import CATEGORIES
from cudascope.rules.arch_guard.capability import capability_tests
from cudascope.rules.arch_guard.guards import macro_guards
from cudascope.rules.async_copy import async_copies
from cudascope.rules.atomic import atomic_operations
from cudascope.rules.build import build_options
from cudascope.rules.cooperative_groups import cooperative_groups
from cudascope.rules.device_language.arguments import kernel_arguments
from cudascope.rules.device_language.function_pointer import function_pointers
from cudascope.rules.device_language.globals import device_globals
from cudascope.rules.device_language.heap_and_printf import heap_and_printf
from cudascope.rules.device_language.maths import missing_maths
from cudascope.rules.device_language.recursion import recursion
from cudascope.rules.device_language.vector_layout import vector_layouts
from cudascope.rules.device_language.virtual import virtual_functions
from cudascope.rules.dialect.braces import bare_lists, braced_arrays, braced_structs, braced_values
from cudascope.rules.dialect.collisions import merged_types, own_extremes, own_types, redefinitions
from cudascope.rules.dialect.extensions import (
    literals_and_arrays,
    shared_locals,
    stray_pragmas,
    type_tags,
)
from cudascope.rules.dialect.half_atomics import lost_fallbacks
from cudascope.rules.dialect.headers import headers
from cudascope.rules.dialect.host_api import device_pointers, device_runtime_calls
from cudascope.rules.dialect.implicit_headers import implicit_headers
from cudascope.rules.dialect.initializers import (
    index_conversions,
    shared_constructors,
)
from cudascope.rules.dialect.macros import guard_macros, macros_in_code
from cudascope.rules.dialect.maths import host_maths, rewritten_minima
from cudascope.rules.dialect.members import missing_members
from cudascope.rules.dialect.operators import vector_operators
from cudascope.rules.dialect.overloads import missing_overloads
from cudascope.rules.dialect.specifiers import specifier_mismatches, template_mismatches
from cudascope.rules.dialect.syntax import (
    late_alignments,
    nvidia_attributes,
    register_keywords,
    spaced_chevrons,
)
from cudascope.rules.dialect.templates import dependent_names
from cudascope.rules.dynamic_parallelism import device_launches
from cudascope.rules.grid_sync import block_waits, publishing_fences
from cudascope.rules.host_callback import callback_calls
from cudascope.rules.inline_ptx import inline_ptx
from cudascope.rules.launch_config import launch_sizes, occupancy_hints
from cudascope.rules.library import library_calls
from cudascope.rules.packages import python_packages
from cudascope.rules.precision.bfloat16 import bfloat16_types
from cudascope.rules.precision.double_arithmetic import double_arithmetic
from cudascope.rules.precision.double_instances import double_instances
from cudascope.rules.precision.double_literal import double_literals
from cudascope.rules.precision.fast_math import fast_math
from cudascope.rules.precision.fp8 import fp8_encodings
from cudascope.rules.runtime_api import runtime_apis
from cudascope.rules.shared_banks import bank_layouts
from cudascope.rules.shared_capacity import shared_capacity
from cudascope.rules.shared_memory import shared_declarations, shared_memory
from cudascope.rules.shared_opt_in import shared_opt_ins
from cudascope.rules.tensor_core import wmma_calls
from cudascope.rules.texture import textures
from cudascope.rules.texture_setup import texture_setups
from cudascope.rules.transfer.contents import fft_inputs, uncleared_allocations
from cudascope.rules.transfer.host_memory import host_memory
from cudascope.rules.transfer.pageable_copy import pageable_copies
from cudascope.rules.transfer.staged_copy import staged_copies
from cudascope.rules.warp_intrinsic import warp_operations
from cudascope.rules.warp_mask.arguments import mask_arguments
from cudascope.rules.warp_mask.ballots import truncated_ballots
from cudascope.rules.warp_mask.shifts import narrow_shifts
from cudascope.rules.warp_size.constexpr import constant_uses
from cudascope.rules.warp_size.cub_default import cub_defaults
from cudascope.rules.warp_size.passes import split_widths
from cudascope.rules.warp_size.too_wide import wide_exchanges
from cudascope.rules.warp_size.widths import fixed_widths, named_widths
from cudascope.rules.warp_sync.divergent_barrier import divergent_barriers
from cudascope.rules.warp_sync.divergent_shuffle import divergent_shuffles
from cudascope.rules.warp_sync.exchanges import unsynced_exchanges
from cudascope.rules.warp_sync.spin_lock import spin_locks

CHECKS = (
    macro_guards,
    capability_tests,
    async_copies,
    atomic_operations,
    build_options,
    cooperative_groups,
    recursion,
    function_pointers,
    virtual_functions,
    heap_and_printf,
    device_globals,
    missing_maths,
    vector_layouts,
    device_launches,
    wmma_calls,
    inline_ptx,
    occupancy_hints,
    launch_sizes,
    kernel_arguments,
    library_calls,
    python_packages,
    double_arithmetic,
    double_instances,
    double_literals,
    fp8_encodings,
    bfloat16_types,
    fast_math,
    runtime_apis,
    device_runtime_calls,
    callback_calls,
    fft_inputs,
    uncleared_allocations,
    headers,
    implicit_headers,
    guard_macros,
    macros_in_code,
    register_keywords,
    spaced_chevrons,
    late_alignments,
    nvidia_attributes,
    dependent_names,
    shared_constructors,
    braced_values,
    braced_arrays,
    braced_structs,
    shared_locals,
    literals_and_arrays,
    stray_pragmas,
    type_tags,
    missing_members,
    specifier_mismatches,
    template_mismatches,
    bare_lists,
    index_conversions,
    rewritten_minima,
    host_maths,
    redefinitions,
    own_types,
    own_extremes,
    vector_operators,
    merged_types,
    missing_overloads,
    lost_fallbacks,
    device_pointers,
    shared_capacity,
    shared_opt_ins,
    shared_declarations,
    shared_memory,
    bank_layouts,
    textures,
    texture_setups,
    host_memory,
    pageable_copies,
    staged_copies,
    warp_operations,
    mask_arguments,
    truncated_ballots,
    narrow_shifts,
    fixed_widths,
    named_widths,
    wide_exchanges,
    constant_uses,
    split_widths,
    cub_defaults,
    unsynced_exchanges,
    spin_locks,
    divergent_barriers,
    divergent_shuffles,
    block_waits,
    publishing_fences,
)

_DECLARED = [rule for check in CHECKS for rule in check.rules]
#: By id, in the order of their categories and then of their checks.
RULES = {rule.id: rule for rule in sorted(_DECLARED, key=lambda r: CATEGORIES.index(r.category))}
