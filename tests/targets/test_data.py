"""Checks that hold for every data file, so that a typo can't silently disable a case."""

from pathlib import Path

import pytest

from cudascope.targets import CUDA, LIBRARIES, TARGET_NAMES, Limits, load_targets, lookup
from cudascope.targets.cases import keys_of
from cudascope.targets.schema import DATA, Bound, read_layers
from cudascope.targets.target import LIBRARY_FACTS, NAME_FACTS

DEVICE_FACTS = {*Limits.__struct_fields__, "hardware", "target"}
TRANSLATORS = "hipify pytorch own"
OPS = "add sub min max exch cas inc dec and or xor"

#: The facts of each rule that has any, with the values of those that are a choice.
FACTS = {
    "warp-intrinsic": {
        "name": "",
        "op": "shuffle vote ballot match reduce sync activemask collective",
    },
    "warp-synchronous": {"volatile": ""},
    "capability-test": {"dated": "", "picks": ""},
    "fp8-encoding": {"name": "", "exposed": ""},
    "divergent-barrier": {"form": "return branch paired", "unsure": ""},
    "async-pageable-copy": {"reused": ""},
    "fast-math": {"name": "", "double": "", "asserted": ""},
    "shared-memory": {"dynamic": "", "tuned": "", "storage": ""},
    "shared-bank-layout": {"form": "padding line"},
    "shared-capacity": {"bytes": "", "expression": ""},
    "shared-opt-in": {"expression": ""},
    "staged-copy": {"direction": "to-device to-host", "scalar": "", "linked": ""},
    "inline-ptx": {"instruction": "", "opcode": "", "register": "", "fallback": ""},
    "mma-ptx": {"instruction": "", "opcode": "", "fallback": ""},
    "cooperative-group": {
        "name": "",
        "op": "block tile reduce scan coalesced partition grid-sync multi-grid",
        "size": "",
    },
    "atomic-operation": {
        "name": "",
        "op": OPS,
        "type": "int32 int64 int16 float double half vector unknown",
        "memory": "global shared unknown",
        "scope": "device block system",
    },
    "atomic-on-host-memory": {"name": "", "op": OPS},
    "block-size": {"threads": "", "z": ""},
    "grid-size": {"x": "", "y": "", "z": "", "threads": "", "threads_x": ""},
    "nvidia-package": {
        "package": "",
        "optional": "",
        "package_status": "available similar optional none",
        "package_advice": "",
    },
    "kernel-arguments": {"bytes": "", "pointers": "", "buffers": ""},
    "missing-math": {"function": "", "origin": "c cuda"},
    "vector3-layout": {"form": "packed argument"},
    "texture-setup": {"form": "filter pitch"},
    "nvcc-flag": {"flag": ""},
    "unmapped-header": {"header": "", "library": " ".join(LIBRARIES), "translator": TRANSLATORS},
    "replaced-header": {"header": "", "translator": TRANSLATORS},
    "header-guard-macro": {"macro": ""},
    "toolkit-macro-in-code": {"macro": "", "translator": TRANSLATORS},
    "nvidia-attribute": {"attribute": "", "arguments": ""},
    "dependent-name": {"keyword": "typename template"},
    "braced-initializer": {"form": "narrowing field partial assigned"},
    "language-extension": {"form": "shared unroll array suffix"},
    "type-tag": {"type": ""},
    "missing-member": {"owner": "", "member": ""},
    "overload-collision": {"name": "", "operand": "", "fallback": ""},
    "implicit-header": {"header": ""},
    "vector-operator": {"operator": ""},
    "missing-overload": {
        "name": "",
        "operand": "",
        "arguments": "",
        "translator": TRANSLATORS,
        "plain": "",
    },
    "cuda-link": {"library": " ".join(LIBRARIES)},
}
for rule in ("cuda-arch-guard", "toolkit-version-guard"):
    FACTS[rule] = {"outcome": "lost serial fallback error"}
for rule in ("texture", "surface"):
    FACTS[rule] = {"name": "", "side": "device host"}
for rule in ("library-call", "unsupported-api", "graph-api"):
    FACTS[rule] = {"name": "", "library": " ".join(LIBRARIES), "translator": TRANSLATORS}
for rule in (
    *("cub-default-width", "mask-32-bit", "wmma", "async-copy", "tensor-memory-accelerator"),
    *("thread-block-cluster", "bfloat16", "stream-api", "event-api"),
    *("host-math", "device-runtime-call"),
):
    FACTS[rule] = {"name": ""}
FACTS["async-copy"]["fallback"] = ""
FACTS["library-call"]["on_host"] = ""

every_family = pytest.mark.parametrize("family", TARGET_NAMES)


def layers(family):
    return read_layers(DATA / f"{family}.toml")


def cases(family):
    return [(r, case) for layer in layers(family) for r in layer.rules for case in layer.rules[r]]


@every_family
def test_every_target_judges_the_same_rules(family):
    hip, target = load_targets(["hip"]) + load_targets([family])
    assert target.rule_ids == hip.rule_ids >= set(FACTS)


@every_family
def test_cases_use_only_their_rules_facts(family):
    for rule, case in cases(family):
        known = {*FACTS.get(rule, ()), *DEVICE_FACTS}
        known |= NAME_FACTS if "name" in known else set()
        known |= LIBRARY_FACTS if "library" in known else set()
        assert keys_of(case) <= known, rule


@every_family
def test_cases_test_for_values_that_occur(family):
    statuses = "available similar none unknown"
    shared = {"hardware": " ".join(layers(family)[0].hardware), "status": statuses}
    shared |= {
        "library_status": statuses,
        "translation": "automatic experimental stub none unknown",
    }
    for rule, case in cases(family):
        for key, test in case.when.items():
            if isinstance(test, Bound):
                assert {e for e in (test.above, test.below) if isinstance(e, str)} <= DEVICE_FACTS
            elif choices := (shared | FACTS.get(rule, {})).get(key):
                values = {test} if isinstance(test, str) else set(test)
                assert values <= set(choices.split()), rule


@every_family
def test_every_hardware_has_advice_for_every_rule(family):
    for hardware in layers(family)[0].hardware:
        (target,) = load_targets([f"{family}:{hardware}"])
        assert set(target.limits.unverified) <= DEVICE_FACTS
        for rule in target.rule_ids:
            fixes = [case.fix for case in target.advice(rule)]
            assert fixes and all(fix.endswith(".") and "{" not in fix for fix in fixes), rule


@every_family
def test_libraries_and_names_are_in_the_catalog(family):
    for layer in layers(family):
        assert set(layer.libraries) <= set(LIBRARIES)
        names = [entry.partition("=")[0] for group in layer.names for entry in group.names.split()]
        assert [name for name in names if "*" not in name and not lookup(name)] == []


@every_family
def test_a_targets_own_macros_are_undefined_under_nvcc(family):
    file = layers(family)[0]
    for macros in (file.macros, *(variant.macros for variant in file.hardware.values())):
        # nvcc's host compiler may have these two switched on as well.
        for pattern in {*macros.defined, *macros.device} - {"_OPENMP", "_OPENACC"}:
            assert CUDA.macro(pattern.replace("*", "X"), True).defined is False, pattern


@every_family
def test_the_manual_lists_every_hardware(family):
    manual = (Path(__file__).parents[2] / "docs" / "targets.md").read_text(encoding="utf-8")
    assert [h for h in layers(family)[0].hardware if f"`{family}:{h}`" not in manual] == []
