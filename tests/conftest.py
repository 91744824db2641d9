import pytest

import cudascope


@pytest.fixture(autouse=True, scope="session")
def _private_cache(tmp_path_factory):
    """Keeps the tests out of the user's cache folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUDASCOPE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def scan(tmp_path_factory):
    """Scans one CUDA text, or a mapping of file names to texts or bytes."""

    def run(files, **options):
        root = tmp_path_factory.mktemp("project")
        for name, content in ({"main.cu": files} if isinstance(files, str) else files).items():
            path = root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        result = cudascope.scan(root, **{"cache": False, **options})
        # A rule that raises must not pass for one that stays quiet.
        assert [spot for spot in result.coverage.blind_spots if spot.kind == "check"] == []
        return result

    return run
