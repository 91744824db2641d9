import cudascope
from cudascope.rules import registry


def test_a_check_that_raises_is_a_blind_spot_and_the_rest_go_on(tmp_path, monkeypatch):
    def broken(context):
        raise IndexError("no such argument")

    first = registry.checks()[0]
    monkeypatch.setattr(first, "check", broken)
    (tmp_path / "a.cu").write_text("__global__ void k() { __syncwarp(); }\n")
    result = cudascope.scan(tmp_path, cache=False)
    (spot,) = result.coverage.blind_spots
    assert spot.kind == "check"
    assert first.RULES[0].id in spot.reason
    assert result.kernels[0].warp_intrinsics
