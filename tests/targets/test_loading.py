import pickle

import pytest

from cudascope.model.errors import CudascopeError
from cudascope.targets import TARGET_NAMES, load_targets
from cudascope.targets.schema import TargetFile, read


def chosen(*specs):
    return [(target.name, target.family, target.hardware) for target in load_targets(specs)]


def test_all_is_the_ten_targets_in_order():
    expected = "hip sycl metal opencl vulkan directx webgpu openmp openacc triton"
    assert " ".join(TARGET_NAMES) == expected
    assert " ".join(target.name for target in load_targets(["all"])) == expected


def test_hardware_keeps_the_plain_name():
    assert chosen("hip") == [("hip", "hip", "cdna3")]
    assert chosen("HIP:RDNA") == [("hip", "hip", "rdna")]


def test_aliases_of_one_hardware_are_one_target():
    assert chosen("hip", "hip:cdna", "hip:cdna3", "hip") == [("hip", "hip", "cdna3")]


def test_several_kinds_of_hardware_are_named_as_typed():
    assert chosen("hip, hip:rdna3", "metal") == [
        ("hip", "hip", "cdna3"),
        ("hip:rdna3", "hip", "rdna"),
        ("metal", "metal", "apple9"),
    ]


@pytest.mark.parametrize(
    ("spec", "family", "hardware"),
    [
        ("gfx942", "hip", "cdna3"),
        ("MI300X", "hip", "cdna3"),
        ("hip:mi300a", "hip", "cdna3"),
        ("hip:gfx90a:xnack-", "hip", "cdna2"),
        ("gfx908", "hip", "cdna1"),
        ("gfx1030", "hip", "rdna2"),
        ("gfx1101", "hip", "rdna"),
        ("RX 7900 XTX", "hip", "rdna"),
        ("hip:gfx1200", "hip", "rdna4"),
        ("m5", "metal", "apple9"),
        ("metal:M2 Max", "metal", "apple8"),
        ("a770", "sycl", "xe-hpg"),
    ],
)
def test_hardware_is_known_by_the_names_that_people_type(spec, family, hardware):
    assert chosen(spec) == [(family, family, hardware)]
    assert (family, family, hardware) in chosen("all", spec)


@pytest.mark.parametrize("spec", ["hip:gfx1301", "gfx906", "fp64"])
def test_other_hardware_is_not_guessed_at(spec):
    with pytest.raises(CudascopeError) as error:
        load_targets([spec])
    assert "did you mean 'hip" not in str(error.value)


def test_all_defers_to_chosen_hardware():
    targets = chosen("all", "hip:rdna")
    assert targets[0] == ("hip", "hip", "rdna")
    assert len(targets) == 10


@pytest.mark.parametrize(
    ("spec", "suggestion"),
    [("metl", "metal"), ("rocm", "hip"), ("mi300y", "hip:mi300"), ("hip:rdan", "hip:rdna")],
)
def test_a_bad_name_gets_the_nearest_good_one(spec, suggestion):
    with pytest.raises(CudascopeError, match=f"did you mean '{suggestion}'"):
        load_targets([spec])


@pytest.mark.parametrize("specs", [[], [""], [","], ["hip:"], ["all:rdna"], ["../hip"], ["common"]])
def test_other_bad_specs_list_the_choices(specs):
    with pytest.raises(CudascopeError) as error:
        load_targets(specs)
    assert "Choose from" in error.value.hint


@pytest.mark.parametrize(
    ("spec", "width", "shared", "threads", "fp64"),
    [
        ("hip", 64, 65536, 1024, True),
        ("hip:cdna4", 64, 163840, 1024, True),
        ("hip:rdna", 32, 65536, 1024, True),
        ("sycl", 0, 131072, 1024, True),
        ("sycl:no-fp64", 0, 65536, 1024, False),
        ("metal", 32, 32768, 1024, False),
        ("webgpu", 0, 16384, 256, False),
        ("webgpu:compat", 0, 16384, 128, False),
    ],
)
def test_limits(spec, width, shared, threads, fp64):
    limits = load_targets([spec])[0].limits
    got = (limits.simd_width, limits.shared_bytes, limits.threads_per_block, limits.fp64)
    assert got == (width, shared, threads, fp64)


def test_a_target_can_be_sent_to_a_worker():
    (target,) = load_targets(["hip:rdna"])
    verdict = target.judge("library-call", {"library": "cublas", "name": "cublasSgemm"})
    copy = pickle.loads(pickle.dumps(target))
    assert copy.judge("library-call", {"library": "cublas", "name": "cublasSgemm"}) == verdict
    assert copy.macro("__GFX11__", True).defined


def test_a_data_file_may_hold_no_unknown_key(tmp_path):
    path = tmp_path / "new.toml"
    path.write_text('[[rules.wmma]]\nfix = "x"\nefect = "slow"\n')
    with pytest.raises(CudascopeError, match=r"new\.toml.*efect"):
        read(path, TargetFile)
