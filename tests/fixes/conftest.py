import pytest
from commandline import project, run


@pytest.fixture
def fix(tmp_path):
    """Runs `fix --write` on some files, and gives the text of the first and the messages."""

    def fix(files, *flags):
        files = {"a.cu": files} if isinstance(files, str) else files
        result = run("fix", project(tmp_path, files), "--write", *flags)
        assert result.exit_code == 0, result.stderr
        assert "a bug in cudascope" not in result.stderr
        return (tmp_path / next(iter(files))).read_text(), result.stderr

    return fix
